"""What the records do not show of NLLB, Code Llama and the other classes with behaviour of their own."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import small
from records import PASSAGE, built_in_cases, compare
from records.lasting import assert_streams
from records.layouts import assert_loads_by_model_type, assert_prefix_space_follows_tokenizer_json

from autotok import AutoTokenizer, AutotokWarning
from autotok.errors import FormatError, InputError, MissingDependencyError

CASES = {case.name: case for case in built_in_cases()}
BY_TYPE = {
    "nllb": "nllb-moe",
    "seamless-m4t": "seamless_m4t_v2",
    "code-llama": "code_llama",
    "cohere": "cohere2",
    "codegen-prefix": "phi",
    "mvp": "mvp",
    "qwen3-5": "qwen3_5",
    "esm": "esm",
    "esmc": "esmc",
    "tipsv2": "tipsv2",
    "videoprism": "videoprism",
    "lasr": "lasr_ctc",
    "parakeet": "parakeet_ctc",
    "dprquestionencoder": "dpr",
    **{name: name for name in ("clvp", "dia", "gpt-sw3", "mgp-str", "myt5", "nougat", "siglip", "speecht5", "vits")},
}


@pytest.fixture
def folder(tmp_path):
    return lambda name: CASES[name].write_folder(small.config(tmp_path / name, None))


@pytest.mark.parametrize(("name", "model_type"), BY_TYPE.items())
def test_the_record_holds_by_model_type_and_with_either_vocabulary_file(name, model_type, load, tmp_path):
    assert_loads_by_model_type(CASES[name], model_type, load, tmp_path, name != "gpt-sw3")  # for its decode_fast


@pytest.mark.parametrize("name", ["nllb", "seamless-m4t", "code-llama", "cohere", "codegen", "dpr-reader", "parakeet"])
def test_the_class_name_survives_a_save(name, folder, load, tmp_path):
    load(folder(name)).save_pretrained(tmp_path / "saved")
    config = json.loads((tmp_path / "saved/tokenizer_config.json").read_bytes())
    assert config["tokenizer_class"] == CASES[name].tokenizer_class


def test_nllb_numbers_its_languages_as_the_published_models_without_any_file_for_them(folder, load):
    given = folder("nllb")
    (given / "added_tokens.json").unlink()
    assert compare(CASES["nllb"], load(given)) == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["nllb", "seamless-m4t", "mbart", "mbart50", "plbart", "m2m100"])
def test_languages_as_arguments_are_used_without_a_warning(name, folder, load):
    given = folder(name)
    (source, source_id), (target, target_id), *_ = load(given).lang_code_to_id.items()
    batch = load(given, src_lang=source, tgt_lang=target)("river", text_target="river")
    assert source_id in batch["input_ids"]
    assert target_id in batch["labels"]


def test_nllb_takes_a_language_that_was_added(folder, load, tmp_path):
    tok = load(folder("nllb"))
    with pytest.raises(InputError, match="fra_Latn"):
        tok.src_lang = "fr"
    size = len(tok)
    tok.add_special_tokens({"additional_special_tokens": ["new_Latn"]})
    tok.src_lang = "new_Latn"
    tok.save_pretrained(tmp_path / "saved")
    assert load(tmp_path / "saved").encode("") == [size, tok.eos_token_id]


def test_seamless_writes_the_source_language_though_its_file_has_the_target_s(folder, load, tmp_path):
    tok = load(folder("seamless-m4t"))
    tok.save_pretrained(tmp_path)
    document = json.loads((tmp_path / "tokenizer.json").read_bytes())
    document["post_processor"] = {
        "type": "BertProcessing",
        "cls": ["__fra__", tok.get_lang_id("fra")],
        "sep": ["</s>", 3],
    }
    small.write(tmp_path, "tokenizer.json", document)
    assert load(tmp_path).encode("") == [tok.get_lang_id("eng"), 3]
    with pytest.raises(InputError, match="eng, fra, deu"):
        tok("The river", src_lang="xyz")


def test_a_call_keeps_its_languages_while_another_thread_sets_others(folder, load):
    tok = load(folder("seamless-m4t"))
    english, french, german = map(tok.get_lang_id, ("eng", "fra", "deu"))

    def texts():  # read inside the call
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(tok, "", src_lang="eng", tgt_lang="eng").result()["input_ids"][0] == english
        yield ""

    encoded = tok(texts(), text_target=[""], src_lang="deu", tgt_lang="fra")
    assert (encoded["input_ids"][0][0], encoded["labels"][0][1]) == (german, french)
    assert tok._build_translation_inputs(texts(), src_lang="deu", tgt_lang="fra")["input_ids"][0][0] == german
    assert tok.src_lang == tok.tgt_lang == "__eng__"


def test_seamless_takes_add_prefix_space_from_a_config_only_without_tokenizer_json(load, tmp_path):
    assert_prefix_space_follows_tokenizer_json(CASES["seamless-m4t"], load, tmp_path)


def test_code_llama_fills_gaps_in_a_padded_batch(folder, load):
    tok = load(folder("code-llama"))
    texts = ["The <FILL_ME> rises in the hills", "river"]
    long, short = map(tok.encode, texts)
    assert max(long) < tok.vocab_size == len(tok)
    for batch in (tok(texts, padding=True), tok.batch_encode_plus(texts, padding=True)):
        assert batch["input_ids"] == [long, [tok.pad_token_id] * (len(long) - len(short)) + short]
        assert sum(batch["attention_mask"][1]) == len(short)
    cut = tok(texts, padding="max_length", truncation=True, max_length=6, return_tensors="np")["input_ids"]
    assert cut.shape == (2, 6)
    assert cut[0, -1] == tok.middle_id
    with pytest.raises(InputError, match="one gap"):
        tok("a <FILL_ME> b <FILL_ME> c")


def test_code_llama_without_infilling(folder, load):
    marks = dict.fromkeys(("prefix_token", "middle_token", "suffix_token", "eot_token", "fill_token"))
    tok = load(small.config(folder("llama"), "CodeLlamaTokenizer", **marks))
    assert len(tok) == tok.vocab_size
    assert tok.decode(tok.encode("a <FILL_ME> b"), skip_special_tokens=True) == "a <FILL_ME> b"
    with pytest.raises(InputError, match="cannot fill a gap"):
        tok("a", "b")


def test_a_key_of_a_config_makes_no_new_id_in_silence(folder, load, recwarn):
    given = small.config(folder("llama"), "LlamaTokenizer", fill_token="<FILL_ME>")
    tok = load(given, fill_token=None)
    assert (len(tok), len(recwarn)) == (tok.vocab_size, 0)
    with pytest.warns(AutotokWarning, match="fill_token '<FILL_ME>' is in no vocabulary"):
        load(given)


def test_bloom_takes_add_prefix_space_as_an_argument_too(folder, load):
    tok = load(folder("bloom"), add_prefix_space=True, padding_side="right")
    assert compare(CASES["bloom-prefix"], tok) == {}


def test_gpt_sw3_7b_has_other_default_tokens(tmp_path):
    tok = AutoTokenizer.from_pretrained(CASES["gpt-sw3"].write_folder(tmp_path / "gpt-sw3-7b"))
    assert (tok.pad_token, tok.bos_token) == ("<unk>", "<|endoftext|>")


def test_each_byte_of_a_myt5_morpheme_points_at_all_of_it(folder, load):
    text = "The rivers é"
    offsets = load(folder("myt5"))(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    assert [text[start:end] for start, end in offsets] == ["T", "The", "The", " ", "river", "river", "s", " ", *"ééé"]


def test_frames_stream_as_they_decode(folder, load):
    tok = load(folder("parakeet"))
    assert_streams(tok, tok.convert_tokens_to_ids(["▁the", "▁the", "<pad>", "s", "<unk>", "s", "s", "<pad>", "s"]))


def test_vits_decodes_every_letter_without_its_blanks(folder):
    tok = AutoTokenizer.from_pretrained(folder("vits"))
    assert tok.decode(tok.encode("The river"), skip_special_tokens=True) == "the river"


@pytest.mark.parametrize(("setting", "package"), [("phonemize", "phonemizer"), ("is_uroman", "uroman")])
def test_vits_says_what_to_install(setting, package, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingDependencyError, match=f"pip install {package}"):
        AutoTokenizer.from_pretrained(folder("vits"), **{setting: True}).encode("мир")


def test_bad_input_is_refused(folder):
    with pytest.raises(InputError, match="too many digits"):
        AutoTokenizer.from_pretrained(folder("speecht5-numbers")).encode("9" * 5000)
    with pytest.raises(InputError, match="to_transformers"):
        AutoTokenizer.from_pretrained(folder("nougat")).post_process_generation(PASSAGE)
    with pytest.raises(InputError, match="one title for each text"):
        AutoTokenizer.from_pretrained(folder("dpr-reader"))("Why?", ["a", "b"], ["c"])
    small.write(damaged := folder("myt5"), "byte_maps.json", {"decompose_map": {"zz": 1}})
    with pytest.raises(FormatError, match=r"byte_maps\.json"):
        AutoTokenizer.from_pretrained(damaged)
