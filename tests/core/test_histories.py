"""Whatever was done to a tokenizer, and whatever it had compiled by then, it equals its pickle, copy and saved folder.

HISTORY_SEED and HISTORY_EDITS choose other and longer histories.
"""

import copy
import os
import pickle
import random
import warnings

import pytest
import small
from porting import test_hooks
from records import built_in_cases

from autotok import AddedToken, AutotokError, AutotokWarning

SEED, EDITS = os.environ.get("HISTORY_SEED", "0"), int(os.environ.get("HISTORY_EDITS", "8"))
NEW = ["zorblat", "Quux", "<new>", "[NEW]", "two words", "río"]
TEXTS = ["The river rises, in the Hills.", " a-b Café 😀 今天\n4,000", *(f"the {new} x{new}y" for new in NEW)]
ROLES = ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token", "image_token"]
SETTINGS = {
    **{name: [True, False] for name in ("add_bos_token", "add_eos_token", "add_prefix_space", "do_lower_case")},
    **{name: [True, False] for name in ("split_special_tokens", "clean_up_tokenization_spaces")},
    "padding_side": ["left", "right"],
    "truncation_side": ["left", "right"],
    "model_max_length": [9, 500],
    "model_input_names": [["input_ids"], ["input_ids", "token_type_ids", "attention_mask"]],
    "chat_template": ["{{ bos_token }}{{ messages[0].content }}", "{{ messages[0].content }}{{ eos_token }}"],
}
OF_SOME_FAMILIES = {
    **{name: [True, False] for name in ("legacy", "strip_accents", "keep_accents", "predict_timestamps")},
    "extra_ids": [0, 3, 6],
    "never_split": [["a-b"], []],
    "language": ["en", "de"],
    "task": ["translate", "transcribe"],
}


def any_token(tok, rng):
    return rng.choice([*NEW, *tok.all_special_tokens[:6]])


def add_tokens(tok, rng):
    flags = {name: rng.random() < 0.3 for name in ("lstrip", "rstrip", "single_word", "normalized")}
    token = rng.choice([rng.choice(NEW), AddedToken(rng.choice(NEW), **flags)])
    tok.add_tokens(token, special_tokens=rng.random() < 0.3)
    return token


def add_role(tok, rng):
    tok.add_special_tokens(roles := {rng.choice(ROLES): any_token(tok, rng)})
    return roles


def assign_role(tok, rng):
    role = rng.choice(sorted({*ROLES[:-1], *tok.special_tokens_map.keys() & ROLES}))
    token = any_token(tok, rng) if rng.random() < 0.8 else None
    setattr(tok, role, token)
    tok.sanitize_special_tokens()  # a role without an id gets one on loading, as in transformers
    return role, token


def add_additional(tok, rng):
    tok.add_special_tokens(given := {"additional_special_tokens": rng.sample(NEW, 2)}, replacing := rng.random() < 0.5)
    return given, replacing


def change_setting(tok, rng):
    own = [name for name in OF_SOME_FAMILIES if name in tok.family.settings]
    name = rng.choice([*SETTINGS, *own * 3])
    value = rng.choice((SETTINGS | OF_SOME_FAMILIES)[name])
    if rng.random() < 0.5:
        tok.update_settings(**{name: value})
    else:
        setattr(tok, name, copy.copy(value))
    return name, value


def change_language(tok, rng):
    if not (codes := list(getattr(tok, "lang_code_to_token", ()))):
        return change_setting(tok, rng)
    setattr(tok, name := rng.choice(["src_lang", "tgt_lang"]), code := rng.choice([*codes[:5], "no-such-language"]))
    return name, code


def outcome(call):
    try:
        return call()
    except AutotokError as error:
        return type(error).__name__


def behaviour(tok):
    texts = [*TEXTS, *(f"a{token} b" for token in tok.all_special_tokens[:4])]
    calls = {
        "ids": lambda: [tok.encode(text, verbose=False) for text in texts],
        "pair": lambda: dict(tok(*TEXTS[:2], truncation=True, return_special_tokens_mask=True)),
        "padded": lambda: dict(tok(TEXTS[:3], padding=True)),
        "words": lambda: tok(TEXTS[0].split(), is_split_into_words=True)["input_ids"],
        "offsets": lambda: tok(TEXTS[2], return_offsets_mapping=True)["offset_mapping"],
        "target": lambda: tok(text_target=TEXTS[0])["input_ids"],
        "text": lambda: [tok.batch_decode(tok(texts)["input_ids"], skip) for skip in (False, True)],
        "chat": lambda: tok.apply_chat_template([{"role": "user", "content": "Hi"}], return_dict=False),
        "roles": lambda: (tok.special_tokens_map, sorted(tok.all_special_ids)),
        "new tokens": lambda: (len(tok), tok.convert_tokens_to_ids(NEW)),
    }
    return {name: outcome(call) for name, call in calls.items()}


def check_history(tok, load, folder, name):
    rng, history = random.Random(f"{SEED} {name}"), []
    edits = [add_tokens, add_role, assign_role, add_additional, change_setting, change_setting, change_language]
    for _ in range(EDITS):
        before = behaviour(tok)  # also fills every cache
        edit = rng.choice(edits)
        try:
            history.append((edit.__name__, edit(tok, rng)))
        except AutotokError:
            assert behaviour(tok) == before, f"{edit.__name__} failed halfway, after {history}"
    if outcome(lambda: tok.encode("a")) == "InputError":  # add_bos_token may have been set before its token
        tok.add_special_tokens({role: getattr(tok, role) or "<new>" for role in ("bos_token", "eos_token")})
    tok.save_pretrained(folder)
    twins = {"pickle": pickle.loads(pickle.dumps(tok)), "copy": copy.copy(tok), "deep copy": copy.deepcopy(tok)}
    expected = behaviour(tok)
    for kind, twin in (twins | {"saved folder": load(folder)}).items():
        got = behaviour(twin)
        for call in expected:
            assert got[call] == expected[call], f"{call} of the {kind}, after {history}"


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AutotokWarning)
        yield


@pytest.mark.parametrize("case", built_in_cases(), ids=lambda case: case.name)
def test_every_family(case, load, tmp_path, use_fast):
    (tmp_path / "source").mkdir()
    tok = load(case.write_folder(tmp_path / "source"))
    if use_fast and not tok.is_fast:
        pytest.skip("it has no fast class")
    check_history(tok, load, tmp_path / "saved", f"{case.name} {use_fast}")


@pytest.mark.parametrize("kind", small.KINDS)
def test_a_tokenizer_json_alone(kind, make, load, tmp_path, use_fast):
    make(kind).save_pretrained(tmp_path / "source")
    for file in (tmp_path / "source").iterdir():
        if file.name not in ("tokenizer.json", "tokenizer_config.json"):
            file.unlink()
    check_history(load(tmp_path / "source"), load, tmp_path / "saved", f"{kind} {use_fast}")


@pytest.mark.parametrize("name", ["Bytes", "NoDigits", "Shouting", "Bracketed", "Spelled"])
def test_ported_classes(name, tmp_path):
    """Not those whose constructor assigns roles: on each load, that outranks the saved ones."""
    small.write(tmp_path / "source", "words.txt", "\n".join(test_hooks.WORDS))
    cls = getattr(test_hooks, name)
    tok = cls.from_pretrained(small.bpe(small.wordpiece(tmp_path / "source")))
    check_history(tok, cls.from_pretrained, tmp_path / "saved", name)
