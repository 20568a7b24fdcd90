"""The files of a corpus, for commands that read them as `pack` does."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from autotok.cli.sources import check_field, left_out_note, reading_of
from autotok.corpus.inputs import Cut, read_blocks
from autotok.corpus.listing import list_files, refuse_stray_files
from autotok.corpus.progress import Progress
from autotok.corpus.workers import Done, Task, Workers, process


class CorpusFiles:
    def __init__(self, options: Namespace, reports_each_file: bool = False) -> None:
        reading = reading_of(options)
        listings = [list_files(path, reading) for path in options.paths]
        if not reports_each_file:  # a stray file would go unseen
            for path, listing in zip(options.paths, listings, strict=True):
                refuse_stray_files(path, listing.files, reading)
        self.files = [file for files, _ in listings for file in files]
        check_field(reading, self.files)
        if left_out := [file for _, files in listings for file in files]:
            print(left_out_note(left_out), file=sys.stderr)
        # With a field, standard input is JSON Lines.
        self._reading = reading._replace(blank_lines=False, field=reading.field or (None if reading.lines else "text"))
        self._workers = Workers(options.workers)

    def run(self, task: Task, cut: Cut | None) -> Iterator[Done]:
        blocks = (block for file in self.files for block in read_blocks(file, self._reading, cut))
        with Progress(self.files) as progress:
            yield from progress.follow(process(task, blocks, self._reading, self._workers))
