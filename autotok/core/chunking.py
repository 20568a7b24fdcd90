"""The result of `chunk`. Pickles name this module; `calls/chunking.py` does the cutting."""

from typing import NamedTuple


class Chunk(NamedTuple):
    """A piece of a text. `text` is `whole[start:end]`, and has `token_count` tokens when it is encoded on its own."""

    text: str
    start: int
    end: int
    token_count: int
