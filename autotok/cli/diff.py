"""diff: tells what changed between two tokenizers."""

import json
from argparse import ArgumentParser, Namespace

from autotok import auto
from autotok.cli import Run
from autotok.cli.terminal import printable
from autotok.corpus.inputs import Reading, read_records
from autotok.diff.comparison import Change, compare
from autotok.diff.generation import compare_generation, compare_kept_stops
from autotok.errors import FileError
from autotok.loading import steps
from autotok.tokenizer.base import PreTrainedTokenizerBase

_PARTS = ("question_encoder", "generator")  # RAG's


def diff(parser: ArgumentParser) -> Run:
    parser.add_argument("old", metavar="A", help="a folder, a vocabulary file or a hub id")
    parser.add_argument("new", metavar="B", help="the same")
    parser.add_argument(
        "--texts", metavar="FILE", help="texts to try first: one on each line, as JSON in a .jsonl file"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")

    def run(options: Namespace) -> int:
        texts = _read_texts(options.texts) if options.texts else []
        loaded = [steps.load(name, auto.request(), {}) for name in (options.old, options.new)]
        old, new = (_parts(side.tokenizer) for side in loaded)
        if old.keys() != new.keys():
            changes = [Change("class", "only one of the two is a pair of tokenizers")]
        else:
            changes = [c._replace(area=part + c.area) for part in old for c in compare(old[part], new[part], texts)]
        generation = list(compare_generation(*(side.plan.folder for side in loaded)))
        if "" in old and "" in new and not any(change.behavior for change in generation):
            generation += compare_kept_stops(old[""], new[""])
        changes += generation
        differs = any(change.behavior for change in changes)
        if options.json:
            print(json.dumps({"differs": differs, "changes": [change._asdict() for change in changes]}, indent=2))
            return int(differs)
        for change in changes:
            print(printable(f"{change.area}: {change.message}"))
            for detail in change.details:
                print(f"    {printable(detail)}")
        if differs and old.keys() == new.keys() and not any(change.area.endswith("ids") for change in changes):
            print("Each text that was tried has the same ids in both.")
        same = "No text that was tried shows a difference in behaviour." if changes else "No differences."
        print("The tokenizers behave differently." if differs else same)
        return int(differs)

    return run


def _parts(tokenizer: PreTrainedTokenizerBase) -> dict[str, PreTrainedTokenizerBase]:
    return {f"{part} ": vars(tokenizer)[part] for part in _PARTS if part in vars(tokenizer)} or {"": tokenizer}


def _read_texts(path: str) -> list[str]:
    texts = []
    for number, value in read_records(path, Reading(lines=True, whole=True)):
        text = value.get("text") if isinstance(value, dict) else value
        if not isinstance(text, str):
            raise FileError(path, f"line {number} is no text", 'Write a JSON string, or an object with a "text".')
        texts.append(text)
    return texts
