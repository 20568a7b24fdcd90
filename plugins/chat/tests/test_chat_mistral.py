"""Mistral's format against mistral-common, on its published files and on small ones of the newer versions."""

import json
import pickle
import random
from functools import cache
from importlib.resources import files

import pytest
import small
import small_tekken
from mistral_common.exceptions import MistralCommonException
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode
from mistral_common.tokens.tokenizers.base import SpecialTokens
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from small_chats import TOOLS, random_conversation, reply, result, user

from autotok import AutoTokenizer
from autotok.errors import ChatTemplateError
from autotok.testing import ChatFormatSuite

PUBLISHED = {
    "v1": "tokenizer.model.v1",
    "v2": "mistral_instruct_tokenizer_240216.model.v2",
    "v3": "mistral_instruct_tokenizer_240323.model.v3",
    "v7": "mistral_instruct_tokenizer_241114.model.v7m1",
    "tekken v3": "tekken_240911.json",
}
EFFORT = {"type": "enum", "accepts_none": True, "default": "none", "values": ["none", "high"]}
CALL = {"id": "abcDEF123", "type": "function", "function": {"name": "weather", "arguments": {"city": "Oslo"}}}


@pytest.fixture(scope="module")
def path_of(tmp_path_factory):
    @cache
    def path(version):
        if version in PUBLISHED:
            return str(files("mistral_common") / "data" / PUBLISHED[version])
        content = small_tekken.content(version, default_num_special_tokens=40)
        names = [token.value for token in SpecialTokens]
        content["special_tokens"] = [{"rank": n, "token_str": name, "is_control": True} for n, name in enumerate(names)]
        content |= {"model_settings_builder": {"reasoning_effort": EFFORT}} if version == "v15" else {}
        return str(small.write(tmp_path_factory.mktemp(version), "tekken.json", content))

    return path


def reference_ids(reference, messages, tools=None, **options):
    request = ChatCompletionRequest.from_openai(json.loads(json.dumps(messages)), tools, **options)
    return reference.encode_chat_completion(request).tokens


@pytest.mark.parametrize("version", [*PUBLISHED, "v11", "v13", "v15"])
def test_random_conversations_get_the_ids_of_mistral_common(path_of, version):
    tokenizer = AutoTokenizer.from_pretrained(path_of(version))
    reference = MistralTokenizer.from_file(path_of(version), mode=ValidationMode.agnostic)
    chance, compared = random.Random(version), 0
    for _ in range(150):
        markers = ["[INST]", "</s>", "[TOOL_CALLS]", "[IMG]", "[THINK]"]
        messages, tools = random_conversation(chance, markers, reasons=version in ("v13", "v15"))
        try:
            expected = reference_ids(reference, messages, tools)
        except (MistralCommonException, ValueError):
            with pytest.raises(ChatTemplateError):
                tokenizer.apply_chat_template(messages, tools)
            continue
        drops = version in ("v1", "v2") and tools
        encoding = tokenizer.apply_chat_template(
            messages, tools, adapt_messages=not drops, return_assistant_tokens_mask=True
        )
        assert encoding["input_ids"] == expected, messages
        assert tokenizer.apply_chat_template(messages, tools, adapt_messages=not drops)["input_ids"] == expected
        compared += 1
    assert compared >= 50


def test_the_ids_of_openais_calls_are_shortened(path_of):
    tokenizer = AutoTokenizer.from_pretrained(path_of("tekken v3"))
    answer = result("4") | {"tool_call_id": "call_0123456789abcdef"}
    chat = [user("a"), reply(None, tool_calls=[CALL | {"id": answer["tool_call_id"]}]), answer]
    text = tokenizer.apply_chat_template(chat, TOOLS, tokenize=False)
    called, answered = (
        json.loads(text.partition(a)[2].partition(b)[0])
        for a, b in (("[TOOL_CALLS]", "</s>"), ("[TOOL_RESULTS]", "[/"))
    )
    assert called[0]["id"] == answered["call_id"] and len(answered["call_id"]) == 9


def test_a_last_call_gets_no_made_up_id(path_of):
    tokenizer = AutoTokenizer.from_pretrained(path_of("v3"))
    chat = [user("a"), reply("", tool_calls=[{"function": CALL["function"]}])]
    assert tokenizer.apply_chat_template(chat, tokenize=False).endswith('"arguments": {"city": "Oslo"}}]</s>')


def test_version_2_would_lose_earlier_calls(path_of):
    chat = [user("a"), reply("", tool_calls=[CALL]), result("4") | {"tool_call_id": CALL["id"]}, reply("b"), user("c")]
    with pytest.raises(ChatTemplateError, match="leaves out tool call 1"):
        AutoTokenizer.from_pretrained(path_of("v2")).apply_chat_template(chat, TOOLS)


def test_reasoning_effort_survives_saving(path_of, tmp_path):
    reference = MistralTokenizer.from_file(path_of("v15"))
    expected = reference_ids(reference, [user("Hi")], reasoning_effort="high")
    tokenizer = AutoTokenizer.from_pretrained(path_of("v15"))
    tokenizer.save_pretrained(tmp_path)
    for twin in (tokenizer, pickle.loads(pickle.dumps(tokenizer)), AutoTokenizer.from_pretrained(tmp_path)):
        assert twin.apply_chat_template([user("Hi")], reasoning_effort="high")["input_ids"] == expected


def test_tekken_beside_a_tokenizer_json_without_a_template(path_of, tmp_path):
    AutoTokenizer.from_pretrained(path_of("v13")).save_pretrained(tmp_path)
    small.write(tmp_path, "tokenizer_config.json", {"bos_token": "<s>", "eos_token": "</s>"})
    with open(path_of("v13"), encoding="utf-8") as file:
        small.write(tmp_path, "tekken.json", file.read())
    assert AutoTokenizer.from_pretrained(tmp_path).apply_chat_template("Hi", tokenize=False) == "<s>[INST]Hi[/INST]"


def test_an_image_is_an_error(path_of):
    with pytest.raises(ChatTemplateError, match="image part of message 0"):
        AutoTokenizer.from_pretrained(path_of("v7")).apply_chat_template([user([{"type": "image"}])])


class TestMistral(ChatFormatSuite):
    expected = [([user("Hi"), reply("Yes"), user("Bye")], "<s>[INST]Hi[/INST]Yes</s>[INST]Bye[/INST]")]

    @pytest.fixture(params=["v3", "v7", "tekken v3", "v11", "v13"])
    def tokenizer(self, request, path_of):
        return AutoTokenizer.from_pretrained(path_of(request.param))


class TestMistralWithSettings(ChatFormatSuite):
    variables = {"reasoning_effort": "high"}
    expected = [([user("Hi")], '<s>[MODEL_SETTINGS]{"reasoning_effort": "high"}[/MODEL_SETTINGS][INST]Hi[/INST]')]

    @pytest.fixture
    def tokenizer(self, path_of):
        return AutoTokenizer.from_pretrained(path_of("v15"))


@pytest.mark.parametrize("version", ["v3", "v7", "tekken v3", "v13"])
def test_rows_and_the_next_prompt_have_the_ids_of_mistral_common(path_of, version):
    tokenizer = AutoTokenizer.from_pretrained(path_of(version))
    reference = MistralTokenizer.from_file(path_of(version), mode=ValidationMode.agnostic)
    called = reply(None, tool_calls=[CALL | {"function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}])
    chat = [user("a"), called, result("4") | {"tool_call_id": CALL["id"]}, reply("b"), user("c"), reply("d")]
    ids = [reference_ids(reference, chat[:count], None) for count in range(1, 7)]
    (row,) = tokenizer.training_examples(chat)
    assert row["input_ids"] == ids[5]
    assert [label for label in row["labels"] if label >= 0] == [
        i for at in (0, 2, 4) for i in ids[at + 1][len(ids[at]) :]
    ]
    completion = ids[1][len(ids[0]) :]
    for sampled in (completion, completion[:-1]):
        assert tokenizer.bridge_to_next_turn(ids[0], sampled, chat[2:3])["input_ids"] == ids[2]
    found = tokenizer.bridge_to_next_turn(ids[2], ids[3][len(ids[2]) :], chat[4:5], history=chat[:3])
    assert found["input_ids"] == ids[4]
