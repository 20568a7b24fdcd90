"""Time apply_chat_template with masks and other options against a plain call, for conversations of growing length.

The figures are processor time, the best of several rounds. Each call gets other text, unless --repeat is given.
"""

import argparse
import json
import random
import time
from pathlib import Path

from autotok import AutoTokenizer

CALLS = {
    "plain": {},
    "masks": {"return_assistant_tokens_mask": True},
    "labels and indices": {"return_labels": True, "return_message_indices": True},
    "sanitized": {"sanitize_control_tokens": True},
}


def conversation(words, messages, length):
    starts = [random.randrange(len(words) - length) for _ in range(messages)]
    texts = [" ".join(words[start : start + length]) for start in starts]
    return [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(texts)]


def milliseconds(tokenizer, conversations, options):
    start = time.process_time()
    for messages in conversations:
        tokenizer.apply_chat_template(messages, **options)
    return (time.process_time() - start) * 1000 / len(conversations)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--corpus", type=Path, required=True, help="a JSON file with a list of documents")
    parser.add_argument("--messages", type=int, nargs="+", default=[2, 20, 200, 2000])
    parser.add_argument("--words", type=int, default=40, help="in each message")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--slow", action="store_true", help="load with use_fast=False")
    parser.add_argument("--repeat", action="store_true", help="one conversation, so that its ids come from the cache")
    options = parser.parse_args()
    words = " ".join(json.loads(options.corpus.read_text(encoding="utf-8"))).split()
    random.seed(0)
    print(
        "| Tokenizer | Messages | Plain, ms |", " | ".join(f"{name.capitalize()}, times" for name in [*CALLS][1:]), "|"
    )
    print("|---" * (2 + len(CALLS)) + "|")
    for folder in options.folders:
        tokenizer = AutoTokenizer.from_pretrained(folder, use_fast=not options.slow, model_max_length=10**9)
        for call in CALLS.values():  # the first call builds tables and probes the template
            milliseconds(tokenizer, [conversation(words, 200, options.words)], call)
        for count in options.messages:
            best = dict.fromkeys(CALLS, float("inf"))
            repeated = options.repeat and conversation(words, count, options.words)
            for _ in range(options.rounds):
                for name, call in CALLS.items():
                    chats = [repeated or conversation(words, count, options.words) for _ in range(max(1, 400 // count))]
                    best[name] = min(best[name], milliseconds(tokenizer, chats, call))
            plain, *others = best.values()
            print(f"| {folder.name} | {count} | {plain:.2f} |", " | ".join(f"{ms / plain:.1f}" for ms in others), "|")


if __name__ == "__main__":
    main()
