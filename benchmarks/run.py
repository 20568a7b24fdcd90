"""Measure autotok beside transformers and native libraries: fresh processes, in turn, medians. Linux only.

Each interpreter is an environment of its own: --plain has the plain install, --peer has transformers, and --fast has
tokenizers 1.x, plugins/engines and its three libraries. A model is a folder or a GGUF file. The peers get such a file
as the folder that autotok saves from it, so that they run the same splits. The tables are those of docs/performance.md.
"""

import argparse
import json
import marshal
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

from tables import NATIVE, PEER, print_tables

WORKER = Path(__file__).with_name("worker.py")
# The characters of text that each job gets. The process first warms up, and encodes some more.
SIZES = {
    "batch": 3_000_000,
    "offsets": 600_000,
    "words": 300_000,
    "windows": 330_000,
    "characters": 40_000,
    "truncated": 900_000,
    "growing": 140_000,
    "lines": 400_000,
    "calls": 400_000,
    "adding": 0,
    "growth": 2_000_000,
}
WARM_UP = 100_000
STARTS = ["start", "start-offsets", "start-batch"]  # from the start of the process: one line, 20 kB with offsets, 3 MB
MAIN_JOBS = [*STARTS, "first", "batch", "offsets", "lines", "engines"]
JOBS = [*STARTS, "first", "unigram", "engines", *SIZES]
SAVE = "import sys, autotok; autotok.AutoTokenizer.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[2])"


def read_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--corpus", nargs="+", type=Path, required=True, help="JSON files, each a list of documents")
    for name in ("plain", "fast", "peer"):
        parser.add_argument(f"--{name}", required=True, metavar="PYTHON")
    parser.add_argument("--unigram", nargs="*", type=Path, default=[], help="folders to run from tokenizer.json alone")
    parser.add_argument("--large", nargs="*", type=Path, default=[], help="folders for the very first load")
    parser.add_argument("--jobs", default=",".join(MAIN_JOBS), help=f"all, or some of: {','.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=9.5, help="start no round that would end later than this")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a machine that is busy")
    options = parser.parse_args()
    options.jobs = JOBS if options.jobs == "all" else options.jobs.split(",")
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()!r}")
    return options


def documents_by_job(files):
    """Equal numbers from each file, shuffled, and no document twice."""
    texts = [text for group in zip(*(json.loads(file.read_bytes()) for file in files), strict=False) for text in group]
    random.Random(0).shuffle(texts)
    following, shares = iter(texts), {}
    for job, size in {**SIZES, "warm up": WARM_UP}.items():
        share = shares[job] = []
        while size > 0:
            if not (more := list(islice(following, 10))):
                raise SystemExit(f"The corpus is too small: it needs {sum(SIZES.values()):,} characters.")
            share += more
            size -= sum(map(len, more))
    # The beginnings of many documents, so that no one script fills it.
    page = "\n\n".join(text.encode()[:700].decode(errors="ignore") for text in islice(following, 200))
    shares["start-offsets"] = page.encode()[:20_000].decode(errors="ignore")
    return shares | {"start-batch": shares["batch"], "checksum": shares["batch"]}


class Runner:
    """Starts the workers, and keeps their results by measure, library and model."""

    def __init__(self, options, scratch):
        self.options, self.scratch = options, scratch
        self.texts, self.warm = scratch / "texts", scratch / "warm"
        self.samples = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def work(self, library, folder, jobs, cache=None):
        options = self.options
        python = {PEER: options.peer, "plain": options.plain}.get(library, options.fast)
        environment = os.environ | {"AUTOTOK_CACHE_DIR": str(cache or self.warm), "TRANSFORMERS_VERBOSITY": "error"}
        environment |= {"BENCHMARK_CPU_TIME": "1"} if options.cpu_time else {}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # a checkout gets the bytecode that pip gives an install
        if folder.is_file() and (library == PEER or library in NATIVE):
            folder = self.saved(folder)
        command, started = [python, WORKER, library, folder, self.texts, ",".join(jobs)], time.time()
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        if done.returncode:
            if library not in NATIVE:
                raise SystemExit(f"{library} fails on {folder}:\n{done.stderr}")
            return {}  # that library does not take this model
        found = json.loads(done.stdout.splitlines()[-1])
        if jobs[0] in STARTS:
            spent = found["cpu"] if options.cpu_time else found["finished"] - started
            return {jobs[0]: spent, f"{jobs[0]} memory": found["memory"]}
        return found

    def saved(self, file):
        folder = self.scratch / "saved" / file.stem
        if not folder.exists():
            subprocess.run([self.options.plain, "-c", SAVE, file, folder], check=True)
        return folder

    def measure(self, libraries, folder, jobs, prefix="", cold=False):
        for library in libraries if jobs else ():
            with tempfile.TemporaryDirectory(dir=self.scratch) as empty:
                for name, value in self.work(library, folder, jobs, empty if cold else None).items():
                    self.samples[prefix + name][library][folder.name.removesuffix(".gguf")].append(value)

    def round(self, number):
        options, wanted = self.options, self.options.jobs
        trio = [PEER, "plain", "fast"]
        for folder in options.models:
            jobs = [job for job in SIZES if job in wanted and job != "growth"]
            if number == 0 and not jobs:  # else those fill the compile cache
                self.measure(trio[1:], folder, ["nothing"])
            self.measure(trio, folder, jobs)
            for start in (job for job in STARTS if job in wanted):
                self.measure(trio, folder, [start])
            self.measure(["auto", *NATIVE], folder, ["batch", "checksum"] * ("engines" in wanted))
            self.measure(trio[1:], folder, ["growth"] * ("growth" in wanted and number == 0))
        for folder in options.large * ("first" in wanted):
            self.measure(trio, folder, ["start-offsets"], "first ", cold=True)
        for folder in options.unigram * ("unigram" in wanted):
            alone = self.scratch / "alone" / folder.name
            if number == 0:
                shutil.copytree(folder, alone, ignore=shutil.ignore_patterns("*.model"))
            self.measure(trio, alone, ["batch"], "unigram ")


def main():
    options = read_options()
    shares = documents_by_job(options.corpus)
    with tempfile.TemporaryDirectory() as scratch:
        runner, started = Runner(options, Path(scratch)), time.time()
        runner.texts.mkdir()
        for job, share in shares.items():
            (runner.texts / job).write_bytes(marshal.dumps(share))
        for number in range(options.rounds):
            before = time.time()
            runner.round(number)
            now = time.time()
            print(f"Round {number + 1} took {now - before:.0f} s.", file=sys.stderr)
            if options.minutes and (now - started) + (now - before) > options.minutes * 60:
                break
    print_tables(runner.samples, sum(len(text.encode()) for text in shares["batch"]) / 1e6)


if __name__ == "__main__":
    main()
