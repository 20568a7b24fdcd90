"""DeepSeek's formats against deepseek-recipe, on the small example with DeepSeek's control tokens."""

import random

import deepseek_recipe as recipe
import pytest
import small
from small_chats import TOOLS, call, random_conversation, reply, result, user
from template_checks import RIGHT, bridges, rows

from autotok import AutoTokenizer
from autotok.errors import ChatTemplateError
from autotok.testing import ChatFormatSuite

BOS, EOS = "<｜begin▁of▁sentence｜>", "<｜end▁of▁sentence｜>"
TOKENS = ["<｜System｜>", "<｜User｜>", "<｜Assistant｜>", "<think>", "</think>", "｜DSML｜", "<｜image｜>"]
MODELS = {
    "deepseek_v4": ("DeepSeek-V4-Pro", recipe.DeepseekV4Encoding()),
    "deepseek_v41": ("DeepSeek-V4.1-Flash", recipe.DeepseekV41Encoding()),
}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def folder(path, model_type):
    tokenizer = AutoTokenizer.from_pretrained(small.EXAMPLE, model_max_length=10**6)
    tokenizer.chat_template = None
    tokenizer.add_special_tokens({"bos_token": BOS, "eos_token": EOS})
    tokenizer.add_tokens(TOKENS)
    tokenizer.save_pretrained(path)
    small.write(path, "config.json", {"model_type": model_type})
    return path


def reference(model_type, messages, **request):
    name, encoding = MODELS[model_type]
    request = {"model": name, "messages": messages} | {key: value for key, value in request.items() if value}
    return encoding.render_conversation(
        recipe.ChatCompletionRequest(request).convert(recipe.ConversionOptions()).conversation
    ).prompt


@pytest.mark.parametrize("model_type", MODELS)
def test_random_conversations_get_the_text_of_deepseek_recipe(tmp_path, model_type):
    tokenizer, chance, compared = AutoTokenizer.from_pretrained(folder(tmp_path, model_type)), random.Random(1), 0
    for _ in range(300):
        messages, tools = random_conversation(chance, TOKENS, reasons=True)
        thinks, effort = chance.choice([(None, None), (False, None), (True, "low"), (True, "max")])
        options = {"add_generation_prompt": True, "enable_thinking": thinks, "reasoning_effort": effort}
        thinking = None if thinks is None else {"type": "enabled" if thinks else "disabled"}
        try:
            expected = reference(model_type, messages, tools=tools, thinking=thinking, reasoning_effort=effort)
        except recipe.ConversionError:
            with pytest.raises(ChatTemplateError, match="refuses"):
                tokenizer.apply_chat_template(messages, tools, **options)
            continue
        text = tokenizer.apply_chat_template(messages, tools, tokenize=False, sanitize_control_tokens=False, **options)
        assert text == expected
        assert (
            tokenizer.decode(
                tokenizer.apply_chat_template(messages, tools, return_assistant_tokens_mask=True, **options)[
                    "input_ids"
                ]
            )
            == expected
        )
        compared += 1
    assert compared >= 200


@pytest.mark.parametrize("model_type", MODELS)
@pytest.mark.parametrize(("thinks", "trained"), [(True, "r</think>a"), (False, "a")])
def test_a_last_reply_follows_its_prompt(tmp_path, model_type, thinks, trained):
    tokenizer = AutoTokenizer.from_pretrained(folder(tmp_path, model_type))
    prompt = reference(model_type, [user("u")], thinking={"type": "enabled" if thinks else "disabled"})
    chat = [user("u"), reply("a", reasoning_content="r")]
    encoding = tokenizer.apply_chat_template(chat, enable_thinking=thinks, return_labels=True)
    assert tokenizer.decode(encoding["input_ids"]) == prompt + trained + EOS
    assert tokenizer.decode([label for label in encoding["labels"] if label >= 0]) == trained + EOS
    assert prompt.startswith(
        tokenizer.apply_chat_template(chat[:1], enable_thinking=thinks, tokenize=False) + "<｜Assistant｜>"
    )


@pytest.mark.parametrize("model_type", MODELS)
def test_a_last_call_is_written_as_it_is_before_its_result(tmp_path, model_type):
    tokenizer = AutoTokenizer.from_pretrained(folder(tmp_path, model_type))
    called = reply(
        "", reasoning_content="r", tool_calls=[call("weather") | {"function": {"name": "weather", "arguments": "{}"}}]
    )
    text = tokenizer.apply_chat_template([user("u"), called], TOOLS, tokenize=False)
    assert text.endswith(EOS) and reference(model_type, [user("u"), called, result("4")], tools=TOOLS).startswith(text)


def test_only_the_newer_model_sees_images(tmp_path):
    chat = [user([{"type": "text", "text": "a"}, IMAGE, {"type": "text", "text": "b"}])]
    newer, older = (
        AutoTokenizer.from_pretrained(folder(tmp_path / kind, kind)) for kind in ("deepseek_v41", "deepseek_v4")
    )
    assert newer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False) == reference(
        "deepseek_v41", chat
    )
    with pytest.raises(ChatTemplateError, match="image part of message 0"):
        older.apply_chat_template(chat)


@pytest.mark.parametrize("model_type", MODELS)
class TestDeepSeek(ChatFormatSuite):
    variables = {"enable_thinking": False}
    expected = [([user("Hi")], f"{BOS}<｜User｜>Hi<｜Assistant｜></think>")]

    @pytest.fixture
    def tokenizer(self, tmp_path, model_type):
        return AutoTokenizer.from_pretrained(folder(tmp_path / "model", model_type))


@pytest.mark.parametrize("model_type", MODELS)
@pytest.mark.parametrize("checks", [rows, bridges])
def test_rows_and_the_next_prompt(tmp_path, model_type, checks):
    verdicts = list(checks.verdicts_on(AutoTokenizer.from_pretrained(folder(tmp_path, model_type))))
    assert {verdict.outcome for verdict in verdicts} == {RIGHT}, verdicts
