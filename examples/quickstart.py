"""Load a tokenizer, encode and decode. Pass a folder or a hub id to try another one."""

import sys
from pathlib import Path

from autotok import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(
    sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "tiny-tokenizer"
)

encoding = tokenizer("The river rises in the hills.")
print("tokens:", encoding.tokens())
print("ids:   ", encoding.input_ids)
print("text:  ", tokenizer.decode(encoding.input_ids, skip_special_tokens=True))
