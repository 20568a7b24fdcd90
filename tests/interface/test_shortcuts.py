"""A call gives the same with its shortcuts as when the Python aligner reads every text to its end."""

import pickle
import random

import pytest
from oracle import random_texts
from random_pipelines import EXTRA, ROUNDS
from records import built_in_cases

from autotok import AddedToken, AutoTokenizer
from autotok.calls.encoding import ONE_ROW_KEYWORDS
from autotok.engine.builtin import BuiltinEngine
from autotok.engine.shortcuts import long_texts
from autotok.errors import InputError
from autotok.offsets import alignments
from autotok.porting.engines import PreparedEngine
from autotok.tokenizer.base import PreTrainedTokenizerBase

SENTENCE = "The river rises in the northern hills, and reaches the sea. "
FAMILIES = [case for case in built_in_cases() if case.name not in ("rag", "speech-to-text-2-decode-only")]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(long_texts, "_WORTH_A_FIRST_CUT", 0)
    monkeypatch.setattr(alignments, "_FEWEST_FOR_WORDS", 40)
    monkeypatch.setattr(alignments, "_FEWEST_FOR_OFFSETS", 150)
    monkeypatch.setattr(alignments, "_FEWEST_TO_BUILD", 170)
    monkeypatch.setattr(alignments, "_BLOCK_CHARACTERS", 700)


def outcome(tok, inputs, options):
    try:
        batch = tok(*inputs, **options)
    except InputError as error:
        return str(error)
    return dict(batch), pickle.loads(pickle.dumps(batch.encodings))


def without_shortcuts(tok, inputs, options):
    """An engine with a hook gets none."""
    plan_call = PreTrainedTokenizerBase._plan_call

    def with_hook(*given):
        engine, layout = plan_call(*given)
        if not isinstance(engine, PreparedEngine):  # a class's own hook has to stay
            engine = PreparedEngine(BuiltinEngine(engine.pipeline), str)
        return engine, layout

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PreTrainedTokenizerBase, "_plan_call", with_hook)
        return outcome(tok, inputs, options)


def random_call(rng, extra):
    def text():
        return "".join(random_texts(rng.choice([0, 1, 5, 40, 40]), rng.random(), extra))

    words, overflow = rng.random() < 0.2, rng.random() < 0.2
    inputs = [
        [text().split(" ") if words else text() for _ in range(2)] for _ in range(1 if overflow else rng.randint(1, 2))
    ]
    if overflow and rng.random() < 0.7:
        inputs.insert(0, [["Why"], []] if words else ["Why", ""])
    return inputs, {
        "is_split_into_words": words,
        "return_overflowing_tokens": overflow,
        "return_offsets_mapping": rng.random() < 0.6,
        "truncation": rng.choice([False, True, True, True, "only_first", "only_second"]),
        "truncation_side": rng.choice(["left", "right"]),
        "max_length": rng.randrange(2, 40),
        "stride": rng.choice([0, 0, 3]),
        "padding": rng.choice([False, True]),
        "padding_side": rng.choice(["left", "right"]),
        "split_special_tokens": rng.random() < 0.1,
    }


def test_random_calls(any_tokenizer):
    tok = any_tokenizer
    tok.add_special_tokens({"pad_token": "<padding>"})
    tok.add_tokens(["the river", AddedToken("<x>", lstrip=True, rstrip=True, normalized=False)])
    for seed in range(ROUNDS // 3):
        rng = random.Random(f"{seed} {type(tok).__name__}")
        call = random_call(rng, [*EXTRA, *tok.all_special_tokens[:3]])
        assert outcome(tok, *call) == without_shortcuts(tok, *call), seed


def random_call_on_one_text(rng, extra):
    text = "".join(random_texts(rng.choice([0, 1, 5]), rng.random(), extra))
    switches = sorted(ONE_ROW_KEYWORDS - {"return_tensors"})
    return [text], {name: rng.random() < 0.6 for name in rng.sample(switches, rng.randint(0, len(switches)))}


def test_random_calls_on_one_text(any_tokenizer):
    tok = any_tokenizer
    tok.add_tokens(["the river", AddedToken("<x>", lstrip=True, rstrip=True, normalized=False)])
    for seed in range(ROUNDS):
        call = random_call_on_one_text(random.Random(seed), [*EXTRA, *tok.all_special_tokens[:3]])
        got, expected = outcome(tok, *call), without_shortcuts(tok, *call)
        assert got == expected, seed
        assert list(got[0]) == list(expected[0]), seed  # the order of the columns


@pytest.mark.parametrize("text", ["", SENTENCE])
def test_the_tensors_of_one_text_are_those_of_a_batch_of_one(any_tokenizer, text):
    options = {"return_tensors": "np", "return_offsets_mapping": True}
    one, batch = any_tokenizer(text, **options), any_tokenizer([text], **options)
    assert list(one) == list(batch)
    for name, column in batch.items():
        assert (one[name].dtype, one[name].tolist()) == (column.dtype, column.tolist())


def test_texts_with_next_to_no_tokens(any_tokenizer):
    tok = any_tokenizer
    for texts in ([" " * 50], ["\0" * 50, ""], ["\u0301" * 50], [tok.all_special_tokens[0] * 20], ["", "\ud800" * 50]):
        for offsets in (False, True):
            call = [texts], {"return_offsets_mapping": offsets}
            assert outcome(tok, *call) == without_shortcuts(tok, *call), ascii(texts)


@pytest.mark.filterwarnings("ignore::autotok.AutotokWarning")
@pytest.mark.parametrize("case", FAMILIES, ids=lambda case: case.name)
def test_every_family(case, tmp_path):
    tok = AutoTokenizer.from_pretrained(case.write_folder(tmp_path))
    for seed in range(ROUNDS // 25):
        inputs, options = random_call(random.Random(f"{seed} {case.name}"), [*EXTRA, *tok.all_special_tokens[:3]])
        one_text = random_call_on_one_text(random.Random(f"{seed} {case.name}"), EXTRA)
        for call in ((inputs, options | {"padding": False}), one_text):
            assert outcome(tok, *call) == without_shortcuts(tok, *call), seed


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("counts", [(20, 21), (21, 20), (20, 20)])
def test_the_longer_of_two_long_texts_gets_the_odd_token(make, side, counts):
    tok = make("bert")
    texts = ["river " * 10 * counts[0], "a " * 10 * counts[1]]  # the one with more characters may have fewer tokens
    options = {"max_length": 14, "truncation": True, "truncation_side": side}
    assert tok(*texts, **options).sequence_ids().count(0) == (6 if counts[0] > counts[1] else 5)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("kind", ["bert", "gpt2", "llama"])
def test_truncation_encodes_little_more_than_it_keeps(make, monkeypatch, kind, side):
    tok, seen = make(kind), []
    engine = type(tok._compiled.engine())
    rows = engine.rows
    monkeypatch.setattr(engine, "rows", lambda self, texts: seen.extend(texts) or rows(self, texts))
    monkeypatch.delattr(BuiltinEngine, "align")
    batch = tok(SENTENCE * 5000, truncation=True, max_length=64, truncation_side=side, return_offsets_mapping=True)
    assert len(batch["offset_mapping"]) == 64
    assert 0 < sum(map(len, seen)) < 2000


def test_a_call_that_saves_little_gets_an_early_cut_only_after_warm_up(make, monkeypatch):
    tok, seen, text = make("bert"), [], SENTENCE * 50
    engine = type(tok._compiled.engine())
    rows = engine.rows
    monkeypatch.setattr(long_texts, "_WORTH_A_FIRST_CUT", 2 * len(text))
    monkeypatch.setattr(engine, "rows", lambda self, texts: seen.extend(texts) or rows(self, texts))
    *_, before = (tok.encode(text, truncation=True, max_length=8) for _ in range(3))
    assert seen == [text] * 3
    tok.warm_up()
    assert tok.encode(text, truncation=True, max_length=8) == before
    assert len(seen[-1]) < 100


@pytest.mark.filterwarnings("ignore::autotok.AutotokWarning")
@pytest.mark.parametrize("case", FAMILIES, ids=lambda case: case.name)
def test_warm_up_changes_no_result(case, tmp_path):
    folder = case.write_folder(tmp_path)
    cold, warm = AutoTokenizer.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    warm.warm_up()
    call = [[SENTENCE, ""]], {"return_offsets_mapping": True}
    assert outcome(warm, *call) == outcome(cold, *call)


@pytest.mark.parametrize("kind", ["bert", "gpt2", "llama", "xlmr"])
def test_the_usual_tokenizers_need_no_aligner(make, monkeypatch, kind):
    tok = make(kind)
    expected = without_shortcuts(tok, [SENTENCE * 3], {})
    monkeypatch.delattr(BuiltinEngine, "align")
    assert outcome(tok, [SENTENCE * 3], {}) == expected


def test_a_very_long_text_in_parts_has_the_ids_of_the_whole(any_tokenizer, monkeypatch):
    texts = ["short", "".join(random_texts(300, 1, EXTRA)), ""]
    whole = any_tokenizer(texts)
    monkeypatch.setattr(long_texts, "_IN_PARTS_FROM", 100)
    monkeypatch.setattr(long_texts, "_PART_CHARACTERS", 20)
    assert any_tokenizer(texts) == whole


def test_look_ups_equal_a_search_through_the_row(any_tokenizer):
    first, second = ("".join(random_texts(12, seed)) for seed in (1, 2))
    for row in any_tokenizer([first], [second], max_length=90, return_overflowing_tokens=True).encodings[:3]:
        for sequence in (0, 1, 2):
            tokens = [at for at, found in enumerate(row.sequence_ids) if found == sequence]
            for index in range(-1, max(len(first), len(second)) + 1):
                holders = [at for at in tokens if row.offsets[at][0] <= index < row.offsets[at][1]]
                assert row.char_to_token(index, sequence) == (holders[0] if holders else None)
                parts = [at for at in tokens if row.word_ids[at] == index]
                assert row.word_to_tokens(index, sequence) == ((parts[0], parts[-1] + 1) if parts else None)


def test_changing_the_result_changes_no_later_look_up(any_tokenizer):
    expected = any_tokenizer(SENTENCE * 3)[0]
    batch = any_tokenizer(SENTENCE * 3, return_offsets_mapping=True)
    batch["input_ids"].clear()
    batch["offset_mapping"].clear()
    assert batch[0] == expected
