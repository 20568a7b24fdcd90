"""inspect and convert."""

import json
from argparse import ArgumentParser, Namespace

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.terminal import printable


def inspect(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")

    def run(options: Namespace) -> None:
        tokenizer, choice = load(options)
        engine = tokenizer._engine()
        pipeline = engine.pipeline
        steps = (*pipeline.normalizers, *pipeline.pre_tokenizers, {"type": pipeline.model.kind})
        facts = {
            "class": type(tokenizer).__name__,
            "class_reason": choice.reason,
            "files": list(pipeline.files),
            "files_reason": pipeline.reason,
            "engine": "fast" if tokenizer.is_fast else "slow",
            "engine_reason": f"{'--fast' if options.fast else 'the default'}; the model runs on {engine.runs_on}",
            "stages": [stage["type"] for stage in steps],
            "decoders": [stage["type"] for stage in pipeline.decoders],
            "template": [
                "A" if slot.text is not None else tokenizer.convert_ids_to_tokens(slot.token_id)
                for slot in tokenizer._template().single
            ],
            "vocab_size": tokenizer.vocab_size,
            "length": len(tokenizer),
            "special_tokens": tokenizer._roles,
            "chat_template": bool(tokenizer.chat_template),
        }
        if options.json:
            print(json.dumps(facts, indent=2))
            return
        for name, value in facts.items():
            if isinstance(value, dict):
                value = [f"{role.removesuffix('_token')}={token}" for role, token in value.items()]
            label = "  because" if name.endswith("_reason") else name.replace("_", " ")
            print(f"{label:16}{printable(' '.join(map(str, value)) if isinstance(value, list) else str(value))}")

    return run


def convert(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("out", help="the folder to write")

    def run(options: Namespace) -> None:
        print("\n".join(map(printable, load(options)[0].save_pretrained(options.out))))

    return run
