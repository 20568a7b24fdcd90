"""Which files a load must get from a hub or its cache, and which it can do without."""

from collections.abc import Mapping

from autotok.errors import TokenizerNotFoundError
from autotok.family.declaration import RANKS_ROLE, Family, FileKind
from autotok.files.folder import GENERATION_CONFIG, GO_ONLINE, MODEL_CONFIGS, Folder

_REPLACED_BY_JSON = ("vocab_file", "merges_file", RANKS_ROLE)


def fetch_vocabulary(
    folder: Folder, family: Family, wanted: Mapping[str, list[str]], *, from_slow: bool, fast: bool
) -> None:
    """`wanted` has the names that the file of each role may have. A gap must not let another file decide the ids."""
    listed = [role for role, names in wanted.items() if any(map(folder.names, names))]
    json_decides = family.deciding(listed, from_slow, fast) is FileKind.TOKENIZER_JSON
    optional = _REPLACED_BY_JSON if json_decides else ()
    folder.fetch(name for role, names in wanted.items() if role not in optional for name in names)
    folder.fetch_if_possible([name for role in optional for name in wanted.get(role, ())])
    if not json_decides:
        return
    for role, names in wanted.items():
        would_decide = family.deciding({*listed, role}, from_slow, fast) is FileKind.SENTENCEPIECE
        if would_decide and names and folder.may_lack(names[0]):
            cause = f"the cached copy has no {names[0]}, which would decide the ids if the repository has one"
            fix = f"{GO_ONLINE} To follow tokenizer.json instead, pass `use_fast=True`."
            raise TokenizerNotFoundError(folder.name, cause, fix)


def why_stop_ids_unknown(folder: Folder) -> str | None:
    """Why the ids at which the model stops are unknown: the repository may have a config that the cache lacks.

    transformers caches these files only with a model. They change no id, so only `stop_token_ids` has to fail.
    """
    for name in (GENERATION_CONFIG, MODEL_CONFIGS[0]):
        if folder.only or folder.find(name):
            return None
        if folder.may_lack(name):
            return f"the cached copy has no {name}, which one load with the hub in reach would fetch if there is one"
    return None
