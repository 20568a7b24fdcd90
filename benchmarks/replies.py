"""Time one streamed step of parsing a reply from ids, beside transformers 5.27 if that is installed.

Both parse with the same response template, the one that `autotok convert --response-template` saves. The figures are
processor time in microseconds for each id, the best of several rounds.
"""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
import time
from functools import partial

from autotok import AutoTokenizer

SENTENCE = "The river rises in the hills, and it doesn't reach the sea (12,345 km away) until spring.\n"
PARAMETERS = {"type": "object", "properties": {"text": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "write", "description": "Writes a file.", "parameters": PARAMETERS}}]
QUESTION = {"role": "user", "content": "Tell me of the river."}


def replies(sentences):
    call = {"type": "function", "function": {"name": "write", "arguments": {"text": SENTENCE * sentences}}}
    yield "an answer", {"role": "assistant", "content": SENTENCE * sentences}
    yield "a call", {"role": "assistant", "tool_calls": [call]}


def microseconds(start_stream, ids):
    step = start_stream()
    start = time.process_time()
    for token_id in ids:
        step(token_id)
    return (time.process_time() - start) * 1e6 / len(ids)


def parser_step(tokenizer, prompt):
    return tokenizer.get_response_parser(prefix=prompt, tools=TOOLS, token_ids=True).feed


def completion_step(tokenizer, prompt):
    return tokenizer.completion_stream(prompt, TOOLS).step


def compare(source, folder, options):
    subprocess.run(
        [sys.executable, "-m", "autotok", "convert", source, folder, "--response-template"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    tokenizer = AutoTokenizer.from_pretrained(folder, model_max_length=10**9)
    prompt = tokenizer.apply_chat_template([QUESTION], TOOLS, add_generation_prompt=True).input_ids
    streams = [partial(parser_step, tokenizer, prompt), partial(completion_step, tokenizer, prompt)]
    if importlib.util.find_spec("transformers"):
        import transformers

        streams.append(partial(parser_step, transformers.AutoTokenizer.from_pretrained(folder), prompt))
    for sentences in options.sentences:
        for name, message in replies(sentences):
            labels = tokenizer.apply_chat_template([QUESTION, message], TOOLS, return_labels=True)["labels"]
            steps = [[label] for label in labels if label != -100]
            rounds = [[microseconds(stream, steps) for stream in streams] for _ in range(options.rounds)]
            best = (f"{min(times):.1f}" for times in zip(*rounds, strict=True))
            print(f"| {source.rstrip('/').rpartition('/')[2]} | {name} | {len(steps):,} |", " | ".join(best), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizers", nargs="+", help="folders or hub names, of models that call tools")
    parser.add_argument("--sentences", type=int, nargs="+", default=[20, 400])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| Tokenizer | Reply | Ids | `feed` | `completion_stream` | transformers |\n|---|---|---|---|---|---|")
    for source in options.tokenizers:
        with tempfile.TemporaryDirectory() as folder:
            compare(source, folder, options)


if __name__ == "__main__":
    main()
