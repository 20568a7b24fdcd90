"""The two tables of the registry, and what a model type alone decides."""

import runpy

import pytest
import small
from records import ROOT, built_in_cases, compare

import autotok
from autotok import TOKENIZER_MAPPING, AutoTokenizer
from autotok.errors import ConfigError, UnknownTokenizerError
from autotok.registry import entries
from autotok.registry.survey import survey

CASES = {case.name: case for case in built_in_cases()}
REFUSED = [name for name in entries.built_in_classes() if entries.is_refused(name)]


def test_each_row_names_classes_that_exist():
    for name, module in entries.built_in_classes().items():
        cls = getattr(autotok, name)
        assert cls.__name__ == name
        assert cls.__module__.startswith(module)
    lines = (ROOT / "autotok/registry/model_types.tsv").read_text().splitlines()[1:]
    rows = [line.split("\t") for line in lines]
    assert len({row[0] for row in rows}) == len(rows)
    for model_type, *names in rows:
        assert [entry.class_name for entry in entries.built_in(model_type)] == [n for n in names[:2] if n != "-"]


@pytest.mark.parametrize(
    ("model_type", "case"), [("blip", "bert"), ("llava", "llama"), ("xmod", "xlm-roberta"), ("owlvit", "clip")]
)
def test_a_model_type_alone_gives_the_family_s_behaviour(model_type, case, load, tmp_path):
    load(CASES[case].write_folder(tmp_path / "given")).save_pretrained(tmp_path / "saved")
    (tmp_path / "given/tokenizer_config.json").unlink()
    small.write(tmp_path / "given", "config.json", {"model_type": model_type})
    for _ in ("without tokenizer.json", "with it"):
        tok = load(tmp_path / "given")
        assert compare(CASES[case], tok) == {}
        assert tok.padding_side == ("left" if model_type == "llava" else "right")
        small.write(tmp_path / "given", "tokenizer.json", (tmp_path / "saved/tokenizer.json").read_bytes())


def test_a_type_without_a_class_runs_tokenizer_json_and_guesses_nothing_without_it(load, use_fast, tmp_path):
    small.write(small.bpe(tmp_path), "config.json", {"model_type": "falcon"})
    with pytest.raises(ConfigError, match="tokenizer_type"):
        load(tmp_path)
    small.write(tmp_path, "tokenizer.json", (small.EXAMPLE / "tokenizer.json").read_bytes())
    assert type(load(tmp_path)) is TOKENIZER_MAPPING["falcon"][use_fast]
    assert load(tmp_path).encode("The river") == load(small.EXAMPLE).encode("The river")


@pytest.mark.parametrize("name", REFUSED)
def test_a_class_that_we_lack_is_refused_by_name(name, load, tmp_path):
    with pytest.raises(UnknownTokenizerError, match=f"does not have {name}"):
        load(small.config(small.wordpiece(tmp_path), name))


def test_a_refused_type_is_refused_and_listed_so(tmp_path):
    small.write(small.wordpiece(tmp_path), "config.json", {"model_type": "ernie_m"})
    with pytest.raises(UnknownTokenizerError, match="ErnieMTokenizer: transformers deprecated it"):
        AutoTokenizer.from_pretrained(tmp_path)
    assert [offer.state for offer in survey() if offer.model_type == "ernie_m"] == ["refused"]


def test_the_script_lists_only_the_types_that_we_lack():
    missing = runpy.run_path(str(ROOT / "tools/missing_model_types.py"))["missing"]
    known = {"bert": "BertTokenizer", "luke": ("LukeTokenizer", None)}
    new = {"a": (None, "BloomTokenizerFast"), "b": "TokenizersBackend", "c": "NewTokenizer"}
    assert list(missing(known | new)) == [
        "a\t-\tBloomTokenizerFast",
        "b\tPreTrainedTokenizer\tPreTrainedTokenizerFast",
        "c\t# needs NewTokenizer",
    ]


@pytest.mark.parametrize(
    ("model_type", "case", "eos", "side"),
    [("qwen4", "qwen3-5", "<|endoftext|>", "right"), ("ergo", "ergo", "<ctrl100>", "left")],
)
def test_a_type_of_transformers_5_has_the_defaults_of_its_class(load, tmp_path, model_type, case, eos, side):
    (CASES[case].write_folder(tmp_path) / "tokenizer_config.json").unlink()
    tok = load(small.write(tmp_path, "config.json", {"model_type": model_type}).parent)
    assert (tok.eos_token, tok.padding_side) == (eos, side)
    assert compare(CASES[case], tok) == {}


def test_the_eos_that_transformers_5_saves_only_in_tokenizer_json(load, tmp_path):
    """Cohere's class builds its template from the settings, which version 5 leaves out of the config."""
    tok = load(CASES["cohere-prefix-eos"].write_folder(tmp_path / "given"))
    tok.save_pretrained(tmp_path / "saved")
    small.config(tmp_path / "saved", "CohereTokenizer", backend="tokenizers")
    assert load(tmp_path / "saved").encode("") == [tok.eos_token_id]
