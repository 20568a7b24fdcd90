"""Start a local Ray cluster, and pack a corpus on it with `autotok pack --ray`. Needs ray.

On a real cluster only the command is needed. The nodes need autotok, but neither the corpus nor the tokenizer's folder.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on every system, this keeps Ray on the loopback address

import ray


@contextmanager
def local_cluster(home: Path) -> Iterator[str]:
    """Gives the cluster's address. `home` becomes the home folder of this process and of those that it starts."""
    # Without this file in its home, Ray asks the metadata services which cloud it is on, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(home)
    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=2**28)
    try:
        yield ray.get_runtime_context().gcs_address
    finally:
        ray.shutdown()


def pack_rivers(folder: Path, address: str) -> None:
    (corpus := folder / "corpus").mkdir()
    for shard in range(4):
        records = (json.dumps({"text": f"River {shard} passes {count} towns."}) for count in range(10_000))
        (corpus / f"shard-{shard}.jsonl").write_text("\n".join(records), encoding="utf-8")
    arguments = ["pack", Path(__file__).parent / "tiny-tokenizer", corpus, "--out", folder / "rivers", "--ray", address]
    subprocess.run([sys.executable, "-m", "autotok", *arguments], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, local_cluster(Path(scratch)) as address:
        pack_rivers(Path(scratch), address)
