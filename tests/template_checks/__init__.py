"""Checks that need no reference, for any chat template. tools/check_templates.py runs them on files of your choice.

Each module's `verdicts(template)` yields a `Verdict` for each case that the template takes.
"""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from autotok import AutoTokenizer
from autotok.errors import AutotokError

EXAMPLE = Path(__file__).parents[2] / "examples" / "tiny-tokenizer"
MARKER = re.compile(r"<[|｜/]?[A-Za-z][^<>\s'\"{}=\\]{0,40}>|\[/?[A-Z][A-Z_]{2,30}\]")
RIGHT, ERROR, WRONG = "right", "error", "wrong"
AS_THEY_ARE = {"adapt_messages": False, "sanitize_control_tokens": False}


class Verdict(NamedTuple):
    check: str
    case: str
    outcome: str
    detail: str = ""


def tokenizer_for(template):
    """The small example, with every marker of the template as a control token; and those markers."""
    settings = {"chat_template": template, "bos_token": "<s>", "eos_token": "</s>", "model_max_length": 10**9}
    tokenizer = AutoTokenizer.from_pretrained(EXAMPLE, **settings)
    spelled = re.sub(r"\{#.*?#\}", "", template, flags=re.DOTALL)
    chat = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    markers = sorted({"<s>", "</s>", *MARKER.findall(rendered(tokenizer, chat) + spelled)})
    tokenizer.add_tokens(markers)
    tokenizer.chat_control_tokens = markers
    return tokenizer, markers


@lru_cache(maxsize=1)
def shared_tokenizer_for(template):
    """For the checks that do not edit it, so that a template is probed once for all of them."""
    return tokenizer_for(template)


def rendered(tokenizer, messages, **options):
    """What the template itself makes of the messages; empty if it refuses them."""
    try:
        return tokenizer.apply_chat_template(messages, tokenize=False, **AS_THEY_ARE, **options)
    except AutotokError:
        return ""
