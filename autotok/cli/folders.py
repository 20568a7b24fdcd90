"""inspect and convert."""

import json
from argparse import ArgumentParser, Namespace

from autotok.cli import Run
from autotok.cli.loading import add_tokenizer_arguments, load
from autotok.cli.terminal import printable
from autotok.engine.backends.auto import explain
from autotok.tokenizer.base import compiled_view
from autotok.tokenizer.replies import portable_response_template


def inspect(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")

    def run(options: Namespace) -> None:
        loaded, plan = load(options)
        tokenizer = getattr(loaded, "question_encoder", loaded)  # RAG holds two
        compiled = compiled_view(tokenizer)
        engine = compiled.engine()
        pipeline = engine.pipeline
        steps = (*pipeline.normalizers, *pipeline.pre_tokenizers, {"type": pipeline.model.kind})
        running, passed_over = explain(compiled.engine_name, pipeline)
        facts = {
            "class": type(loaded).__name__,
            "class_reason": plan.choice.reason,
            **({"unknown_class": plan.choice.unknown_class} if plan.choice.unknown_class else {}),
            "format": plan.format,
            "files": list(pipeline.files),
            "files_reason": pipeline.reason,
            "engine_name": compiled.engine_name,
            "engine_reason": f"{plan.engine_reason}; the model runs on {engine.runs_on}",
            "engine_running": running,
            "other_engines": passed_over,
            "stages": [stage["type"] for stage in steps],
            "decoders": [stage["type"] for stage in pipeline.decoders],
            "template": [
                "A" if slot.text is not None else tokenizer.convert_ids_to_tokens(slot.token_id)
                for slot in compiled.template().single
            ],
            "vocab_size": tokenizer.vocab_size,
            "length": len(tokenizer),
            "special_tokens": dict(compiled.state.roles),
            "chat_template": bool(tokenizer.chat_template),
        }
        if options.json:
            print(json.dumps(facts, indent=2))
            return
        for name, value in facts.items():
            if name == "other_engines":
                for other, reason in passed_over.items():
                    print(f"  {'not ' + printable(other):13} {printable(reason)}")
                continue
            if isinstance(value, dict):
                value = [f"{role.removesuffix('_token')}={token}" for role, token in value.items()]
            label = "  because" if name.endswith("_reason") else name.replace("_", " ")
            print(f"{label:16}{printable(' '.join(map(str, value)) if isinstance(value, list) else str(value))}")

    return run


def convert(parser: ArgumentParser) -> Run:
    add_tokenizer_arguments(parser)
    parser.add_argument("out", help="the folder to write")
    parser.add_argument(
        "--response-template",
        action="store_true",
        help="also save the response template, with which transformers, TRL, vLLM and SGLang parse replies",
    )

    def run(options: Namespace) -> None:
        tokenizer = load(options)[0]
        if options.response_template:
            speaker = getattr(tokenizer, "generator", tokenizer)  # RAG holds two
            speaker.response_template = portable_response_template(speaker)
        print("\n".join(map(printable, tokenizer.save_pretrained(options.out))))

    return run
