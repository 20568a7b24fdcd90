"""Record what the references give: `python tests/records/record.py CASES_FILE [NAME...]`.

Run it with an interpreter that has transformers 4.57, or PaddleNLP or transformers 5 for the cases that name those.
A call is recorded as {"agreed": ANSWER} if every class that answers gives the same, and else as
{"fast": ANSWER, "slow": ANSWER}. A call that raises in every class is left out.
"""

import importlib
import importlib.metadata
import importlib.util
import json
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).parent.parent)

from records import cases_in, plain  # noqa: E402


def merged(by_class):
    first, *others = by_class.values()
    return {"agreed": first} if all(other == first for other in others) else by_class


def is_installed(reference):
    if reference == "paddlenlp":
        return bool(importlib.util.find_spec(reference))
    version = importlib.util.find_spec("transformers") and importlib.metadata.version("transformers")
    return bool(version) and version.startswith("4.") == (reference == "transformers")


def record(case):
    module = importlib.import_module("paddlenlp.transformers" if case.reference == "paddlenlp" else "transformers")
    stem, answers = case.tokenizer_class.removesuffix("Fast"), {}
    classes = {"fast": f"{stem}Fast", "slow": stem} if case.reference == "transformers" else {"slow": stem}
    for kind, name in classes.items():
        if not hasattr(module, name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                tok = getattr(module, name).from_pretrained(case.write_folder(folder))
            except Exception as error:
                print(f"{name} does not load: {error}"[:200])
                continue
            for call_name, call in case.calls(tok).items():
                try:
                    result = plain(call())
                except Exception as error:
                    print(f"{name}, {call_name}: {type(error).__name__}: {error}"[:200])
                    continue
                answers.setdefault(call_name, {})[kind] = result
    if not answers:
        sys.exit(f"{case.name}: the reference gave no answer")
    rows = [f"{json.dumps(name)}: {json.dumps(merged(each), ensure_ascii=False)}" for name, each in answers.items()]
    case.record.parent.mkdir(exist_ok=True)
    case.record.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    for case in cases_in(Path(sys.argv[1]).resolve()):
        if is_installed(case.reference) and case.name in (sys.argv[2:] or [case.name]):
            record(case)
