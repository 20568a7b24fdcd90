"""Ray asks cloud metadata addresses when it starts. So it is only started by examples/pack_on_ray.py, which writes the
config file that prevents this, and only in a network namespace that has nothing but loopback. Without one, this skips.
"""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import small

EXAMPLE = small.EXAMPLE.parent / "pack_on_ray.py"
UNSHARE = ["unshare", "--map-root-user", "--net"]
ONLY_LOOPBACK = """
import fcntl, socket, struct
if [name for _, name in socket.if_nameindex()] != ["lo"]:
    raise SystemExit("the namespace has other interfaces than loopback")
with socket.socket() as handle:
    fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
"""
CLUSTER = """
import runpy, subprocess, sys
from pathlib import Path

example, tokenizer, dying = runpy.run_path(sys.argv[1]), sys.argv[2], sys.argv[3]
with example["local_cluster"](Path.cwd()) as address:
    example["pack_rivers"](Path.cwd(), address)
    subprocess.run([sys.executable, "-c", dying, tokenizer, address], check=True)
    subprocess.run([sys.executable, "-m", "autotok", "pack", tokenizer, "bad.jsonl", "-o", "bad", "--ray", address])
    subprocess.run([sys.executable, "-m", "autotok", "pack", tokenizer, "chats.jsonl", "-o", "rows", "--ray", address])
"""
DYING = """
import os, signal, sys
from autotok import AutotokError, AutoTokenizer
from autotok.corpus import inputs, packing, tasks, workers

marker, tokenizer = os.path.abspath("died"), AutoTokenizer.from_pretrained(sys.argv[1], split_special_tokens=True)

class Dying(tasks.Tasks):
    def __reduce__(self):
        return Dying, super().__reduce__()[1]

    def pack(self, dtype, block, *rest):
        if block.file.endswith("2.jsonl") and not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().pack(dtype, block, *rest)

packing.Tasks = Dying
cluster = workers.Workers(ray=sys.argv[2])
packing.pack(tokenizer, ["corpus"], "dying", inputs.Reading(), cluster, eos=tokenizer.eos_token_id)

workers._version = lambda: "0.0.1"
try:
    packing.pack(tokenizer, ["corpus"], "other", inputs.Reading(), cluster)
except AutotokError as error:
    print(error)
"""


@pytest.fixture
def isolated(tmp_path):
    def isolated(script, *arguments):
        command = [*UNSHARE, sys.executable, "-c", ONLY_LOOPBACK + script, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)

    if not importlib.util.find_spec("ray"):
        pytest.skip("needs ray")
    if not shutil.which("unshare") or isolated("").returncode:
        pytest.skip("needs a network namespace with nothing but loopback")
    return isolated


def test_a_cluster_gives_the_same_bytes_also_when_a_worker_dies(isolated, run, tmp_path):
    small.write(tmp_path, "bad.jsonl", '{"text": "a"}\n{')
    small.write(tmp_path, "chats.jsonl", '[{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]\n' * 9)
    done = isolated(CLUSTER, EXAMPLE, small.EXAMPLE, DYING)
    assert done.returncode == 0, done.stderr
    assert "rivers.bin: 40,000 documents" in done.stdout
    assert "error: bad.jsonl:2: not JSON" in done.stderr
    assert "this machine has 0.0.1" in done.stdout
    assert (tmp_path / "died").exists()
    run("pack", small.EXAMPLE, "corpus", "-o", "here", "--workers=1")
    for suffix in (".bin", ".idx", ".meta.json"):
        assert len({Path(tmp_path, name + suffix).read_bytes() for name in ("here", "rivers", "dying")}) == 1
    run("pack", small.EXAMPLE, "chats.jsonl", "-o", "here", "--workers=1")
    assert (tmp_path / "rows.parquet").read_bytes() == (tmp_path / "here.parquet").read_bytes()
