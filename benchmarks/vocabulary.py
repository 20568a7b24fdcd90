"""Measure `autotok vocab` on corpora of several sizes, and its training beside that of transformers. Linux only.

Each run is a fresh process with one worker. The table has its processor time and its peak memory, and for training the
number of tokens that the result gives for texts that were held out. --peer is an interpreter that has transformers.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

HELD_OUT = 200  # documents


def train_with_transformers(folder, corpus, size, out):
    from transformers import AutoTokenizer

    with open(corpus, "rb") as lines:
        texts = (json.loads(line)["text"] for line in lines)
        new = AutoTokenizer.from_pretrained(folder).train_new_from_iterator(texts, int(size), show_progress=False)
    new.save_pretrained(out)


def write_corpora(scratch, sizes, *sources):
    """Documents repeat if they are too few. It runs apart, as a child's peak memory starts at that of its parent."""
    texts = [text for source in sources for text in json.loads(Path(source).read_bytes()) if text]
    random.Random(0).shuffle(texts)
    lines = [json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n" for text in texts]
    Path(scratch, "held-out.jsonl").write_bytes(b"".join(lines[:HELD_OUT]))
    for megabytes in json.loads(sizes):
        with open(Path(scratch, f"{megabytes}.jsonl"), "wb") as file:
            for line in cycle(lines[HELD_OUT:]):
                if file.tell() >= megabytes * 1e6:
                    break
                file.write(line)


def measure(command):
    """The processor's seconds, and the peak megabytes."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--corpus", nargs="+", required=True, help="JSON files, each a list of texts")
    parser.add_argument("--megabytes", nargs="+", type=int, default=[10, 100])
    parser.add_argument("--actions", nargs="+", default=["train", "extend", "prune"])
    parser.add_argument("--size", default="32000", help="of a trained vocabulary")
    parser.add_argument("--count", default="1000", help="the tokens that extending adds")
    parser.add_argument("--peer", metavar="PYTHON")
    options = parser.parse_args()
    numbers = {"train": ["--size", options.size], "extend": ["--count", options.count], "prune": []}
    autotok = [sys.executable, "-m", "autotok"]
    print("| Tokenizer | Action | MB | Processor seconds | Peak MB | Held-out tokens |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        measure([sys.executable, __file__, "write_corpora", scratch, str(options.megabytes), *options.corpus])
        for folder in options.folders:
            for megabytes in options.megabytes:
                corpus, out = Path(scratch, f"{megabytes}.jsonl"), Path(scratch, folder.name)
                commands = {
                    name: [*autotok, "vocab", name, folder, corpus, *numbers[name], "--workers", "1", "--out", out]
                    for name in options.actions
                }
                if options.peer and "train" in options.actions:
                    out_of_peer = Path(scratch, f"{folder.name}-peer")
                    peer = [options.peer, __file__, "train_with_transformers", folder, corpus, options.size]
                    commands["train, transformers"] = [*peer, out_of_peer]
                for name, command in commands.items():
                    seconds, peak = measure(command)
                    count = [*autotok, "count", command[-1], Path(scratch, "held-out.jsonl"), "--no-special"]
                    tokens = int(subprocess.check_output(count))
                    row = (folder.name, name, megabytes, f"{seconds:.0f}", f"{peak:.0f}", f"{tokens:,}")
                    print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (train_with_transformers, write_corpora)}
    if sys.argv[1:] and sys.argv[1] in jobs:
        jobs[sys.argv[1]](*sys.argv[2:])
    else:
        main()
