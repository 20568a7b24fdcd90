"""Edits take effect at once, and whole or not at all."""

import copy
import gc
import inspect
import pickle
import random
import weakref

import pytest
import small

import autotok
from autotok import AddedToken, AutotokWarning, BertTokenizer, PreTrainedTokenizer, PreTrainedTokenizerBase
from autotok.core import state
from autotok.errors import ConfigError, FormatError, InputError, PluginError
from autotok.plugin import Family, normalizer
from autotok.tokenizer.base import compiled_view

UNK, MASK = (small.BERT_TOKENS.index(token) for token in ("[UNK]", "[MASK]"))


@pytest.fixture
def described(make, tmp_path):
    """A Llama folder whose tokenizer.json has <s> and </s> in its template."""
    make("llama", add_eos_token=True).save_pretrained(tmp_path / "described")
    (tmp_path / "described" / "tokenizer.model").unlink()
    return tmp_path / "described"


def test_a_changed_bos_or_eos_takes_the_place_of_the_old_one(described, load):
    tok = load(described)
    text, end = tok.encode("the", add_special_tokens=False), len(tok)
    tok.add_special_tokens({"bos_token": "<B>", "eos_token": "<E>"})
    assert tok.encode("the", "the") == [end, *text, end + 1] * 2
    assert load(described, bos_token="</s>").encode("the") == [2, *text, 2]
    assert load(described, bos_token="<B>", add_bos_token=False).encode("the") == [*text, 2]


def test_a_bos_does_not_displace_the_cls_token(make, load, tmp_path):
    make("bert").save_pretrained(tmp_path / "saved")
    tok = load(tmp_path / "saved", bos_token="[MASK]", add_bos_token=True)
    assert tok.encode("") == [MASK, tok.cls_token_id, tok.sep_token_id]


def test_unknown_text_gets_the_unknown_token_of_the_moment(make):
    tok = make("bert")
    assert tok.encode("😀", add_special_tokens=False) == [UNK]
    tok.unk_token = "[MASK]"
    assert tok.encode("😀", add_special_tokens=False) == [MASK]
    tok.add_special_tokens({"unk_token": "<first>"})
    assert tok.encode("😀", add_special_tokens=False) == [len(tok) - 1]
    with pytest.warns(AutotokWarning, match="now has the id"):
        tok.unk_token = "<second>"
    assert tok.tokenize("😀") == ["<second>"]
    assert make("bert", unk_token="<third>").tokenize("😀") == ["<third>"]


def test_a_setting_renumbers_the_tokens_that_follow_from_it(make):
    # As in T5, the pad token is a piece. One that was added after the sentinels would keep its id.
    tok, fresh = make("t5", pad_token="<s>"), make("t5", pad_token="<s>", extra_ids=3)
    tok.encode("<extra_id_0>")
    tok.extra_ids = 3
    assert (tok.get_vocab(), tok.all_special_tokens) == (fresh.get_vocab(), fresh.all_special_tokens)
    assert tok.encode("<extra_id_0><extra_id_3>") == fresh.encode("<extra_id_0><extra_id_3>")


def test_a_setting_that_amend_reads_takes_effect_at_once(tmp_path):
    def amend(pipeline, settings):
        return pipeline._replace(normalizers=(normalizer("Lowercase"),) if settings.get("fold") else ())

    class Folding(BertTokenizer):
        family = BertTokenizer.family.but(amend=amend)

    tok = Folding.from_pretrained(small.wordpiece(tmp_path), do_lower_case=None)
    tok.init_kwargs.pop("do_lower_case")
    assert tok.tokenize("THE") != ["the"]
    tok.fold = True
    assert tok.tokenize("THE") == ["the"]


def test_update_settings_applies_call_defaults_and_roles(make):
    tok = make("gpt2")
    tok.update_settings(padding_side="left", model_max_length=8, pad_token="<pad>")
    ids = tok.encode("the")
    assert tok("the", padding="max_length")["input_ids"] == [len(tok) - 1] * (8 - len(ids)) + ids


@pytest.mark.parametrize("wrong", [{"never_split": 3}, {"model_max_length": "long"}, {"vocab_file": "other.txt"}])
def test_a_refused_edit_changes_nothing(make, wrong):
    tok = make("bert")
    before = pickle.dumps(tok)
    with pytest.raises((ConfigError, InputError)):
        tok.update_settings(padding_side="left", do_lower_case=False, pad_token="<new>", **wrong)
    with pytest.raises(InputError):
        tok.add_special_tokens({"pad_token": "<new>", "mask_token": "\ud800"})
    assert pickle.dumps(tok) == before


def test_a_copy_shares_nothing_that_can_change(make):
    tok = make("bert", chat_template={"default": "a"})
    twin = copy.copy(tok)
    twin.model_input_names.remove("token_type_ids")
    twin.chat_template["default"] = "b"
    twin.init_kwargs["note"] = 1
    assert (list(tok("a")), tok.chat_template) == (BertTokenizer.model_input_names, {"default": "a"})
    assert ("note" in tok.init_kwargs, twin.note) == (False, 1)


def test_an_edit_reuses_the_model_and_whatever_else_it_leaves_alone(make):
    tok = make("gpt2")
    model, engine = compiled_view(tok).pipeline.model, compiled_view(tok).engine()
    tok.pad_token, tok.add_bos_token = tok.eos_token, True
    assert compiled_view(tok).engine() is engine
    tok.add_tokens("zorblat")
    tok.add_prefix_space = True
    assert compiled_view(tok).pipeline.model is model


def test_a_token_in_a_gap_keeps_its_rules_on_every_engine_and_in_a_saved_folder(make, load, tmp_path):
    tok = make("t5")
    inside = tok.encode("xzorblaty")
    tok.add_tokens(AddedToken("zorblat", single_word=True))
    tok.extra_ids = 0
    tok.save_pretrained(tmp_path / "saved")
    assert tok.encode("xzorblaty") == load(tmp_path / "saved").encode("xzorblaty") == inside


def test_a_hook_that_samples_gives_ids_and_offsets_of_one_run(tmp_path):
    class Sampling(BertTokenizer):
        def _tokenize(self, text):
            return [part for word in text.split() for part in (list(word) if random.random() < 0.5 else [word])]

    tok, text = Sampling.from_pretrained(small.wordpiece(tmp_path)), "the river [MASK] the river " * 5
    for keywords in ({}, {"return_offsets_mapping": True}):
        encoding = tok(text, add_special_tokens=False, **keywords)
        assert tok.convert_tokens_to_ids([text[start:end] for start, end in encoding[0].offsets]) == encoding.input_ids


def test_a_misspelt_template_is_refused(tmp_path):
    with pytest.raises(PluginError, match=r"'sepp'.*Did you mean sep"):
        Family(single="cls A sepp")
    with pytest.raises(PluginError, match="lacks the text"):
        Family(pair="cls B")

    class Literal(BertTokenizer):
        family = BertTokenizer.family.but(single="river A", pair="A zorblat B")

    with pytest.raises(InputError, match="'zorblat'"):
        Literal.from_pretrained(small.wordpiece(tmp_path)).encode("a", "b")


def test_a_pickle_names_its_layout_and_a_newer_one_is_refused(make, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(state, "LAYOUT", state.LAYOUT + 1)
        pickled = pickle.dumps(make("bert"))
    with pytest.raises(FormatError, match="Upgrade autotok"):
        pickle.loads(pickled)


def test_the_garbage_collector_is_left_alone_and_not_needed(make, monkeypatch):
    monkeypatch.delattr(gc, "disable")
    tok = make("gpt2")
    tok(["the river"] * 1000)
    alive = weakref.ref(tok)
    del tok
    assert alive() is None


def test_the_base_class_is_flat_and_only_classes_with_hooks_are_ported(make):
    assert PreTrainedTokenizerBase.__mro__ == (PreTrainedTokenizerBase, object)
    hooked = type("Hooked", (BertTokenizer,), {"_tokenize": lambda self, text: ["the"], "__module__": "autotok.mine"})
    tok = make("bert")
    assert not compiled_view(tok).has_hooks
    assert hooked.from_pretrained(tok.name_or_path).tokenize("river") == ["the"]


@pytest.mark.parametrize("name", [name for name in autotok.__all__ if name[0].isupper() and not name.isupper()])
def test_every_public_member_has_a_docstring(name):
    cls = getattr(autotok, name)
    members = {key: value for key, value in vars(cls).items() if not key.startswith("_") and hasattr(value, "__get__")}
    members = {key: getattr(cls, key) for key, value in members.items() if not inspect.ismemberdescriptor(value)}
    assert [key for key, value in {name: cls, **members}.items() if not value.__doc__] == []


@pytest.mark.parametrize("name", ["__call__", "encode", "encode_plus", "batch_encode_plus", "prepare_for_model"])
def test_signatures_show_the_keywords(name):
    parameters = inspect.signature(getattr(PreTrainedTokenizer, name)).parameters
    assert (parameters["add_special_tokens"].default, parameters["max_length"].default) == (True, None)
    assert not [p for p in parameters.values() if p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]


def test_init_kwargs_that_were_read_earlier_undo_no_later_edit(make):
    tok = make("bert", do_lower_case=True)
    kept = tok.init_kwargs
    tok.do_lower_case = False
    kept["note"] = 1
    assert (tok.note, tok.do_lower_case, tok.tokenize("THE") == ["the"]) == (1, False, False)


def test_update_settings_takes_none_as_loading_does(make):
    tok = make("bert", chat_template="a", padding_side="left", model_input_names=["input_ids"])
    tok.update_settings(chat_template=None, padding_side=None, model_input_names=None)
    assert (tok.chat_template, tok.padding_side, list(tok("a"))) == (None, "right", BertTokenizer.model_input_names)
    assert tok.model_input_names is not BertTokenizer.model_input_names


def test_init_kwargs_are_checked_and_applied(make, load, tmp_path):
    tok = make("bert")
    tok.init_kwargs["padding_side"] = "left"
    tok.init_kwargs.update(pad_token="[MASK]", model_max_length=4)
    for name, value in (("do_lower_case", "false"), ("padding_side", "up")):
        with pytest.raises(ConfigError, match=name):
            tok.init_kwargs[name] = value
    tok.save_pretrained(tmp_path / "saved")
    for twin in (tok, load(tmp_path / "saved")):
        assert twin.encode("THE", padding="max_length") == [MASK, *make("bert").encode("the")]
        assert (twin.init_kwargs["padding_side"], twin.init_kwargs["pad_token"]) == ("left", "[MASK]")
    del tok.init_kwargs["padding_side"]
    assert tok.padding_side == "right"
