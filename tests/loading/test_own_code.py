"""Folders that ship their own code. The expected ids are tiktoken's and sentencepiece's, framed as that code does."""

import json
import pickle

import pytest
import sentencepiece
import small
import tiktoken
from sentencepiece import sentencepiece_model_pb2

from autotok import AutoTokenizer, validate
from autotok.errors import UnknownTokenizerError

pytestmark = pytest.mark.filterwarnings("error::autotok.AutotokWarning")

TEXTS = ["The river rises, it's 12345 km.", " HillsOf今天天气Good  a/\nb\t😀", "cafe\u0301 x\n\n  y", ""]
RANKS = small.rank_table()
END = len(RANKS)
ENDINGS, LEAD, REST = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
UPPER, LOWER = (rf"[{letters}\p{{Lm}}\p{{Lo}}\p{{M}}&&[^\p{{Han}}]]" for letters in (r"\p{Lu}\p{Lt}", r"\p{Ll}"))
WORDS = f"{LEAD}{UPPER}*{LOWER}+{ENDINGS}?|{LEAD}{UPPER}+{LOWER}*{ENDINGS}?"
KIMI = rf"[\p{{Han}}]+|{WORDS}|\p{{N}}{{1,3}}|{REST}|\s+(?!\S)|\s+"
GLM4 = rf"{ENDINGS}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{REST}|\s+(?!\S)|\s+"


def with_code(folder, module, name, **settings):
    small.write(folder, f"{module}.py", "raise SystemExit('the code was run')")
    return small.config(folder, name, auto_map={"AutoTokenizer": [f"{module}.{name}", None]}, **settings)


def listed(**names):
    return {key[1:]: {"content": name, "special": True, "normalized": False} for key, name in names.items()}


def by_tiktoken(pattern, text, ranks=RANKS):
    return tiktoken.Encoding("small", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}).encode(text)


def pieces(folder, name="tokenizer.model", kind="bpe", whole=(), renamed=None):
    """A SentencePiece file with further user-defined pieces, or with another name for its last one."""
    proto = sentencepiece_model_pb2.ModelProto.FromString((small.DATA / f"{kind}.model").read_bytes())
    proto.pieces[-1].piece = renamed or proto.pieces[-1].piece
    for piece in whole:
        proto.pieces.add(piece=piece, type=4)
    small.write(folder, name, proto.SerializeToString())
    return sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())


@pytest.fixture
def twins(load, tmp_path_factory):
    """The tokenizer of a folder, its pickle, its saved folder, and that folder's tokenizer.json."""

    def twins(folder):
        tok, saved = load(folder), tmp_path_factory.mktemp("saved")
        tok.save_pretrained(saved)
        assert (
            json.loads((saved / "tokenizer_config.json").read_bytes())["tokenizer_class"] == "PreTrainedTokenizerFast"
        )
        found = [tok, pickle.loads(pickle.dumps(tok)), load(saved)]
        for file in (*saved.glob("*.model"), *saved.glob("*.tiktoken")):
            file.unlink()
        return [*found, load(saved)]

    return twins


def kimi(folder, ranks=RANKS):
    end = len(ranks)
    names = {end: "[BOS]", end + 1: "[EOS]", end + 2: "<|im_end|>", end + 11: "<|tool|>", end + 255: "[PAD]"}
    decoder = listed(**{f"_{token_id}": name for token_id, name in names.items()})
    small.ranks(folder, "tiktoken.model", ranks)
    return with_code(folder, "tokenization_kimi", "TikTokenTokenizer", added_tokens_decoder=decoder, pad_token="[PAD]")


def test_kimi_has_its_pattern_and_names_for_the_gaps(twins, tmp_path):
    # Tokens across the borders that only Kimi's pattern draws.
    ranks = RANKS | {word.encode(): END + at for at, word in enumerate(["HillsOf", "今天天气Good", "今天天气", "/\n"])}
    end = len(ranks)
    for tok in twins(kimi(tmp_path, ranks)):
        assert tok(TEXTS)["input_ids"] == [by_tiktoken(KIMI, text, ranks) for text in TEXTS]
        assert tok.encode(f"<|tool|><|reserved_token_{end + 3}|>[BOS]") == [end + 11, end + 3, end]
        assert (len(tok), tok.eos_token_id, tok.pad_token_id) == (end + 256, end + 1, end + 255)
        assert tok.decode(tok.encode(TEXTS[1])) == TEXTS[1]


@pytest.mark.parametrize(
    ("config", "model", "is_kimi"),
    [
        ({"tokenizer_class": "TikTokenTokenizer"}, {"model_type": "kimi_k2"}, True),
        ({"tokenizer_class": "TikTokenTokenizer"}, {"model_type": "kimi_linear"}, True),
        ({"auto_map": ["a/b--tokenization_moonshot.TikTokenTokenizer", None]}, {"model_type": "deepseek_v3"}, True),
        ({}, {"model_type": "kimi_k25"}, True),
        ({"tokenizer_class": "TikTokenTokenizer"}, {}, False),
        ({"tokenizer_class": "TikTokenTokenizer", "auto_map": {"AutoTokenizer": "mine.TikTokenTokenizer"}}, {}, False),
        ({"tokenizer_class": "OtherTokenizer"}, {"model_type": "kimi_k2"}, False),
    ],
)
def test_a_vague_name_alone_is_not_enough(tmp_path, config, model, is_kimi):
    small.write(small.ranks(tmp_path, "tiktoken.model"), "tokenizer_config.json", config)
    small.write(tmp_path, "config.json", model)
    if is_kimi:
        assert AutoTokenizer.from_pretrained(tmp_path).encode(TEXTS[0]) == by_tiktoken(KIMI, TEXTS[0])
    else:
        with pytest.raises(UnknownTokenizerError, match=config["tokenizer_class"]):
            AutoTokenizer.from_pretrained(tmp_path)


def test_saving_beside_the_code_keeps_the_keys_that_point_to_it(tmp_path):
    AutoTokenizer.from_pretrained(kimi(tmp_path)).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert config["tokenizer_class"] == "TikTokenTokenizer"
    assert config["auto_map"] == {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]}
    assert type(AutoTokenizer.from_pretrained(tmp_path)).__name__ == "KimiTokenizer"
    assert [finding.code for finding in validate(tmp_path) if finding.code < "AT3"] == []


@pytest.mark.parametrize("name", ["ChatGLM4Tokenizer", "ChatGLMTokenizer"])
def test_glm_4(twins, tmp_path, name):
    for tok in twins(with_code(small.ranks(tmp_path), "tokenization_chatglm", name)):
        assert tok(TEXTS)["input_ids"] == [[END + 2, END + 4, *by_tiktoken(GLM4, text)] for text in TEXTS]
        assert tok.encode("<|user|><|end_of_video|>", add_special_tokens=False) == [END + 7, END + 13]
        assert dict(tok("", padding="max_length", max_length=3)) == {
            "input_ids": [END, END + 2, END + 4],
            "attention_mask": [0, 1, 1],
            "position_ids": [0, 0, 1],
        }


@pytest.mark.parametrize("renamed", [None, "eop"])
def test_chatglm_2_and_3(twins, tmp_path, renamed):
    model = pieces(tmp_path, renamed=renamed)
    size, texts = len(model), [*TEXTS, "philosophy <|user|>"]
    for tok in twins(with_code(tmp_path, "tokenization_chatglm", "ChatGLMTokenizer")):
        assert tok(texts)["input_ids"] == [[size + 1, size + 3, *model.encode(text)] for text in texts]
        assert tok.encode("a", "b") == [size + 1, size + 3, *model.encode("a"), *model.encode("b"), 2]
        assert tok.convert_tokens_to_ids(["eop", "<|observation|>"]) == [size + 4, size + 8]
        assert (tok.pad_token_id, tok.eos_token_id, tok.padding_side) == (0, 2, "left")


def test_chatglm_3_finds_the_commands_that_its_config_asks_for(load, tmp_path):
    model = pieces(tmp_path)
    user = len(model) + 6
    with_code(tmp_path, "tokenization_chatglm", "ChatGLMTokenizer")
    found = [load(tmp_path, encode_special_tokens=True)]
    with_code(
        tmp_path, "tokenization_chatglm", "ChatGLMTokenizer", added_tokens_decoder={user: {"content": "<|user|>"}}
    )
    for tok in (*found, load(tmp_path)):
        assert tok.encode("<|user|>\n a", add_special_tokens=False) == [user, *model.encode("\n a")]


@pytest.mark.parametrize("images", [0, 7])
def test_the_first_chatglm(twins, tmp_path, images):
    whole = ["<pad>", "[MASK]", "[gMASK]", "<sop>", "<eop>", "<n>", "<|tab|>", "<|blank_3|>", "<|blank_80|>"]
    model = pieces(tmp_path, "ice_text.model", "unigram", whole)
    text, spelled = f"the\nriver\ta   a{' ' * 83}a", "the<n>river<|tab|>a<|blank_3|>a<|blank_80|><|blank_3|>a"
    expected = [*model.encode(spelled), model["[gMASK]"], model["<sop>"]]
    for tok in twins(with_code(tmp_path, "tokenization_chatglm", "ChatGLMTokenizer", num_image_tokens=images)):
        assert tok.encode(text) == [token_id + images for token_id in expected]
        assert tok.decode(tok.encode(text), skip_special_tokens=True) == text


def test_qwen_1_differs_from_the_class_of_that_name_in_paddlenlp(twins, tmp_path):
    small.ranks(tmp_path, "qwen.tiktoken")
    for tok in twins(with_code(tmp_path, "tokenization_qwen", "QWenTokenizer")):
        expected = [END + 1, *by_tiktoken(GLM4.replace("{1,3}", ""), "café 2024"), END + 3]
        assert tok.encode("<|im_start|>cafe\u0301 2024<|extra_0|>") == expected
        assert (list(tok("a")), tok.padding_side) == (["input_ids", "token_type_ids", "attention_mask"], "right")


@pytest.mark.parametrize(
    ("module", "name", "settings", "single", "pair"),
    [
        ("baichuan", "BaichuanTokenizer", {"add_bos_token": False}, "A", "A B"),
        ("baichuan", "BaiChuanTokenizer", {"add_eos_token": True}, "1 A 2", "1 A 2 1 B 2"),
        ("internlm", "InternLMTokenizer", {}, "1 A", "1 A B"),
        ("internlm2", "InternLM2Tokenizer", {"add_eos_token": True}, "1 A 2", "1 A B 2"),
        ("internlm3", "InternLM3Tokenizer", {"add_prefix_space": True}, "1 A", "1 A 1 B"),
        ("yi", "YiTokenizer", {"bos_token": "<s>", "eos_token": "</s>"}, "1 A", "1 A 1 B"),
    ],
)
def test_those_that_are_like_llama(twins, tmp_path, module, name, settings, single, pair):
    model = pieces(tmp_path)
    parts = {"A": model.encode(TEXTS[0]), "B": model.encode(TEXTS[1]), "1": [1], "2": [2]}
    for tok in twins(with_code(tmp_path, f"tokenization_{module}", name, **settings)):
        assert tok.encode(TEXTS[0]) == [token_id for word in single.split() for token_id in parts[word]]
        assert tok.encode(*TEXTS[:2]) == [token_id for word in pair.split() for token_id in parts[word]]
        assert (list(tok("a")), tok.padding_side) == (["input_ids", "attention_mask"], "right")


def test_internlm_2_puts_its_markers_on_unused_pieces(twins, tmp_path):
    model = pieces(tmp_path, whole=["[UNUSED_TOKEN_1]", "[UNUSED_TOKEN_2]"])
    marker = model["[UNUSED_TOKEN_1]"]
    decoder = listed(**{f"_{marker}": "<|im_end|>"})
    for tok in twins(with_code(tmp_path, "tokenization_internlm2", "InternLM2Tokenizer", added_tokens_decoder=decoder)):
        assert tok.encode("a<|im_end|>a") == [1, *model.encode("a"), marker, *model.encode("a")]
        assert (tok.convert_ids_to_tokens(marker), len(tok)) == ("<|im_end|>", len(model))


@pytest.mark.parametrize("declared", [False, True])
def test_chatglm_finds_its_eos_in_a_text_only_if_the_config_declares_it(twins, tmp_path, declared):
    model, settings = pieces(tmp_path), {"eos_token": "</s>"} if declared else {}
    for tok in twins(with_code(tmp_path, "tokenization_chatglm", "ChatGLMTokenizer", **settings)):
        expected = [*model.encode("one"), 2, *model.encode("two")] if declared else model.encode("one</s>two")
        assert tok(["one</s>two", "<s><unk>"], add_special_tokens=False)["input_ids"][0] == expected
        assert tok.encode("a<s>", add_special_tokens=False) == model.encode("a<s>")
        assert tok.decode([*model.encode("one"), 2], skip_special_tokens=True) == "one"


@pytest.mark.parametrize("told_by", ["code", "name"])
def test_chatglm_2_decodes_without_its_commands(twins, tmp_path, told_by):
    model = pieces(tmp_path)
    code = (
        with_code(tmp_path, "tokenization_chatglm", "ChatGLMTokenizer", name_or_path="x/chatglm2")
        / "tokenization_chatglm.py"
    )
    if told_by == "code":
        with_code(tmp_path, "tokenization_chatglm", "ChatGLMTokenizer")
        code.write_text('raise SystemExit("[gMASK]")')
    else:
        code.unlink()
    for tok in twins(tmp_path):
        assert (tok.decode(tok.encode("the river")), len(tok)) == ("the river", len(model) + 5)


def test_baichuan_2_finds_its_eos_only_as_a_word(twins, tmp_path):
    model, eos = pieces(tmp_path), {"content": "</s>", "single_word": True, "normalized": True}
    for tok in twins(with_code(tmp_path, "tokenization_baichuan", "BaichuanTokenizer", eos_token=eos)):
        assert tok.encode("one</s>two") == [1, *model.encode("one</s>two")]
        assert tok.encode("one </s>") == [1, *model.encode("one "), 2]


def test_validate_knows_what_these_classes_supply(tmp_path):
    marker = pieces(tmp_path / "internlm", whole=["[UNUSED_TOKEN_1]"])["[UNUSED_TOKEN_1]"]
    decoder = listed(**{f"_{marker}": "<|im_end|>"})
    folders = [
        with_code(tmp_path / "internlm", "tokenization_internlm2", "InternLM2Tokenizer", added_tokens_decoder=decoder),
        with_code(small.ranks(tmp_path / "glm"), "tokenization_chatglm", "ChatGLM4Tokenizer"),
        kimi(tmp_path / "kimi"),
    ]
    for folder in folders:
        assert not {"AT206", "AT301"} & {finding.code for finding in validate(folder)}
