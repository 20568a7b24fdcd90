"""Build a chat prompt, and print a reply while its ids arrive."""

from pathlib import Path

from autotok import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer")

messages = [{"role": "user", "content": "Say hello in Korean."}]
prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True).input_ids
print(tokenizer.decode(prompt), end="")

# A model would generate these. Each Korean letter takes several ids, and the stream waits for the last of them.
reply = [*tokenizer.encode("It is 안녕하세요."), tokenizer.eos_token_id]

stream = tokenizer.stream(prompt, skip_special_tokens=True)
for token_id in reply:
    print(stream.step(token_id), end="", flush=True)
print(stream.flush())
