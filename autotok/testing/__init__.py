"""Conformance suites for plugins, to run with pytest.

Subclass a suite under a name that starts with `Test`. `TokenizerSuite` needs a `tokenizer` fixture that makes a new
tokenizer for each test, `EngineSuite` the name of an engine, `FormatSuite` a `file` fixture and expected ids, and
`ChatFormatSuite` a `tokenizer` fixture and expected texts.
"""

from autotok.testing.chat_formats import ChatFormatSuite
from autotok.testing.engines import EngineSuite
from autotok.testing.formats import FormatSuite
from autotok.testing.tokenizers import TokenizerSuite

__all__ = ["ChatFormatSuite", "EngineSuite", "FormatSuite", "TokenizerSuite"]
