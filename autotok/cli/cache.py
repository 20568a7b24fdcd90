"""cache: shows or clears the compile cache."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from autotok.cache import MAX_BYTES, directory, entries
from autotok.cli import Run
from autotok.cli.terminal import printable


def cache(parser: ArgumentParser) -> Run:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")

    def run(options: Namespace) -> None:
        folder, found = directory(), entries()
        if folder is None:
            print("The cache is switched off by AUTOTOK_NO_CACHE.")
            return
        held = f"{len(found)} entries, {sum(size for _, size, _ in found) / 2**20:.1f} MiB"
        if options.action == "clear":
            for _, _, path in found:
                with suppress(FileNotFoundError):
                    os.remove(path)
            print(f"{printable(folder)}: removed {held}")
        else:
            print(f"{printable(folder)}: {held} of at most {MAX_BYTES // 2**20}")

    return run
