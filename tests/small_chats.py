"""Small templates with the habits of published ones, and helpers that write conversations."""

import json


def each(body, prompt=""):
    ending = "{% if add_generation_prompt %}" + prompt + "{% endif %}"
    return "{% for m in messages %}" + body + "{% endfor %}" + ending


def chatml(content="{{ m.content }}", prompt=""):
    return each("<|im_start|>{{ m.role }}\n" + content + "<|im_end|>\n", "<|im_start|>assistant\n" + prompt)


def system(content):
    return {"role": "system", "content": content}


def user(content):
    return {"role": "user", "content": content}


def reply(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def call(name, number=1, **arguments):
    return {"id": f"call{number}", "type": "function", "function": {"name": name, "arguments": arguments}}


def result(content, number=1):
    return {"role": "tool", "content": content, "tool_call_id": f"call{number}"}


CHATML = chatml()
CALLS = "{% for c in m.tool_calls %}<tool_call>{{ c.function|tojson }}</tool_call>{% endfor %}"
# It keeps the reasoning of the last turn only, also where that stands in the content.
AGENT = "{% if tools %}<|im_start|>tools\n{{ tools|tojson }}<|im_end|>{% endif %}" + chatml(
    "{% if loop.last and m.reasoning_content is defined %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{% if m.role == 'tool' %}<tool_response>{{ m.content }}</tool_response>"
    "{% elif m.role == 'assistant' and not loop.last %}{{ (m.content or '').split('</think>')[-1] }}"
    "{% else %}{{ m.content or '' }}{% endif %}" + CALLS
)
FOLDS_THE_SYSTEM = (
    "{% for m in messages[1:] %}{% if m.role == 'user' %}"
    "[INST] {{ (messages[0].content + '\n' if loop.first else '') + m.content }} [/INST]"
    "{% else %} {{ m.content|trim }}{{ eos_token }}{% endif %}{% endfor %}"
)

CITY = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "description": "Thé weather", "parameters": CITY}}]


def random_conversation(chance, markers, reasons):
    """Messages as OpenAI's client leaves them, and their tools."""

    def text():
        words = ["Hello", "the river", " ", "\n", "\n\n", "é東🙂", '"a"', "42", '{"a":1}', '"\\u00e9"', *markers]
        return "".join(chance.choices(words, k=chance.randint(1, 4)))

    def content():
        return text() if chance.random() < 0.8 else [{"type": "text", "text": text()} for _ in range(2)]

    def said(content, **fields):
        return reply(content, **fields, **({"reasoning_content": text()} if reasons and chance.random() < 0.4 else {}))

    tools, messages = TOOLS if chance.random() < 0.5 else None, [system(content()) for _ in range(chance.randint(0, 2))]
    for turn in range(chance.randint(1, 3)):
        messages += [user(content()) for _ in range(chance.choice([1, 1, 1, 2]))]
        if tools and chance.random() < 0.6:
            ids = [f"abcDEF1{turn}{number}" for number in range(chance.randint(1, 2))]
            function = lambda: {"name": "weather", "arguments": json.dumps({"city": text(), "days": 3})}  # noqa: E731
            calls = [{"id": id_, "type": "function", "function": function()} for id_ in ids]
            messages.append(said(chance.choice([None, None, text()]), tool_calls=calls))
            messages += [result(text()) | {"tool_call_id": id_} for id_ in chance.sample(ids, len(ids))]
        messages += [said(text()) for _ in range(chance.choice([1, 1, 1, 2]))]
    return messages[: chance.choice([-1, -1, len(messages)])], tools
