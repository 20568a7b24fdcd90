import pytest

from autotok import AddedToken
from autotok.errors import InputError


def test_new_tokens_follow_the_largest_id(any_tokenizer):
    size, first = any_tokenizer.vocab_size, len(any_tokenizer)
    assert any_tokenizer.add_tokens(["zorblat", "zorblat", AddedToken("čaj", normalized=False)]) == 2
    assert any_tokenizer.add_tokens("zorblat") == 0
    assert (any_tokenizer.vocab_size, len(any_tokenizer)) == (size, first + 2)
    assert any_tokenizer.added_tokens_encoder["čaj"] == first + 1
    assert any_tokenizer.added_tokens_decoder[first].content == "zorblat"
    assert any_tokenizer.encode("čaj", add_special_tokens=False) == [first + 1]
    assert any_tokenizer.decode([first + 1], skip_special_tokens=True) == "čaj"


def test_roles_and_their_ids(letters):
    letters.pad_token_id, letters.eos_token = 4, "[SEP]"
    assert (letters.pad_token, letters.eos_token_id) == ("[MASK]", 3)
    assert letters(["a", "a b"], padding=True).input_ids[0] == [2, 5, 3, 4]
    letters.mask_token = None
    assert letters.mask_token_id is None
    assert "mask_token" not in letters.special_tokens_map
    with pytest.raises(InputError, match="No token has the id"):
        letters.pad_token_id = 999


def test_own_roles_belong_to_the_instance(letters, load):
    assert letters.add_special_tokens({"image_token": "<img>"}) == 1
    assert letters.image_token_id == len(letters) - 1
    assert letters.special_tokens_map_extended["image_token"].special
    assert "<img>" in repr(letters)
    assert not hasattr(load(letters.name_or_path), "image_token")


def test_additional_special_tokens(letters):
    letters.add_special_tokens({"additional_special_tokens": ["<x>"]})
    letters.add_special_tokens({"additional_special_tokens": ["<y>"]}, replace_additional_special_tokens=False)
    assert letters.additional_special_tokens == ["<x>", "<y>"]
    letters.add_special_tokens({"additional_special_tokens": ["<z>"]})
    assert letters.additional_special_tokens == ["<z>"]
    assert letters.decode(letters.encode("a<x><z>"), skip_special_tokens=True) == "a"


def test_an_assigned_token_gets_its_id_from_sanitize(letters):
    with pytest.warns(UserWarning, match="not in the vocabulary"):
        letters.bos_token = "<s>"
    assert letters.sanitize_special_tokens() == 1
    assert letters.bos_token_id == len(letters) - 1


def test_split_special_tokens(any_tokenizer):
    token = any_tokenizer.eos_token or any_tokenizer.sep_token
    token_id, text = any_tokenizer.convert_tokens_to_ids(token), f"one{token}two"
    assert token_id not in any_tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
    assert token_id in any_tokenizer.encode(text, add_special_tokens=False)
    any_tokenizer.split_special_tokens = True
    assert token_id not in any_tokenizer.encode(text, add_special_tokens=False)
