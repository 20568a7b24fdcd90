"""Which files of a folder hold documents."""

import os
import re
from pathlib import PurePath
from typing import NamedTuple

from autotok.corpus.inputs import Reading, format_of
from autotok.corpus.streams import STANDARD_INPUT, split_suffixes
from autotok.errors import FileError

# What Hadoop and Spark write beside their output.
_MARKER = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\d+)")
_ABOUT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog)(\.(md|txt|rst|cff|bib))?"
    r"|(dataset_(infos?|dict)|state)\.json|(md5|sha\d+|check)sums?(\.txt)?|.*\.(crc|md5|sha\d+)",
    re.IGNORECASE,
)
# A corpus that `pack` has written, and the files of one that it has not finished.
_PACKED = re.compile(r"(.*)\.(bin|idx|meta\.json)", re.DOTALL)
_DRAFT = re.compile(r"(.*\.partial)[/\\](corpus\.(bin|idx|meta\.json|parquet)|ends|journal|lock)", re.DOTALL)


class Listing(NamedTuple):
    files: list[str]
    left_out: list[str]


def list_files(path: str, reading: Reading) -> Listing:
    """The file itself, or a folder's files at any depth in sorted order.

    Hidden files are passed over. Markers, packed corpora and the files that describe a data set are `left_out`.
    """
    found = _walk(path)
    if found == [path]:
        return Listing(found, [])
    known = set(found)
    markers = {file for file in found if _MARKER.fullmatch(os.path.basename(file))}
    files = [file for file in found if file not in markers and not _is_packed(file, known)]
    data = [file for file in files if not _ABOUT_DATA.fullmatch(os.path.basename(file))]
    # Among source code or pages of a manual, a README is one more document.
    if markers or (data and all(_is_shard(file, reading) for file in data)):
        files = data
    taken = set(files)
    return Listing(files, [file for file in found if file not in taken])


def refuse_stray_files(path: str, files: list[str], reading: Reading) -> None:
    """Among files of records, those of plain text, such as a script. A subfolder of .txt files is taken as meant."""
    records = {file for file in files if format_of(file, reading) != "text"}
    if not records:
        return
    with_records = {folder for file in records for folder in PurePath(file).parents}
    plain = (file for file in files if file not in records)
    strays = [file for file in plain if split_suffixes(file)[0] != ".txt" or PurePath(file).parent in with_records]
    if strays:
        more = f", like {len(strays) - 1:,} more," if strays[1:] else ""
        cause = f"this file{more} is plain text among files of records, so it may not be part of the corpus"
        raise FileError(strays[0], cause, f"Instead of {path}, name the files or subfolders to read.")


def _walk(path: str, above: tuple[str, ...] = ()) -> list[str]:
    if path == STANDARD_INPUT or not os.path.isdir(path):
        if path != STANDARD_INPUT and not os.path.exists(path):
            raise FileError(path, "No such file or directory", "Check the path.")
        return [path]
    if (real := os.path.realpath(path)) in above:  # a link back to a folder that is being listed
        return []
    inside = [os.path.join(path, name) for name in sorted(os.listdir(path)) if not name.startswith(".")]
    return [file for name in inside for file in _walk(name, (*above, real))]


def _is_packed(file: str, known: set[str]) -> bool:
    if draft := _DRAFT.fullmatch(file):
        return os.path.join(draft[1], "journal") in known
    packed = _PACKED.fullmatch(file)
    return packed is not None and {f"{packed[1]}.bin", f"{packed[1]}.idx"} <= known


def _is_shard(file: str, reading: Reading) -> bool:
    suffix, compression = split_suffixes(file)
    return suffix == ".txt" or bool(compression) or format_of(file, reading) != "text"
