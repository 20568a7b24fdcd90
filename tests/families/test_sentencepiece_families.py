"""What the records cannot show: state that lasts, offsets, and wrong input."""

import json
from pathlib import Path

import pytest
import sentencepiece
import small
from records import PASSAGE, QUESTION, TEXTS, cases_in, compare

from autotok import AutoTokenizer, XLMRobertaTokenizer
from autotok.errors import AutotokWarning, ConfigError, FormatError, InputError, TokenizerNotFoundError
from autotok.plugin import SentencePieceRecipe

MODULES = ("albert", "sentencepiece", "multilingual", "marian")
FOLDER = Path(__file__).parent.parent / "records/cases"
CASES = {case.name: case for module in MODULES for case in cases_in(FOLDER / f"{module}.py")}
every_case = pytest.mark.parametrize("name", CASES)


@pytest.fixture
def folder(tmp_path):
    return lambda name: CASES[name].write_folder(tmp_path / name)


@every_case
def test_copies_agree_with_the_record(name, folder, load, copies):
    tok = load(folder(name))
    for copy in copies(tok):
        assert type(copy) is type(tok)
        assert compare(CASES[name], copy) == {}


@every_case
def test_engines_agree(name, folder):
    slow, fast = (AutoTokenizer.from_pretrained(folder(name), use_fast=on) for on in (False, True))
    assert slow(TEXTS)["input_ids"] == fast(TEXTS)["input_ids"]


@every_case
def test_offsets_cover_the_text(name, folder, load):
    encoding = load(folder(name))(PASSAGE, return_offsets_mapping=True)
    assert len(encoding["offset_mapping"]) == len(encoding["input_ids"])
    covered = {at for start, end in encoding["offset_mapping"] for at in range(start, end)}
    dropped = " ,." if name == "siglip" else " "
    assert covered >= {at for at, letter in enumerate(PASSAGE) if letter not in dropped}


def test_albert_parts_a_comma_from_a_digit_and_rembert_does_not(folder, load):
    assert load(folder("albert")).tokenize("19,") == ["▁1", "9", ","]
    assert load(folder("rembert")).tokenize("19,") == ["▁19,"]


def test_clean_up_settings_can_be_assigned(folder, load, copies):
    tok = load(folder("albert"))
    assert tok.decode(tok.encode("Café"), skip_special_tokens=True) == "cafe"
    tok.keep_accents, tok.do_lower_case = True, False
    for each in (tok, *copies(tok)):
        assert each.decode(each.encode("Café"), skip_special_tokens=True) == "Café"


def test_a_config_does_not_lowercase_for_a_cased_tokenizer_json(folder, load, tmp_path):
    load(folder("rembert")).save_pretrained(tmp_path / "saved")
    (tmp_path / "saved/sentencepiece.model").unlink()
    small.config(tmp_path / "saved", "RemBertTokenizer", do_lower_case=True)
    assert load(tmp_path / "saved").tokenize("The") == ["▁T", "he"]
    assert load(tmp_path / "saved", do_lower_case=True).tokenize("The") == ["▁the"]


def test_sampling_is_not_ignored_in_silence(folder, load):
    with pytest.raises(InputError, match="sampling"):
        load(folder("t5"), sp_model_kwargs={"enable_sampling": True})
    with pytest.warns(AutotokWarning, match="sampling"):
        load(small.config(folder("t5"), "T5Tokenizer", sp_model_kwargs={"enable_sampling": True}))


def test_sp_model_keeps_the_ids_of_the_file(folder, load):
    tok = load(folder("xlm-roberta"))
    assert [piece + 1 for piece in tok.sp_model.encode(PASSAGE)] == tok.encode(PASSAGE, add_special_tokens=False)


@pytest.mark.parametrize("offset", [-1, "103", 10**9])
def test_a_wrong_offset_is_named(offset, folder, load):
    with pytest.raises(ConfigError, match="offset"):
        load(folder("pegasus"), offset=offset)


@pytest.mark.parametrize(
    ("name", "source", "target", "around_source", "around_target"),
    [
        ("mbart", "ro_RO", "ja_XX", ["</s>", "ro_RO"], ["</s>", "ja_XX"]),
        ("mbart50", "uk_UA", "ja_XX", ["uk_UA", "</s>"], ["ja_XX", "</s>"]),
        ("plbart", "java", "python", ["</s>", "__java__"], ["</s>", "__python__"]),
        ("m2m100", "zu", "fr", ["__zu__", "</s>"], ["__fr__", "</s>"]),
        ("speech-to-text-mustc", None, "ru", ["<lang:ru>", "</s>"], ["<lang:ru>", "</s>"]),
    ],
)
def test_languages_last(name, source, target, around_source, around_target, folder, load, copies):
    tok = load(folder(name))
    tok(QUESTION)
    tok.set_src_lang_special_tokens(source)
    tok.tgt_lang = target
    for each in (tok, load(folder(name), src_lang=source, tgt_lang=target), *copies(tok)):
        encoding = each("", text_target="")
        assert each.convert_ids_to_tokens(encoding["input_ids"]) == around_source
        assert each.convert_ids_to_tokens(encoding["labels"]) == around_target


@pytest.mark.parametrize("name", ["mbart", "plbart", "m2m100", "speech-to-text-mustc"])
@pytest.mark.parametrize("code", ["klingon", "</s>", 5])
def test_an_unknown_language_is_refused_with_the_known_ones(name, code, folder, load):
    tok = load(folder(name))
    before, message = tok.tgt_lang, f"not a language.*{next(iter(tok.lang_code_to_token))}"
    with pytest.raises(InputError, match=message):
        tok.tgt_lang = code
    assert tok.tgt_lang == before
    with pytest.raises(InputError, match=message):
        load(folder(name), tgt_lang=code)


def test_an_unknown_source_language_or_set_fails_at_loading(folder, load):
    with pytest.raises(InputError, match="'de' is not a language"):
        load(folder("mbart"), src_lang="de")
    with pytest.raises(ConfigError, match="'m2m100' or 'wmt21'"):
        load(folder("m2m100"), language_codes="wmt22")


def test_a_target_needs_its_language(folder, load):
    with pytest.raises(InputError, match="tgt_lang"):
        load(folder("mbart"))(text_target=PASSAGE)


def test_a_language_can_be_added(folder, load, copies):
    tok = load(folder("mbart50"))
    new_id = len(tok)
    tok.add_special_tokens({"additional_special_tokens": ["cy_GB"]}, replace_additional_special_tokens=False)
    tok.src_lang = "cy_GB"
    assert [each.encode("")[0] for each in (tok, *copies(tok))] == [new_id] * 3


def test_a_saved_folder_names_the_class_that_knows_the_languages(folder, load, tmp_path):
    load(folder("mbart-languages")).save_pretrained(tmp_path / "saved")
    config = json.loads((tmp_path / "saved/tokenizer_config.json").read_bytes())
    assert (config["tokenizer_class"], config["tgt_lang"]) == ("MBartTokenizer", "fr_XX")


def test_m2m100_languages_follow_the_vocabulary_whatever_else_is_added(folder, load):
    tok = load(folder("m2m100"), additional_special_tokens=["<new>"])
    assert tok.get_lang_id("af") == tok.vocab_size
    assert tok.convert_tokens_to_ids("<new>") == tok.vocab_size + 100


def test_marian_tag_has_its_offsets(folder, load):
    encoding = load(folder("marian"))(">>fr<< the", return_offsets_mapping=True)
    assert encoding["offset_mapping"][0] == (0, 6)
    assert encoding.word_ids() == [0, 1, None]


def test_marian_decodes_either_side(folder, load):
    tok = load(folder("marian-separate"))
    encoding = tok([QUESTION], text_target=[PASSAGE])
    assert tok.batch_decode(encoding["input_ids"], True, use_source_tokenizer=True) == [QUESTION]
    assert tok.batch_decode(encoding["labels"], True) == [PASSAGE]
    assert (tok.get_src_vocab()["<pad>"], tok.get_tgt_vocab()["<pad>"]) == (len(tok) - 1, 2)


@pytest.mark.parametrize("file", ["target_vocab.json", "target.spm", "vocab.json"])
def test_marian_names_a_missing_file(file, folder, load):
    path = folder("marian-separate")
    (path / file).unlink()
    with pytest.raises(TokenizerNotFoundError, match=file):
        load(path)


def test_a_listed_vocabulary_needs_an_unknown_token(folder, load):
    path = folder("m2m100")
    small.write(path, "vocab.json", {"a": 0})
    with pytest.raises(FormatError, match="no unknown token"):
        load(path)


def test_bartpho_reads_its_list_as_people_save_it(folder, load):
    path = folder("bartpho")
    small.write(path, "dict.txt", b"\xef\xbb\xbf" + (path / "dict.txt").read_bytes().strip().replace(b"\n", b"\r\n"))
    assert compare(CASES["bartpho"], load(path)) == {}


def test_sp_model_is_the_file_in_the_role_that_the_recipe_names(folder):
    file = folder("xlm-roberta") / "sentencepiece.bpe.model"

    class Own(XLMRobertaTokenizer):
        family = XLMRobertaTokenizer.family.but(recipe=SentencePieceRecipe(role="pieces"), files={"pieces": file.name})

    reference = sentencepiece.SentencePieceProcessor(model_file=str(file))
    assert Own.from_pretrained(file.parent).sp_model.encode(PASSAGE) == reference.encode(PASSAGE)
