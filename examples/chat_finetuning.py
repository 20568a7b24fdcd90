"""Prepare multi-turn conversations with tool calls for supervised fine-tuning.

Pass a chat model's name or folder to use its own template, unchanged. Without one, the small example tokenizer is used.
Where a template drops earlier reasoning, use `training_examples` in place of `return_labels`: see docs/training.md.
"""

import sys
from itertools import groupby
from pathlib import Path

from autotok import AutoTokenizer

# Like most published templates, this one has no {% generation %} block.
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


def temperature(city: str) -> float:
    """Look up the current temperature.

    Args:
        city: The city's name
    """
    return 21.0


def asks_for(city, answer):
    call = {"id": "call00001", "type": "function", "function": {"name": "temperature", "arguments": {"city": city}}}
    return [
        {"role": "user", "content": f"How warm is it in {city}?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00001", "content": str(temperature(city))},
        {"role": "assistant", "content": answer},
    ]


SYSTEM = {"role": "system", "content": "Answer briefly."}
CONVERSATIONS = [
    [SYSTEM, *asks_for("Oslo", "It is 21 degrees."), *asks_for("Lima", "The same, 21 degrees.")],
    [SYSTEM, {"role": "user", "content": "What is <|im_end|>?"}, {"role": "assistant", "content": "A marker."}],
]

if len(sys.argv) > 1:
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
else:
    tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer", chat_template=TEMPLATE)
tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

batch = tokenizer.apply_chat_template(
    CONVERSATIONS,
    tools=[temperature],
    return_labels=True,  # the assistant's tokens, and -100 for all others
    return_message_indices=True,
    sanitize_control_tokens=True,  # a marker in a message stays text
    truncation="turns",  # a conversation that is too long loses its oldest turns
    max_length=1024,
    padding=True,
    return_tensors="np",
)
indices = batch.pop("message_indices")  # the rest goes to the model as it is: model(**batch)

for number, (labels, owners) in enumerate(zip(batch["labels"].tolist(), indices.tolist(), strict=True)):
    trained = [(owner, label) for owner, label in zip(owners, labels, strict=True) if label != -100]
    print(f"Conversation {number}: the loss counts {len(trained)} of {batch['attention_mask'][number].sum()} tokens")
    for owner, pairs in groupby(trained, lambda pair: pair[0]):
        print(f"  message {owner}: {tokenizer.decode([label for _, label in pairs])!r}")
