"""Each class against a record of its reference, on a small vocabulary.

A module in cases/ (or a plugin's tests/cases.py) lists `CASES`. record.py runs them on the reference and writes
expected/NAME.json; the tests run the same calls on autotok. Nothing here imports autotok.

Each call has one right answer, the same for both values of `use_fast`. The first of these that applies gives it:

1. the value in the case's `differences`, with its reason;
2. the answer on which the reference's classes agree;
3. the answer of transformers' slow class, if the case's `follows_slow` names the call, with its reason;
4. the answer of its fast class, which is what users of transformers get by default.
"""

import importlib.util
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
QUESTION, PASSAGE = "Where does the river rise?", "The river rises in the northern hills, after 214 kilometres."
TEXTS = [
    PASSAGE,
    "",
    "  two  spaces\nand a line ",
    "I'm sure they'll say ``it's'' 4,000, or 19, don't you?",
    "Café naïve Ångström ﬁ ①",
    "今天天气很好，東京タワー",
    "Привет, мир! 안녕 😀☃",
    "one{special}two",
    "one {special} two",
]
ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")


def usual_calls(tok, texts=TEXTS):
    """Single texts, pairs, special tokens, other scripts and decoding."""
    special = str(tok.mask_token or tok.eos_token or tok.sep_token or tok.unk_token)
    calls = {
        "size": lambda: len(tok),
        "special ids": lambda: sorted(set(tok.all_special_ids)),
        "role ids": lambda: {role: getattr(tok, f"{role}_token_id") for role in ROLES},
        "tokens": lambda: tok.tokenize(PASSAGE),
        "pair": lambda: tok(QUESTION, PASSAGE),
        "pair types": lambda: tok(QUESTION, PASSAGE, return_token_type_ids=True)["token_type_ids"],
        "pair cut": lambda: tok(QUESTION, PASSAGE, truncation="only_second", max_length=40)["input_ids"],
    }
    if tok.pad_token:
        calls["padded"] = lambda: tok(["The river", QUESTION], padding=True)
    for index, text in enumerate(text.replace("{special}", special) for text in texts):
        calls[f"ids {index}"] = lambda text=text: tok(text)["input_ids"]
        for skip in (False, True):
            calls[f"text {index}{' skipped' * skip}"] = lambda text=text, skip=skip: tok.decode(
                tok(text)["input_ids"], skip_special_tokens=skip, clean_up_tokenization_spaces=False
            )
    return calls


@dataclass
class Case:
    name: str  # unique; it names the record
    tokenizer_class: str  # the slow class's name, or the fast one's where there is no other
    build: Callable  # writes the vocabulary files into a folder
    settings: dict = field(default_factory=dict)  # for tokenizer_config.json
    calls: Callable = usual_calls  # a tokenizer -> {name: function without arguments}
    reference: str = "transformers"  # or "paddlenlp", or "transformers 5" for a class that 4.57 lacks
    # Calls on which the reference is at fault, or which we answer otherwise on purpose: name -> (why, right value).
    differences: dict = field(default_factory=dict)
    # Calls on which transformers' two classes disagree and the slow one is right: name -> why.
    follows_slow: dict = field(default_factory=dict)
    home: Path = ROOT / "tests/records"

    @property
    def record(self):
        return self.home / "expected" / f"{self.name}.json"

    def right_answers(self):
        """The one right answer to each call."""
        recorded = json.loads(self.record.read_bytes())
        undisputed = [name for name in self.follows_slow if "slow" not in recorded[name] or name in self.differences]
        assert not undisputed, f"{self.name}: follows_slow decides nothing for {undisputed}"
        return {
            name: answers["agreed" if "agreed" in answers else "slow" if name in self.follows_slow else "fast"]
            for name, answers in recorded.items()
        } | {name: plain(value) for name, (_, value) in self.differences.items()}

    def write_folder(self, folder):
        self.build(folder)
        config = {"tokenizer_class": self.tokenizer_class, **self.settings}
        Path(folder, "tokenizer_config.json").write_text(json.dumps(config))
        return folder


def plain(value):
    """A result as JSON would give it back."""
    return json.loads(json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else dict(v)))


def cases_in(path):
    spec = importlib.util.spec_from_file_location(f"cases_{path.parent.parent.name}_{path.stem}", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for case in module.CASES:
        case.home = path.parent.parent if path.parent.name == "cases" else path.parent
    return module.CASES


def built_in_cases():
    return [case for path in sorted(ROOT.glob("tests/records/cases/*.py")) for case in cases_in(path)]


def plugin_cases():
    return [case for path in sorted(ROOT.glob("plugins/*/tests/cases*.py")) for case in cases_in(path)]


def compare(case, tok):
    """The calls whose result is not the right one, each with what we gave and what was right."""
    calls, wrong = case.calls(tok), {}
    for name, right in case.right_answers().items():
        if (result := plain(calls[name]())) != right:
            wrong[name] = {"got": result, "right": right}
    return wrong
