"""Rows per second from a JSON Lines file of conversations to `input_ids` and `labels` on disk, beside TRL.

TRL's side is what SFTTrainer does to a data set with assistant_only_loss, on transformers' tokenizer. Each side runs in
one process, after a small file that warms it up. The figures are processor time, the best of the rounds, and each round
has other text. The first round also pays for autotok's tables, so run at least two. It needs torch, TRL and pyarrow.
"""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path

os.environ["TOKENIZERS_PARALLELISM"] = "false"

import datasets
import transformers
import trl

from autotok import AutoTokenizer
from autotok.corpus.chat_packing import pack_chats
from autotok.corpus.chats import ChatTasks
from autotok.corpus.inputs import Reading
from autotok.corpus.workers import Workers


def write_conversations(path, words, count, replies):
    def text(length):
        start = random.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            turns = [(("user", text(40)), ("assistant", text(160))) for _ in range(replies)]
            messages = [{"role": role, "content": content} for turn in turns for role, content in turn]
            print(json.dumps({"messages": messages}), file=file)


def ours(folder, engine):
    tasks = ChatTasks(AutoTokenizer.from_pretrained(folder, engine=engine), Reading(whole=True), {})
    return lambda path: pack_chats(tasks, [str(path)], f"{path}.packed", Workers(1))["rows"]


def theirs(folder, scratch):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))
    config = trl.SFTConfig(
        scratch, assistant_only_loss=True, max_length=None, use_cpu=True, bf16=False, report_to="none"
    )
    first = datasets.Dataset.from_list(
        [{"messages": [{"role": role, "content": "a"} for role in ("user", "assistant")]}]
    )
    trainer = trl.SFTTrainer(model, config, train_dataset=first, processing_class=tokenizer)

    def prepare(path):
        rows = datasets.Dataset.from_json(str(path), cache_dir=scratch)
        return len(trainer._prepare_dataset(rows, tokenizer, config, False, None, "train"))

    return prepare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="tokenizers whose chat template TRL has a training variant of")
    parser.add_argument("--corpus", type=Path, required=True, help="a JSON file with a list of documents")
    parser.add_argument("--replies", type=int, nargs="+", default=[1, 3, 10], help="in each conversation")
    parser.add_argument("--size", type=int, default=900, help="replies in a file")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--engine", default="auto")
    options = parser.parse_args()
    words = " ".join(json.loads(options.corpus.read_text(encoding="utf-8"))).split()
    random.seed(0)
    datasets.disable_progress_bars()
    # Each map hashes the tokenizer for its cache. That takes seconds for any number of rows, so TRL is spared it.
    for module in (datasets.fingerprint, datasets.arrow_dataset):
        module.update_fingerprint = lambda *_, **__: datasets.fingerprint.generate_random_fingerprint()
    print("| Tokenizer | Replies | autotok, conversations/s | rows/s | TRL, rows/s | Times |\n" + "|---" * 6 + "|")
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as scratch:
            sides = [ours(folder, options.engine), theirs(folder, scratch)]
            write_conversations(path := Path(scratch, "warm.jsonl"), words, 200, 2)
            for side in sides:
                side(path)
            for replies in options.replies:
                count, best, rows = options.size // replies, [float("inf")] * 2, [0, 0]
                for number in range(options.rounds):
                    write_conversations(path := Path(scratch, f"{replies}-{number}.jsonl"), words, count, replies)
                    for at, side in enumerate(sides):
                        start = time.process_time()
                        rows[at] = side(path)
                        best[at] = min(best[at], time.process_time() - start)
                rates = " | ".join(
                    f"{n / seconds:,.0f}" for n, seconds in [(count, best[0]), *zip(rows, best, strict=True)]
                )
                print(
                    f"| {Path(folder).name} | {replies} | {rates} | {rows[0] / best[0] / (rows[1] / best[1]):.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
