"""OpenAI's shapes: the example server with the real client, and the chunks of replies that go wrong."""

import json
import os
import subprocess
import sys

import openai
import pytest
import small
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from small_chats import AGENT, TOOLS, user
from template_checks import tokenizer_for

from autotok.errors import InputError

QUESTION = [user("How warm is it in Oslo?")]


@pytest.fixture(scope="module")
def client():
    command = [sys.executable, small.EXAMPLE.parent / "chat_server.py", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    ) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            direct = openai.DefaultHttpxClient(trust_env=False)
            with openai.OpenAI(base_url=url, api_key="none", max_retries=0, http_client=direct) as made:
                yield made
        finally:
            server.terminate()


@pytest.fixture(params=["whole", "streamed"])
def ask(request, client):
    def whole(messages, **options):
        return client.chat.completions.create(model="tiny", messages=messages, **options)

    def streamed(messages, **options):
        options["stream_options"] = {"include_usage": True}
        with client.chat.completions.stream(model="tiny", messages=messages, **options) as stream:
            stream.until_done()
            return stream.current_completion_snapshot

    return whole if request.param == "whole" else streamed


def test_a_round_with_a_tool(ask):
    (choice,) = ask(QUESTION, tools=TOOLS).choices
    message, (call,) = choice.message, choice.message.tool_calls
    assert (choice.finish_reason, message.content, message.reasoning_content) == ("tool_calls", None, "I need data.")
    assert (call.function.name, json.loads(call.function.arguments)) == ("weather", {"city": "Oslo"})
    sent = {"id": call.id, "type": "function", "function": call.function.model_dump(include={"name", "arguments"})}
    chat = [*QUESTION, {"role": "assistant", "content": None, "tool_calls": [sent]}]
    answer = ask([*chat, {"role": "tool", "tool_call_id": call.id, "content": "4"}], tools=TOOLS, stop="\nUser:")
    assert (answer.choices[0].message.content, answer.choices[0].finish_reason) == ("It is 4 °C in Oslo.", "stop")


def test_a_limit_of_tokens_and_a_bad_request(ask):
    answer = ask(QUESTION, max_tokens=3)
    assert (answer.choices[0].finish_reason, answer.usage.completion_tokens, answer.model) == ("length", 3, "tiny")
    with pytest.raises(openai.BadRequestError, match="not empty"):
        ask(QUESTION, stop="")


@pytest.fixture(scope="module")
def tokenizer():
    return tokenizer_for(AGENT)[0]


def completed(tokenizer, reply, **options):
    """The deltas that each id gave, and the choice of the whole completion."""
    prompt = tokenizer.apply_chat_template(QUESTION, TOOLS, add_generation_prompt=True).input_ids
    stream = tokenizer.completion_stream(prompt, TOOLS, **options)
    steps = [*map(stream.step, tokenizer.encode(reply)), stream.finish()]
    for chunks in steps:
        for chunk in chunks:
            ChatCompletionChunk.model_validate(chunk)
    ChatCompletion.model_validate(stream.completion())
    return [[chunk["choices"][0]["delta"] for chunk in chunks] for chunks in steps], stream.completion()["choices"][0]


def test_the_name_comes_before_the_arguments_are_written(tokenizer):
    start = '<tool_call>{"name": "weather"'
    steps, choice = completed(tokenizer, start + ', "arguments": {"days": "3", "city": 1e999}}</tool_call><|im_end|>')
    (named,) = steps[len(tokenizer.encode(start)) - 1][0]["tool_calls"]
    (call,) = choice["message"]["tool_calls"]
    assert named == {"index": 0, "id": call["id"], "type": "function", "function": {"name": "weather", "arguments": ""}}
    assert call["function"]["arguments"] == '{"days": 3, "city": 1e999}'


def test_bad_calls_are_set_apart(tokenizer):
    calls = ['{"name": "rm", "arguments": {}}', '{"name": "weather", "arguments": {,}}', '{"name": "weather"']
    good = '{"name": "weather", "arguments": {"city": "Oslo"}}'
    steps, choice = completed(tokenizer, "<tool_call>" + "</tool_call><tool_call>".join([*calls[:2], good, calls[2]]))
    sent = {}
    for piece in (piece for step in steps for delta in step for piece in delta.get("tool_calls", ())):
        sent[piece["index"]] = sent.get(piece["index"], "") + piece["function"]["arguments"]
    assert sent == {0: "{", 1: '{"city": "Oslo"}', 2: "{"}
    message = choice["message"]
    assert [call["reason"] for call in message["invalid_tool_calls"]] == ["unknown tool", "invalid JSON", "cut short"]
    assert steps[-1][-1] == {"invalid_tool_calls": message["invalid_tool_calls"]}
    assert (len(message["tool_calls"]), choice["finish_reason"]) == (1, "length")


@pytest.mark.parametrize(("stop", "content"), [(["END"], "One EN two"), ("three", "One EN two END"), (None, None)])
def test_no_delta_has_a_part_of_a_stop_string(tokenizer, stop, content):
    steps, choice = completed(tokenizer, " One EN two END three\n<|im_end|>more", stop=stop)
    streamed = "".join(delta.get("content", "") for step in steps for delta in step)
    assert streamed == choice["message"]["content"] == (content or "One EN two END three")
    assert choice["finish_reason"] == "stop"


def test_a_prompt_has_to_be_ids(tokenizer):
    with pytest.raises(InputError, match="input_ids"):
        tokenizer.completion_stream("<|im_start|>assistant\n")
