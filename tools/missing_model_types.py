"""List the model types that transformers has a tokenizer for and autotok lacks.

Run it with an interpreter that has the transformers in question: `python tools/missing_model_types.py`. It needs no
autotok there. Each line is a row for autotok/registry/model_types.tsv, or says which class has to be written first.
The exit status is 1 if any type is missing.
"""

import runpy
import sys
from pathlib import Path

REGISTRY = Path(__file__).parent.parent / "autotok" / "registry"
GENERIC = ("PreTrainedTokenizer", "TokenizersBackend", "MistralCommonBackend", "MistralCommonTokenizer")


def first_column(table):
    return {line.split("\t")[0] for line in (REGISTRY / table).read_text(encoding="utf-8").splitlines()[1:]}


def missing(theirs):
    """A line for each of their types that we lack. Version 4 gives two class names for a type, and version 5 one."""
    in_plugins = runpy.run_path(str(REGISTRY / "placeholders.py"))["PLACEHOLDERS"].values()
    types = first_column("model_types.tsv").union(*in_plugins)
    classes = first_column("classes.tsv") | {"PreTrainedTokenizer", "PreTrainedTokenizerFast"}
    for model_type in sorted(theirs.keys() - types):
        names = theirs[model_type] if isinstance(theirs[model_type], tuple) else (theirs[model_type],)
        stem = next(filter(None, names), "").removesuffix("Fast")
        stem = GENERIC[0] if stem in GENERIC else stem
        ours = [name if name in classes else "-" for name in (stem, f"{stem}Fast")]
        if ours == ["-", "-"]:
            ours = [f"# needs {stem or 'a class that transformers names only when its dependencies are installed'}"]
        yield "\t".join([model_type, *ours])


if __name__ == "__main__":
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    lines = list(missing(TOKENIZER_MAPPING_NAMES))
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.exit(bool(lines))
