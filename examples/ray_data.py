"""Tokenize a sharded corpus into Parquet files with Ray Data. Needs ray[data].

The cluster here is local. On a real one, call `ray.init()` without arguments and use paths that every node reaches.
The tokenizer travels as a pickle, so its folder is needed only where this script runs.
"""

import os
import tempfile
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on every system, this keeps Ray on the loopback address

import ray

from autotok import AutoTokenizer


class Tokenize:
    """Each worker builds one and keeps it for all its batches."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer

    def __call__(self, batch):
        return dict(self.tokenizer(batch["text"], return_attention_mask=False, return_length=True))


def write_corpus(folder: Path) -> None:
    folder.mkdir()
    for shard in range(4):
        lines = (f"River {shard} passes {count} towns.\n" for count in range(250))
        (folder / f"shard-{shard}.txt").write_text("".join(lines), encoding="utf-8")


def start_local_cluster(home: Path) -> None:
    # Without this file in its home, Ray asks the metadata services which cloud it is on, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(home)
    ray.init(address="local", num_cpus=3, include_dashboard=False)


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer")
    with tempfile.TemporaryDirectory() as scratch:
        start_local_cluster(Path(scratch))
        corpus, output = Path(scratch, "corpus"), str(Path(scratch, "ids"))
        write_corpus(corpus)
        workers = ray.data.ActorPoolStrategy(size=2)
        texts = ray.data.read_text(str(corpus))
        texts.map_batches(Tokenize, fn_constructor_args=[tokenizer], compute=workers).write_parquet(output)
        rows = ray.data.read_parquet(output).take_all()
        print(len(rows), "rows,", sum(row["length"] for row in rows), "tokens")
        ray.shutdown()
