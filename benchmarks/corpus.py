"""Measure `autotok pack` beside `encode_flat`, datatrove and `datasets.map`: fresh processes, in turn. Linux only.

Each interpreter is an environment of its own: --plain has the plain install, --fast has tokenizers 1.x too, and --peer
has datatrove, datasets and transformers. This script needs psutil. The table is that of docs/corpora.md.

A command is timed from its start to its end. `encode_flat` is timed alone, with its texts in memory and its tokenizer
warm. Memory is the peak of the summed proportional set size, in which a page that processes share counts once.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from statistics import median

CORES = len(os.sched_getaffinity(0))
EOS = "<|endoftext|>"


def encode_flat(folder, shards, out, engine):
    from autotok import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, engine=engine)
    texts = [json.loads(line)["text"] for file in sorted(Path(shards).iterdir()) for line in file.open("rb")]
    tokenizer.encode_flat(texts[:20])
    started = time.perf_counter()
    tokenizer.encode_flat(texts)
    Path(out, "seconds").write_text(str(time.perf_counter() - started))


def datatrove(folder, shards, out):
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens.megatron_tokenizer import MegatronDocumentTokenizer

    writer = MegatronDocumentTokenizer(out, tokenizer_name_or_path=f"{folder}/tokenizer.json", eos_token=EOS)
    LocalPipelineExecutor([JsonlReader(shards), writer], tasks=CORES, logging_dir=f"{out}/logs").run()


def datasets_map(folder, shards, out):
    from datasets import Dataset
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)

    def encode(batch):
        rows = tokenizer(batch["text"], return_attention_mask=False)["input_ids"]
        return {"input_ids": [[*row, tokenizer.eos_token_id] for row in rows]}

    texts = Dataset.from_json(sorted(map(str, Path(shards).iterdir())), cache_dir=out)
    texts.map(encode, batched=True, num_proc=CORES, remove_columns=["text"])


def write_shards(sources, folder, megabytes):
    """One shard for each core, as datatrove divides its work by file. Documents repeat if they are too few."""
    texts = [text for source in sources for text in json.loads(source.read_bytes()) if text]
    random.Random(0).shuffle(texts)
    lines = cycle(json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n" for text in texts)
    folder.mkdir()
    for shard in range(CORES):
        with open(folder / f"{shard:03}.jsonl", "wb") as file:
            while file.tell() < megabytes * 1e6 / CORES:
                file.write(next(lines))


def measure(command, out):
    """The seconds, the megabytes, and a digest of the .bin files if there are any."""
    import psutil

    out.mkdir()
    environment, peak = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}, 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        while process.returncode is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_full_info().pss for each in (root, *root.children(True))))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise SystemExit(log.read())
    if (out / "seconds").exists():
        seconds = float((out / "seconds").read_text())
    digest = hashlib.sha256()
    for file in (files := sorted(out.glob("*.bin"))):
        digest.update(file.read_bytes())
    shutil.rmtree(out)
    return seconds, peak / 1e6, digest.hexdigest()[:8] if files else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="GPT-2's tokenizer, with its tokenizer.json")
    parser.add_argument("--corpus", nargs="+", type=Path, required=True, help="JSON files, each a list of texts")
    for name in ("--plain", "--fast", "--peer"):
        parser.add_argument(name, required=name == "--plain", metavar="PYTHON")
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--rounds", type=int, default=3, help="the peers are slow, and run in the first round only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        shards, out = Path(scratch, "shards"), Path(scratch, "out")
        write_shards(options.corpus, shards, options.megabytes)
        given, ours, peers = [options.folder, shards], {}, {}
        for python, engine in ((options.plain, "builtin"), (options.fast, "tokenizers")):
            if python:
                autotok = [python, "-m", "autotok"]
                subprocess.run([*autotok, "count", given[0], "a", "--engine", engine], capture_output=True)  # its cache
                ours[f"pack, {engine}"] = [*autotok, "pack", *given, "--out", out / "corpus", "--engine", engine]
                ours[f"encode_flat, {engine}"] = [python, __file__, "encode_flat", *given, out, engine]
        if options.peer:
            peers["datatrove"] = [options.peer, __file__, "datatrove", *given, out]
            peers["datasets.map with transformers"] = [options.peer, __file__, "datasets_map", *given, out]
        results = defaultdict(list)
        for turn in range(options.rounds):
            for name, command in (ours if turn else ours | peers).items():
                results[name].append(measure(command, out))
                print(name, *results[name][-1], file=sys.stderr)
    speeds = {name: options.megabytes / median(run[0] for run in runs) for name, runs in results.items()}
    print(f"| {options.megabytes:g} MB, {CORES} cores | MB/s | Of encode_flat | Peak MB | Digest of the ids |")
    print("|---|---|---|---|---|")
    for name, runs in results.items():
        share = f"{speeds[name] / speeds[name.replace('pack', 'encode_flat')]:.2f}" if name.startswith("pack") else ""
        print(f"| {name} | {speeds[name]:.1f} | {share} | {max(run[1] for run in runs):.0f} | {runs[0][2]} |")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (encode_flat, datatrove, datasets_map)}
    if sys.argv[1:] and sys.argv[1] in jobs:
        jobs[sys.argv[1]](*sys.argv[2:])
    else:
        main()
