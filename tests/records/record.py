"""Record what the references give: `python tests/records/record.py CASES_FILE [NAME...]`.

Run it with an interpreter that has transformers 4.57, or PaddleNLP for the cases that name it. Where transformers
has a slow and a fast class and they disagree, both answers are kept; a call that raises in both is left out.
"""

import importlib
import importlib.util
import json
import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).parent.parent)

from records import cases_in, plain  # noqa: E402


def record(case):
    module = importlib.import_module("transformers" if case.reference == "transformers" else "paddlenlp.transformers")
    stem, answers = case.tokenizer_class.removesuffix("Fast"), {}
    for name in [f"{stem}Fast", stem] if case.reference == "transformers" else [stem]:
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
                if result not in answers.setdefault(call_name, []):
                    answers[call_name].append(result)
    if not answers:
        sys.exit(f"{case.name}: the reference gave no answer")
    rows = [f"{json.dumps(name)}: {json.dumps(values, ensure_ascii=False)}" for name, values in answers.items()]
    case.record.parent.mkdir(exist_ok=True)
    case.record.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    for case in cases_in(Path(sys.argv[1]).resolve()):
        if importlib.util.find_spec(case.reference) and case.name in (sys.argv[2:] or [case.name]):
            record(case)
