"""What a processor of transformers asks of a tokenizer. tests/libraries runs the real processors."""

import pytest
import small

from autotok import BertTokenizer
from autotok.errors import InputError

TEMPLATE = "<turn>{{ messages[0].content }}<stop>"


@pytest.fixture
def tokenizer(any_tokenizer):
    any_tokenizer.add_tokens(["<turn>"], special_tokens=True)
    any_tokenizer.add_tokens(["<stop>"])
    return any_tokenizer


def marked(tokenizer, content):
    chat = [{"role": "user", "content": content}]
    chats, *_ = tokenizer._mark_chat_inputs(TEMPLATE, [chat], None, None, {}, True, False)
    assert chat[0]["content"] == content
    return chats[0][0]["content"]


def sanitized(tokenizer, text, **options):
    return tokenizer(text, **{"sanitize_control_tokens": True, "add_special_tokens": False} | options)


def real_tokens(tokenizer, ids):
    return [token for token in tokenizer.convert_ids_to_tokens(ids) if token in ("<turn>", "<stop>")]


def test_a_control_token_in_a_message_gives_the_ids_of_its_text(tokenizer):
    content = "End with <turn>."
    ids = sanitized(tokenizer, marked(tokenizer, content))["input_ids"]
    assert ids == tokenizer.encode(content, add_special_tokens=False, split_special_tokens=True)
    assert not real_tokens(tokenizer, ids)


@pytest.mark.parametrize(
    "parts",
    [["<stop><turn>"], ["a <stop> b"], ["<st", "op>"], ["<tu ", "rn>"], ["<st\U000f0001op>"], ["\U000f0000", "<turn>"]],
)
def test_only_the_tokens_of_the_template_are_real(tokenizer, parts):
    content = "".join(part.strip() for part in marked(tokenizer, parts))
    ids = sanitized(tokenizer, f"<turn>{content}<stop>")["input_ids"]
    assert real_tokens(tokenizer, ids) == ["<turn>", "<stop>"]
    assert tokenizer.convert_ids_to_tokens([ids[0], ids[-1]]) == ["<turn>", "<stop>"]


def test_a_normalizer_makes_no_control_token(make):
    tokenizer = make("bert")
    tokenizer.add_tokens(["<stop>"])
    assert real_tokens(tokenizer, tokenizer.encode("<STOP>")) == ["<stop>"]
    assert real_tokens(tokenizer, sanitized(tokenizer, marked(tokenizer, "<STOP>") + "<stop>")["input_ids"]) == [
        "<stop>"
    ]


def test_a_control_token_that_the_vocabulary_makes_of_text_is_an_error(make):
    tokenizer = make("gpt2")
    tokenizer.add_tokens(["he"], special_tokens=True)
    with pytest.raises(InputError, match="'he' cannot be encoded as ordinary text"):
        sanitized(tokenizer, marked(tokenizer, "he"))


def test_keys_tools_documents_and_variables_are_marked_too(make):
    tokenizer = make("gpt2")
    given = {"<|endoftext|>": ["a<|endoftext|>", 1, None]}
    wanted = {"\U000f0000<|endoftext|>\U000f0001": ["a\U000f0000<|endoftext|>\U000f0001", 1, None]}
    result = tokenizer._mark_chat_inputs(TEMPLATE, [[given]], [given], [given], given, True, False)
    assert result == ([[wanted]], [wanted], [wanted], wanted)


def test_chats_without_marks_give_the_columns_of_a_plain_call(tokenizer):
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token or "<turn>"
    texts = ["<turn>The river rises in the hills \u2603<stop>", "<turn>a", ""]
    options = {"add_special_tokens": True, "padding": True, "truncation": True, "max_length": 9}
    for text in (texts, texts[0], texts[::-1]):
        assert sanitized(tokenizer, text, **options) == tokenizer(text, **options)
    assert tokenizer(texts, sanitize_control_tokens=False) == tokenizer(texts)


def test_what_cannot_be_sanitized_is_an_error(make):
    tokenizer = make("gpt2")
    for tokenize, masks in ((False, False), (True, True)):
        with pytest.raises(InputError, match="needs tokenize=True"):
            tokenizer._mark_chat_inputs(TEMPLATE, [], None, None, {}, tokenize, masks)
    for option in ({"text_pair": "b"}, {"return_offsets_mapping": True}):
        with pytest.raises(InputError, match="cannot be combined"):
            sanitized(tokenizer, "a", **option)


def test_backend_names_the_kind_and_gives_way_to_a_subclass(any_tokenizer, tmp_path):
    class Ported(BertTokenizer):
        def _tokenize(self, text):
            return text.split()

    assert any_tokenizer.backend == "tokenizers"
    ported = Ported.from_pretrained(small.KINDS["bert"](tmp_path))
    assert ported.backend == "python"
    ported.backend = "espeak"
    assert ported.backend == "espeak"
