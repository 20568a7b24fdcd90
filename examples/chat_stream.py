"""Build a chat prompt, and parse and print a reply while its ids arrive."""

from pathlib import Path

from autotok import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer")

messages = [{"role": "user", "content": "Say hello in Korean."}]
prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True).input_ids
print(tokenizer.decode(prompt), end="")

# A model would generate these. Each Korean letter takes several ids, and the parser waits for the last of them.
reply = [*tokenizer.encode("It is 안녕하세요."), tokenizer.eos_token_id]

parser = tokenizer.get_response_parser(prefix=prompt, token_ids=True)
for token_id in reply:
    for event in parser.feed(token_id):
        if event["type"] == "region_chunk" and event["field"] == "content":
            print(event["text"], end="", flush=True)
message, _ = parser.finalize()
print()
assert message == {"role": "assistant", "content": "It is 안녕하세요."}
