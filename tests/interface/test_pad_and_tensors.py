import copy
import sys

import numpy as np
import pytest

from autotok import BatchEncoding
from autotok.errors import InputError, MissingDependencyError


def test_every_per_token_column_is_padded(letters):
    rows = [
        {"input_ids": [5], "labels": [7], "weights": [0.5], "offset_mapping": [(0, 1)], "label": 1, "name": "x"},
        {
            "input_ids": [5, 6],
            "labels": [8, 9],
            "weights": [1.0, 1.0],
            "offset_mapping": [(0, 1), (2, 3)],
            "label": 0,
            "name": "y",
        },
    ]
    before = copy.deepcopy(rows)
    assert letters.pad(rows, padding_side="left") == {
        "input_ids": [[0, 5], [5, 6]],
        "labels": [[-100, 7], [8, 9]],
        "weights": [[0.0, 0.5], [1.0, 1.0]],
        "offset_mapping": [[(0, 0), (0, 1)], [(0, 1), (2, 3)]],
        "label": [1, 0],
        "name": ["x", "y"],
        "attention_mask": [[0, 1], [1, 1]],
    }
    assert rows == before


def test_padding_later_equals_padding_at_once(any_tokenizer, texts):
    any_tokenizer.pad_token = any_tokenizer.pad_token or any_tokenizer.eos_token
    asked = {"return_special_tokens_mask": True, "return_offsets_mapping": True, "return_position_ids": True}
    for side in ("left", "right"):
        shape = {"padding": True, "padding_side": side, "pad_to_multiple_of": 8}
        at_once = any_tokenizer(texts, **asked, **shape)
        assert any_tokenizer.pad([any_tokenizer(text, **asked) for text in texts], **shape) == at_once
        assert any_tokenizer.pad(any_tokenizer(texts, **asked), **shape) == at_once


def test_one_row_an_empty_row_and_no_row(letters):
    assert letters.pad({"input_ids": [5]}, "max_length", 3) == {"input_ids": [5, 0, 0], "attention_mask": [1, 0, 0]}
    assert letters.pad({"input_ids": [[], [5]]}).input_ids == [[0], [5]]
    assert letters.pad([]).input_ids == []


def test_labels_of_another_length_are_left(letters):
    assert letters.pad({"input_ids": [[5], [5, 6]], "labels": [[1, 2, 3], [4]]}).labels == [[1, 2, 3], [4]]


@pytest.mark.parametrize(
    ("side", "mask", "indices"),
    [("right", [[1, 0, 0], [1, 1, 0], [0, 0, 0]], [2, 2, 0]), ("left", [[0, 0, 0], [0, 1, 0], [0, 1, 1]], [0, 3, 3])],
)
def test_masks_of_paddlenlp(letters, side, mask, indices):
    row = {"input_ids": [5, 6], "attention_mask": np.tril(np.ones((1, 2, 2), int))}
    padded = letters.pad(row | {"attn_mask_startend_row_indices": [2, 2]}, "max_length", 3, padding_side=side)
    assert padded.attention_mask == [mask]
    assert padded.attn_mask_startend_row_indices.tolist() == [indices]
    assert padded.attn_mask_startend_row_indices.dtype == np.int32


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ids": [[5]]}, "needs the column input_ids"),
        ({"input_ids": [[5], [6]], "label": [1]}, "one entry for each"),
        ({"input_ids": [[5], [6]], "label": 1}, "must be a sequence"),
        ({"input_ids": [[5], None]}, "sequence of ids"),
        ({"input_ids": [[5], [5, 6]], "attention_mask": [[1], [1]]}, "not as long"),
        ([{"input_ids": [5]}, {"label": 1}], "same keys"),
        ([[5], [6]], "list of dicts"),
    ],
)
def test_what_cannot_be_padded(letters, given, message):
    with pytest.raises(InputError, match=message):
        letters.pad(given)


@pytest.mark.parametrize(
    ("kind", "package"), [("np", "numpy"), ("pt", "torch"), ("pd", "paddle"), ("jax", "jax"), ("tf", "tensorflow")]
)
def test_tensors(letters, kind, package):
    pytest.importorskip(package)
    encoding = letters(["a", "b c"], padding=True, return_tensors=kind, return_offsets_mapping=True)
    ids, expected = encoding.input_ids, [[2, 5, 3, 0], [2, 6, 7, 3]]
    assert type(ids).__module__.startswith(package)
    assert "int" in str(ids.dtype)
    assert np.asarray(ids).tolist() == np.asarray(encoding.to("cpu").input_ids).tolist() == expected
    assert tuple(encoding.offset_mapping.shape) == (2, 4, 2)
    assert tuple(letters.encode("a", return_tensors=kind).shape) == (1, 3)

    assert (
        letters.decode(ids, True) == letters.batch_decode(ids, True) == letters.decode(list(ids), True) == ["a", "b c"]
    )
    assert letters.decode(ids[1], True) == "b c"
    assert letters.decode(ids[0][1]) == letters.stream().step(ids[0][1]) == "a"
    assert letters.convert_ids_to_tokens(ids[1][1:3]) == ["b", "c"]

    padded = letters.pad([{"input_ids": ids[0][:3], "label": 0.5}, {"input_ids": ids[1], "label": 1.5}])
    assert type(padded.input_ids) is type(padded.label) is type(ids)
    assert (np.asarray(padded.input_ids).tolist(), np.asarray(padded.label).tolist()) == (expected, [0.5, 1.5])

    converted = BatchEncoding({"input_ids": np.array(expected)}).convert_to_tensors(kind)
    assert type(converted.input_ids) is type(ids)


def test_rows_of_different_lengths(letters):
    rows = letters(["a", "b c"], return_tensors="np").input_ids
    assert [row.tolist() for row in rows] == [[2, 5, 3], [2, 6, 7, 3]]
    assert letters.pad({"input_ids": rows}).input_ids.shape == (2, 4)
    with pytest.raises(InputError, match="padding=True"):
        letters(["a", "b c"], return_tensors="pt")


def test_choices_make_a_third_axis():
    assert BatchEncoding({"input_ids": [[[1, 2, 3]] * 2]}, tensor_type="np").input_ids.shape == (1, 2, 3)


def test_a_missing_framework_is_named(letters, monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle", None)
    with pytest.raises(MissingDependencyError, match="paddlepaddle"):
        letters("a", return_tensors="paddle")


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", ["labels", "embedding"])
@pytest.mark.parametrize("vector", [[0, 1, 0, 0, 1], [0.0, 1.0, 0.0, 0.0, 1.0]])
def test_a_vector_is_not_padded_on_a_coincidence_of_length(letters, name, vector, count):
    padded = letters.pad([{"input_ids": [5, 6, 7, 8, 9], name: vector}] * count, pad_to_multiple_of=8)
    assert (len(padded["input_ids"][0]), padded[name]) == (8, [vector] * count)


@pytest.mark.parametrize("labels", [[5, 6, 7], [6, 7, 2], [-100, 1, 0]])
def test_labels_of_tokens_are_padded_in_a_batch_of_one(letters, labels):
    padded = letters.pad([{"input_ids": [5, 6, 7], "labels": labels, "loss_mask": [0, 1, 1]}], pad_to_multiple_of=4)
    assert (padded["labels"], padded["loss_mask"]) == ([[*labels, -100]], [[0, 1, 1, 0]])


def test_a_declared_column_is_padded_in_a_batch_of_one(letters):
    tok = copy.copy(letters)
    tok.column_padding = {"labels": -100}
    assert tok.pad({"input_ids": [5, 6, 7], "labels": [0, 1, 0]}, pad_to_multiple_of=4)["labels"] == [0, 1, 0, -100]
