"""The note that lies in a folder while a save replaces its files one by one, and so marks a mix of old and new."""

import os
import time

from autotok.errors import FileError

NOTE_SUFFIX = ".unfinished-save.json"
_WAIT_SECONDS = 1.0  # a save that is still running needs far less for its renames


def require_finished(directory: str) -> None:
    """Refuse a folder in which a save stopped after it had begun to replace files."""
    try:
        notes = [os.path.join(directory, name) for name in os.listdir(directory) if name.endswith(NOTE_SUFFIX)]
    except OSError:
        return  # the files of a folder that cannot be listed may still be readable
    deadline = time.monotonic() + _WAIT_SECONDS
    for note in notes:
        while os.path.exists(note):
            if time.monotonic() > deadline:
                raise FileError(
                    directory,
                    "a save was interrupted here, so the files may belong to two tokenizers",
                    f"Save the tokenizer again, or take the remaining steps that {os.path.basename(note)} lists "
                    "and delete that file.",
                )
            time.sleep(0.01)
