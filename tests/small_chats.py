"""Small templates with the habits of published ones, and helpers that write conversations."""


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
