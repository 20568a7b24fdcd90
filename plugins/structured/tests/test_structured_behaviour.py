"""What the records cannot show: where the reference is at fault or random, published configs, and bad input."""

import importlib.util
import json
import math
from pathlib import Path

import numpy as np
import pytest
import small
from records import cases_in
from records.layouts import assert_loads_by_model_type, assert_prefix_space_follows_tokenizer_json

from autotok.errors import AutotokWarning, ConfigError, FormatError, InputError, TokenizerNotFoundError
from autotok.testing import TokenizerSuite

CASES = {case.name: case for case in cases_in(Path(__file__).with_name("cases.py"))}
TYPES = ["layoutlmv2", "layoutlmv3", "layoutxlm", "udop", "markuplm", "luke", "mluke", "tapas", "tapex"]
BOX = [1, 2, 3, 4]
TEXT, RIVER, HILLS = "The river rises in the northern hills", (4, 9), (23, 37)
TABLE = {"name": ["river", "the northern hills"], "length": ["3", "14"]}


@pytest.fixture
def named(load, tmp_path):
    return lambda name, **arguments: load(CASES[name].write_folder(tmp_path / name), **arguments)


class TestPlainText(TokenizerSuite):
    @pytest.fixture(params=TYPES)
    def tokenizer(self, request, named):
        return named(request.param)


@pytest.mark.parametrize("name", TYPES)
def test_a_saved_folder_keeps_the_class_for_other_libraries(name, named, tmp_path):
    named(name).save_pretrained(tmp_path / "saved")
    config = json.loads((tmp_path / "saved/tokenizer_config.json").read_bytes())
    assert config["tokenizer_class"] == CASES[name].tokenizer_class


@pytest.mark.parametrize("name", TYPES[:4])
def test_each_word_is_labelled_once_across_windows(name, named):
    words, labels = ["東京😀", "zqzqzqzq", "the", "\x00river"], [1, 2, 3, 4]
    options = {"truncation": True, "max_length": 4, "return_overflowing_tokens": True}
    rows = named(name)(words, boxes=[BOX] * 4, word_labels=labels, **options)["labels"]
    assert len(rows) > 2
    assert [label for row in rows for label in row if label != -100] == labels


@pytest.mark.parametrize("name", TYPES[:4])
def test_the_question_gets_no_labels(name, named):
    encoded = named(name)("where is the river", ["the"], boxes=np.array([BOX]), word_labels=np.array([7]))
    expected = [-100] * len(encoded["input_ids"])
    expected[encoded.sequence_ids().index(1)] = 7
    assert encoded["labels"] == expected


@pytest.mark.parametrize(("name", "model_type"), [("udop", "udop"), ("markuplm", "markuplm"), ("layoutlmv3", "lilt")])
def test_a_model_type_alone_finds_the_class(name, model_type, load, tmp_path):
    assert_loads_by_model_type(CASES[name], model_type, load, tmp_path)


def test_udop_takes_add_prefix_space_from_a_config_only_without_tokenizer_json(load, tmp_path):
    assert_prefix_space_follows_tokenizer_json(CASES["udop"], load, tmp_path)


def test_markuplm_refuses_what_is_no_path(named):
    with pytest.raises(InputError, match=r"div or div\[2\]"):
        named("markuplm")(["the"], xpaths=["/html/div[@id='a']"])
    with pytest.raises(InputError, match="one item for each node"):
        named("markuplm")(["the", "river"], xpaths=["/html"])
    with pytest.raises(ConfigError, match="tags_dict"):
        named("markuplm", tags_dict=None)(["the"], xpaths=["/html"])


def test_editing_a_box_of_the_result_changes_nothing_else(named):
    tok, boxes = named("layoutlmv2"), [[1, 2, 3, 4]]
    for box in tok(["the"], boxes=boxes)["bbox"]:
        box[0] = 99
    assert tok(["the"], boxes=boxes)["bbox"] == [[0] * 4, BOX, [1000] * 4]


def mentions(tok, encoded):
    ids = encoded["input_ids"]
    return [tok.decode([ids[at] for at in row if at >= 0]).strip() for row in encoded["entity_position_ids"]]


def test_entities_follow_truncation_on_the_left(named):
    tok = named("luke", truncation_side="left", max_mention_length=30)
    length = len(tok.encode(" the northern hills"))
    with pytest.warns(AutotokWarning, match="1 entities"):
        encoded = tok(TEXT, entity_spans=[RIVER, HILLS], entities=["River", "Hill"], max_length=length)
    assert (encoded["entity_ids"], mentions(tok, encoded)) == ([5], ["northern hills"])


def test_entities_of_the_second_text_alone_are_kept(named):
    tok = named("luke", max_mention_length=30)
    assert mentions(tok, tok("Where?", TEXT, entity_spans_pair=[list(RIVER)])) == ["river"]


def test_span_edges_index_the_row_after_left_padding(named):
    tok = named("luke-entity_span_classification", padding_side="left")
    encoded = tok(TEXT, entity_spans=[HILLS], padding="max_length", max_length=40, max_entity_length=1)
    (start,), (end,) = encoded["entity_start_positions"], encoded["entity_end_positions"]
    assert tok.decode(encoded["input_ids"][start : end + 1]) == " northern hills"


def test_nested_mentions_get_their_own_markers_beside_other_special_tokens(named):
    tok = named("luke-entity_pair_classification", additional_special_tokens=["<other>"])
    encoded = tok(TEXT, entity_spans=[(0, 15), RIVER])
    assert mentions(tok, encoded) == ["<ent>The<ent2> river<ent2> rises<ent>", "<ent2> river<ent2>"]


@pytest.mark.parametrize("name", ["luke", "mluke"])
def test_a_config_with_token_objects_and_repeated_markers(name, named, load, tmp_path):
    expected = named(f"{name}-entity_classification")
    first, second = ({"__type": "AddedToken", "content": text, "normalized": True} for text in ("<ent>", "<ent2>"))
    folder = tmp_path / "published"
    CASES[name].build(folder)
    settings = {"entity_token_1": first, "entity_token_2": second, "additional_special_tokens": [first, second] * 2}
    settings |= {"entity_unk_token": "[UNK]", "entity_vocab_file": "/elsewhere/entity_vocab.json"}
    small.write(folder, "tokenizer_config.json", settings | {"task": "entity_classification"})
    small.write(folder, "added_tokens.json", {"<ent>": len(expected) - 2, "<ent2>": len(expected) - 1})
    small.write(folder, "config.json", {"model_type": name})
    tok = load(folder)
    assert len(tok) == len(expected)
    assert tok(TEXT, entity_spans=[RIVER]) == expected(TEXT, entity_spans=[RIVER])


def test_collating_arrays_gives_arrays(named):
    tok = named("luke")
    rows = [tok(TEXT, entity_spans=spans) for spans in ([RIVER, HILLS], [RIVER])]
    batch = tok.pad([{name: np.array(column) for name, column in row.items()} for row in rows])
    assert batch["entity_ids"].tolist() == [[0, 0], [0, 2]]
    assert batch["entity_position_ids"].shape == (2, 2, 4)


@pytest.mark.parametrize(
    ("content", "error"), [(None, TokenizerNotFoundError), ({"[UNK]": 0}, FormatError), ({"[UNK]": "0"}, FormatError)]
)
def test_a_bad_entity_vocabulary_is_named(content, error, load, tmp_path):
    (CASES["luke"].write_folder(tmp_path) / "entity_vocab.json").unlink()
    if content:
        small.write(tmp_path, "entity_vocab.json", content)
    with pytest.raises(error, match=r"entity_vocab\.json"):
        load(tmp_path)


def test_an_unknown_task_is_refused_at_loading(named):
    with pytest.raises(ConfigError, match="task: expected one of"):
        named("luke", task="ner")


@pytest.mark.skipif(not importlib.util.find_spec("pandas"), reason="needs pandas")
@pytest.mark.parametrize("name", ["tapas", "tapex"])
def test_a_data_frame_counts_rows_by_position_and_may_hold_numbers(name, named):
    import pandas

    tok, frame = named(name), pandas.DataFrame(TABLE | {"length": [3, 14]}, index=[7, 2])
    assert tok(frame, "over 4?") == tok(TABLE, "over 4?")


@pytest.mark.parametrize(
    ("cells", "question", "expected"),  # for each row: rank, inverse rank, relation
    [
        (["2nd", "1,000", "two"], "above 2", [[1, 2, 1], [2, 1, 2], [1, 2, 1]]),
        (["-1", "5"], "between 0 and 9", [[1, 2, 4], [2, 1, 6]]),
        (["may 2001", "3 june 1999"], "in june", [[2, 1, 4], [1, 2, 1]]),
        (["1", "river", "hill"], "1", [[0, 0, 0]] * 3),
    ],
)
def test_ranks_and_relations(cells, question, expected, named):
    types = named("tapas")({"a": cells}, question)["token_type_ids"]
    assert list({row: rest for _, _, row, _, *rest in types if row}.values()) == expected


def test_answers_can_be_found_by_their_text(named):
    tok = named("tapas", update_answer_coordinates=True)
    encoded = tok(TABLE, "which", answer_text=["northern hills", "absent"])
    labelled = [id_ for id_, label in zip(encoded["input_ids"], encoded["labels"], strict=True) if label]
    assert tok.decode(labelled) == "northern hills"


def test_table_columns_line_up_without_special_tokens(named):
    tok = named("tapas")
    encoded = tok({"the": ["3"]}, "the", [(0, 0)], add_special_tokens=False)
    assert [types[:3] for types in encoded["token_type_ids"]] == [[0, 0, 0], [1, 1, 0], [1, 1, 1]]
    assert encoded["labels"] == [0, 0, 1]
    assert [value for value in encoded["numeric_values"] if not math.isnan(value)] == [3]


def test_a_sample_without_cells_has_an_empty_prediction(named):
    tok = named("tapas")
    batch = tok.pad([tok({}, "why"), tok({"a": ["b"]}, "why")], return_tensors="np")
    assert tok.convert_logits_to_predictions(batch, np.ones(batch["input_ids"].shape)) == ([[], [(0, 0)]],)


@pytest.mark.parametrize(
    ("query", "answer", "kept"),
    [("where?", None, "abc"), ("is it J?", None, "j"), ("where?", ["G"], "efghi"), ("where?", "g", "aefghi")],
)
def test_tapex_drops_the_last_unrelated_rows_first(query, answer, kept, named):
    tok = named("tapex")
    expected = tok.encode({"name": list(kept)}, query)
    options = {"truncation": "drop_rows_to_fit", "max_length": len(expected)}
    assert tok({"name": list("abcdefghij")}, query, answer, **options)["input_ids"] == expected


def test_tapex_fits_even_when_no_row_does(named):
    assert len(named("tapex").encode(TABLE, TEXT, truncation="drop_rows_to_fit", max_length=5)) == 5


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        ("layoutlmv2", lambda tok: tok(["a", "b"], boxes=[BOX]), "one item for each word"),
        ("layoutlmv2", lambda tok: tok(["a"], boxes=[[1, 2]]), "A box"),
        ("layoutlmv2", lambda tok: tok("a", boxes=[BOX]), "the words must be a list"),
        ("layoutlmv2", lambda tok: tok([["a"], ["b"]], boxes=[[BOX]]), "each sample"),
        ("layoutlmv2", lambda tok: tok(["a"], boxes=[BOX], word_labels=[1, 2]), "word_labels"),
        ("layoutlmv2", lambda tok: tok(["a"], word_labels=[1]), "Pass `boxes`"),
        ("layoutlmv2", lambda tok: tok.encode_plus(["a"], None, False, boxes=[BOX]), "Name the others"),
        ("luke", lambda tok: tok(TEXT, entity_spans=[(4, 99)]), "no stretch"),
        ("luke", lambda tok: tok(TEXT, entity_spans=[(4.0, 9)]), "whole numbers"),
        ("luke", lambda tok: tok(TEXT, entities=["River"]), "each span"),
        ("luke", lambda tok: tok(TEXT, entity_spans_pair=[RIVER]), "Pass text_pair"),
        ("luke", lambda tok: tok(TEXT, entity_spans=[RIVER], return_offsets_mapping=True), "leave out"),
        ("luke-entity_classification", lambda tok: tok(TEXT, entity_spans=[RIVER, HILLS]), "takes 1"),
        ("luke-entity_classification", lambda tok: tok(TEXT, TEXT, entity_spans=[RIVER]), "one text"),
        ("tapas", lambda tok: tok({"a": ["1"], "b": []}, "q"), "each row"),
        ("tapas", lambda tok: tok({"a": [["1"]]}, "q"), "A cell"),
        ("tapas", lambda tok: tok([TABLE], "q"), "A table is"),
        ("tapas", lambda tok: tok(TABLE, "q", [(5, 0)]), "have no tokens"),
        ("tapas", lambda tok: tok(TABLE, "q", max_length=5), "Pass truncation=True"),
        ("tapas", lambda tok: tok(TABLE, "q", truncation="only_first"), "drop_rows_to_fit"),
        ("tapas", lambda tok: tok({"a": ["b"] * 512}, "q"), "512 rows"),
        ("tapas", lambda tok: tok.convert_logits_to_predictions(tok(TABLE, "q"), [[0.0]]), "shape"),
        ("tapex", lambda tok: tok([TABLE], ["a", "b"]), "each table"),
        ("tapex", lambda tok: tok(), "nothing to encode"),
    ],
)
def test_bad_input_is_explained(name, call, message, named):
    with pytest.raises(InputError, match=message):
        call(named(name))
