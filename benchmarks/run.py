"""Measure autotok beside transformers and other libraries: fresh processes, interleaved, medians. Linux only.

Each interpreter is an environment of its own: --slow has the plain install, --fast has tokenizers 1.x too (and
fastokens, gigatoken and tokie, for --others), and --peer has transformers.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

WORKER = Path(__file__).with_name("worker.py")
PEER = "transformers"


def work(python, measure, library, folder, texts, cache):
    environment = os.environ | {"AUTOTOK_CACHE_DIR": str(cache), "TRANSFORMERS_VERBOSITY": "error"}
    command, started = [python, WORKER, measure, library, folder, texts], time.time()
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        if library in ("slow", "fast", PEER):
            raise SystemExit(done.stderr)
        return {}  # that library does not take this model
    found = json.loads(done.stdout.splitlines()[-1])
    return {"start": found["finished"] - started, "memory": found["memory"]} if measure == "start" else found


def table(title, rows, models, show):
    """`rows` is library -> model -> value; the last column says how many times better than the peer each is."""
    print(f"\n| {title} | {' | '.join(models)} | against {PEER} |\n|{'---|' * (len(models) + 2)}")
    for library, values in rows.items():
        ratios = [rows[PEER][model] / value for model, value in values.items()] if PEER in rows else []
        cells = [show(values[model]) if model in values else "-" for model in models]
        mean = f"{geometric_mean(ratios):.2f}x" if ratios and library != PEER else ""
        print(f"| {library} | {' | '.join(cells)} | {mean} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--corpus", nargs="+", type=Path, required=True, help="JSON files, each a list of documents")
    for name in ("slow", "fast", "peer"):
        parser.add_argument(f"--{name}", required=True, metavar="PYTHON")
    parser.add_argument("--measures", default="start,batch,calls,scaling")
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--documents", type=int, default=1000, help="from each corpus file")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    texts = [text for part in options.corpus for text in json.loads(part.read_bytes())[: options.documents]]
    random.Random(0).shuffle(texts)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    pythons = defaultdict(lambda: options.fast, {PEER: options.peer, "slow": options.slow})
    others = ["fastokens", "gigatoken", "tokie"] * options.others
    libraries = {
        "start": [PEER, "slow"],
        "batch": [PEER, "slow", "fast", "tokenizers", *others],
        "calls": [PEER, "slow", "fast"],
        "scaling": ["slow", "fast"],
    }
    samples = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    with tempfile.TemporaryDirectory() as scratch:
        sample, warm = Path(scratch, "texts.json"), Path(scratch, "warm")
        sample.write_text(json.dumps(texts))
        for folder in options.folders:
            work(options.slow, "start", "slow", folder, sample, warm)
            for measure in options.measures.split(","):
                for round_ in range(options.rounds if measure != "scaling" else 1):
                    runs = [(library, library, warm) for library in libraries[measure]]
                    runs += [("slow, first load", "slow", Path(scratch, f"{folder.name}{round_}"))] * (
                        measure == "start"
                    )
                    for label, library, cache in runs:
                        for name, value in work(pythons[library], measure, library, folder, sample, cache).items():
                            samples[name][label][folder.name].append(value)

    def microseconds(value):
        return f"{value * 1e6:.1f}"

    formats = {
        "start": ("Start to first ids, s", "{:.2f}".format),
        "memory": ("Peak memory, MB", lambda value: f"{value / 1e6:.0f}"),
        "batch": (f"Batch of {megabytes:.1f} MB, MB/s", lambda value: f"{megabytes / value:.1f}"),
        "short": ("One short text, µs", microseconds),
        "padded": ("32 lines to NumPy, µs", microseconds),
        "decode": ("Decode a document, µs", microseconds),
        "stream": ("One streaming step, µs", lambda value: f"{value * 1e6:.2f}"),
        "chat": ("A chat to ids, µs", microseconds),
    }
    for name, rows in samples.items():
        medians = {library: {model: median(values) for model, values in row.items()} for library, row in rows.items()}
        title, show = formats.get(name, (f"Tenfold {name}", "{:.1f}".format))
        table(title, medians, [folder.name for folder in options.folders], show)


if __name__ == "__main__":
    main()
