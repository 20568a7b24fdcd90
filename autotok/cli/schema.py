"""schema: prints the JSON Schema of a config file."""

import json
from argparse import ArgumentParser, Namespace

from pydantic import BaseModel

from autotok.cli import Run
from autotok.config.schema import AddedTokens, SpecialTokensMap, TokenizerConfig
from autotok.files.writing import write_files

_MODELS: dict[str, type[BaseModel]] = {
    "tokenizer_config": TokenizerConfig,
    "special_tokens_map": SpecialTokensMap,
    "added_tokens": AddedTokens,
}


def schema(parser: ArgumentParser) -> Run:
    parser.add_argument(
        "file",
        nargs="?",
        type=lambda name: name.removesuffix(".json"),
        choices=_MODELS,
        default="tokenizer_config",
        help="the config file to describe (default: tokenizer_config)",
    )
    parser.add_argument("--out", metavar="FOLDER", help="write every schema there, as NAME.schema.json")

    def run(options: Namespace) -> None:
        if options.out:
            print(
                "\n".join(write_files(options.out, {f"{name}.schema.json": _text(name).encode() for name in _MODELS}))
            )
        else:
            print(_text(options.file), end="")

    return run


def _text(name: str) -> str:
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | _MODELS[name].model_json_schema() | {"title": f"{name}.json"}, indent=2) + "\n"
