"""SentencePiece files with the less usual options of its trainer, against sentencepiece itself."""

import functools
import io

import pytest
import sentencepiece
import small
from oracle import random_texts

from autotok.pipeline.sentencepiece import NORMAL, UNUSED, parse_proto

USER_DEFINED = ["\n", "\n\n", "<sep>", "a.b", "①"]
TEXTS = [
    *("Hello world", "the river and the hill", "a\nb", "\n", "\n\n\na \n b<sep>c <sep> d a.b axb", "①② x", " a  "),
    # Without marks, on which the character maps of sentencepiece and tokenizers differ.
    *(text for text in random_texts(200, extra=USER_DEFINED, anything=0) if text.isascii() and "\r\n" not in text),
]
VERBATIM = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}


@functools.cache
def _trained(options):
    file = io.BytesIO()
    settings = {"vocab_size": 420, "hard_vocab_limit": False, "minloglevel": 3, "num_threads": 1} | dict(options)
    sentencepiece.SentencePieceTrainer.train(
        input=str(small.DATA / "corpus.txt"),
        model_writer=file,
        **{name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()},
    )
    return file.getvalue()


def trained(**options):
    return _trained(tuple(options.items()))


@pytest.fixture
def check(load, tmp_path):
    """Holds ids and text to those of sentencepiece, also after saving. Gives the saved folder."""

    def check(data):
        reference = sentencepiece.SentencePieceProcessor(model_proto=data)
        small.write(small.config(tmp_path, "LlamaTokenizer", legacy=True), "tokenizer.model", data)
        expected = reference.encode(TEXTS)
        tok = load(tmp_path)
        tok.save_pretrained(tmp_path / "saved")
        for each in (tok, load(tmp_path / "saved")):
            assert each(TEXTS, add_special_tokens=False)["input_ids"] == expected
            for ids in expected:
                if reference.unk_id() not in ids:
                    assert each.decode(ids) == reference.decode(ids)
        return tmp_path / "saved"

    return check


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize(
    "options", [{"treat_whitespace_as_suffix": True}, {"split_by_whitespace": False}], ids=["suffix", "spanning"]
)
def test_markers_inside_pieces(check, kind, options):
    proto = parse_proto(trained(model_type=kind, **options))
    if "split_by_whitespace" in options and "▁the▁river" not in (piece.piece for piece in proto.pieces):
        proto.pieces.add(piece="▁the▁river", score=-0.5)
    check(proto.SerializeToString())


def test_a_denormalizer(check, load, tmp_path):
    rules = small.write(tmp_path, "rules.tsv", "61\t41\n74 68\t3B8\n")
    tok = load(check(trained(denormalization_rule_tsv=str(rules))))
    assert tok.decode(tok.encode("the river and", add_special_tokens=False)) == "θe river And"


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize("prefix", [True, False], ids=["prefix", "bare"])
@pytest.mark.parametrize("options", [{}, VERBATIM], ids=["mapped", "verbatim"])
def test_user_defined_pieces(check, kind, prefix, options):
    symbols = (*USER_DEFINED, *["▁▁"] * bool(options))
    saved = check(trained(model_type=kind, user_defined_symbols=symbols, add_dummy_prefix=prefix, **options))
    assert (saved / "tokenizer.json").exists()


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_unused_pieces(check, kind):
    proto = parse_proto(trained(model_type=kind))
    next(piece for piece in proto.pieces if piece.piece == "▁the").type = UNUSED
    check(proto.SerializeToString())


def test_tied_scores(check):
    proto = parse_proto(trained(model_type="bpe"))
    for piece in proto.pieces:
        piece.score = 0.0
    check(proto.SerializeToString())


def test_an_unused_piece_that_no_merge_makes_and_tied_runs_still_convert(check):
    proto = parse_proto(trained(model_type="bpe", **VERBATIM))
    proto.pieces.add(piece="<unused0>", type=UNUSED)
    for length in (2, 4, 3):
        proto.pieces.add(piece="▁" * length, score=-1e9, type=NORMAL)
    assert (check(proto.SerializeToString()) / "tokenizer.json").exists()
