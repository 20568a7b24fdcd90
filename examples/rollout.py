"""A rollout with a tool call, for reinforcement learning: each prompt goes on from the very ids that were sampled."""

from pathlib import Path

from autotok import AutoTokenizer

TEMPLATE = """\
{% if tools %}<|im_start|>tools
{{ tools|tojson }}<|im_end|>
{% endif %}
{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}{% for call in message.tool_calls %}<tool_call>{{ call.function|tojson }}</tool_call>{% endfor %}
<|im_end|>
{% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer", chat_template=TEMPLATE)
replies = iter(['<tool_call>{"name":"temperature","arguments":{"city":"Oslo"}}</tool_call>', "It is 21 degrees."])


def sample(prompt_ids):
    """Stands in for the model, which would generate up to one of `tokenizer.stop_token_ids`."""
    return tokenizer.encode(next(replies) + "<|im_end|>", add_special_tokens=False)


def temperature(city: str) -> float:
    """Look up the current temperature.

    Args:
        city: The city's name
    """
    return 21.0


question, tools = {"role": "user", "content": "How warm is it in Oslo?"}, [temperature]
prompt = tokenizer.apply_chat_template([question], tools, add_generation_prompt=True)["input_ids"]
loss_mask = []
while True:
    completion = sample(prompt)
    loss_mask += [0] * (len(prompt) - len(loss_mask)) + [1] * len(completion)
    calls = tokenizer.parse_response(completion, prefix=prompt, tools=tools).get("tool_calls")
    if not calls:
        break
    results = [{"role": "tool", "content": str(temperature(**call["function"]["arguments"]))} for call in calls]
    prompt = tokenizer.bridge_to_next_turn(prompt, completion, results, tools)["input_ids"]

print(tokenizer.decode(prompt + completion))
print(f"The loss counts {sum(loss_mask)} of {len(loss_mask)} tokens.")
