"""From what the user names to the folders and files to check."""

import os
from collections.abc import Iterator

from autotok.files import folder as names
from autotok.files.folder import Folder
from autotok.files.opening import open_folder
from autotok.loading.formats import TEKKEN_JSON
from autotok.loading.names import folder_for, hub_file
from autotok.validation.files import SCHEMAS, Files

_TOKENIZER_FILES = {names.TOKENIZER_JSON, names.TOKENIZER_CONFIG, names.SPECIAL_TOKENS_MAP, TEKKEN_JSON}
_VOCABULARIES = {"vocab.txt", "vocab.json", "merges.txt", "tokenizer.model", "spiece.model", "sentencepiece.bpe.model"}
PARTS = {"question_encoder_tokenizer": "question_encoder", "generator_tokenizer": "generator"}  # RAG's, by subfolder
_SKIPPED = {"node_modules", "site-packages", "__pycache__"}


def targets(path: str | os.PathLike[str]) -> Iterator[Files]:
    folder = folder_for(path, {}) if hub_file(path) else open_folder(path)
    if folder.only:
        kind = _kind_of_config(os.path.basename(folder.only))
        yield Files(Folder(folder.name, folder.path), (kind, folder.only)) if kind else Files(folder)
    elif os.path.isdir(os.path.expanduser(folder.name)):
        below = [Folder(found, found) for found in _tokenizer_folders(folder.path)]
        yield from map(Files, below or [folder])
    else:
        yield Files(folder)


def part_of(files: Files, subfolder: str) -> Files:
    folder = open_folder(files.name, subfolder=subfolder)
    folder.name = os.path.join(files.name, subfolder)
    return Files(folder)


def _kind_of_config(name: str) -> str | None:
    """A name may have a prefix, as in `llama.tokenizer_config.json`."""
    if name.endswith(".jinja"):
        return names.CHAT_TEMPLATE
    return max(filter(name.endswith, SCHEMAS), key=len, default=None)


def _tokenizer_folders(root: str) -> Iterator[str]:
    for path, folders, files in os.walk(root):
        if "pyvenv.cfg" in files:
            folders.clear()
        present = {*files, *folders}
        # Other projects use names like vocab.txt too, so below the root one such file needs company.
        enough = 1 if path == root or present & set(names.MODEL_CONFIGS) else 2
        if PARTS.keys() & present and present & {*_TOKENIZER_FILES, *names.MODEL_CONFIGS}:
            folders[:] = set(folders) - PARTS.keys()  # they are checked along with this one
            yield path
        elif present & _TOKENIZER_FILES or len(present & _VOCABULARIES) >= enough:
            yield path
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _SKIPPED)
