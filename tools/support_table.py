"""Write docs/model-types.md from the registry and the recorded cases: `python tools/support_table.py`."""

import sys
from pathlib import Path

from autotok.registry import entries

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "model-types.md"
ON_PUBLISHED_FILES = {
    *("bert", "gpt2", "mpnet", "roberta", "bart", "xlm-roberta", "t5"),
    *("llama", "mistral", "qwen3", "gemma3", "whisper", "wav2vec2"),
    *("esm", "owlvit", "siglip", "siglip2"),
}
ON_PUBLISHED_VOCABULARY = {"baichuan", "chatglm", "kimi_k2", "qwen"}
FROM_PUBLISHED_CODE = {"Yi", "internlm"}
REFERENCES = {"transformers": "transformers 4.57", "transformers 5": "transformers 5.27", "paddlenlp": "PaddleNLP 3.0"}
HEAD = """\
# Model types

<!-- Written by tools/support_table.py. -->

autotok knows {count} model types. `autotok plugins` shows their state in your environment. Those with a
distribution beside their name need that [plugin](plugins.md): in the repository, `pip install ./plugins/moses`
installs `autotokenizer-moses`. A type without a slow class runs on the slow engine through the generic class.

| Checked on | Meaning |
|---|---|
| published files | The ids of a published model of this type were compared with those of transformers 4.57. |
| a small vocabulary | Tests compare it with a record of transformers 4.57, or of the named library, on a made-up one. |
| tokenizer.json alone | The type has no class of its own, in transformers either. The generic class runs its file. |
| its published code | The folder [ships its own code](loading.md#folders-that-ship-their-own-code), which was read. |
| its published vocabulary | Also, the ids on that vocabulary were compared with tiktoken's or sentencepiece's. |
| refused | Loading fails with an error that names the class, and says what to do instead. |

Some classes take [further inputs and settings](families.md). Where transformers 4.57 and 5 choose different classes
for a type, autotok follows 4.57. To list the types that a newer transformers has and autotok lacks, run
`tools/missing_model_types.py` with an interpreter that has that version.

| Model types | Slow class | Fast class | Checked on |
|---|---|---|---|
"""


def rows():
    """Model type -> slow class, fast class, distribution, and the references that recorded its class."""
    from records import built_in_cases, plugin_cases

    references = {}
    for case in (*built_in_cases(), *plugin_cases()):
        if case.record.exists():
            references.setdefault(case.tokenizer_class.removesuffix("Fast"), set()).add(case.reference)
    found = {}
    for entry in (*entries.built_in(), *entries.placeholders()):
        row = found.setdefault(entry.model_type, [None, None, entry.distribution, set()])
        row[entry.fast] = entry.class_name
        row[3] |= references.get(entry.class_name.removesuffix("Fast"), set())
    return dict(sorted(found.items()))


def checked_on(model_type, row):
    slow, _, _, references = row
    if model_type in ON_PUBLISHED_FILES:
        return "published files"
    if model_type in ON_PUBLISHED_VOCABULARY:
        return "its published vocabulary"
    if model_type in FROM_PUBLISHED_CODE:
        return "its published code"
    if slow in entries.GENERIC_CLASSES:
        return "tokenizer.json alone"
    if slow and entries.is_refused(slow):
        return "refused"
    if references == {"transformers"}:
        return "a small vocabulary"
    names = " and ".join(sorted(REFERENCES.get(name, name) for name in references))
    return f"a small vocabulary ({names})" if names else "nothing"


def page():
    """One line for all the types that are alike."""
    groups = {}
    for model_type, row in rows().items():
        groups.setdefault((row[0] or "-", row[1] or "-", row[2], checked_on(model_type, row)), []).append(
            f"`{model_type}`"
        )
    lines = []
    for (slow, fast, distribution, checked), types in groups.items():
        plugin = "" if distribution == "autotokenizer" else f" ({distribution})"
        lines.append(f"| {', '.join(types)}{plugin} | {slow} | {fast} | {checked} |\n")
    return HEAD.format(count=sum(map(len, groups.values()))) + "".join(lines)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "tests"))
    PAGE.write_text(page(), encoding="utf-8")
