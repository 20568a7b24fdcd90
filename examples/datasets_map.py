"""Tokenize a dataset in two processes. Needs datasets."""

from pathlib import Path

from datasets import Dataset

from autotok import AutoTokenizer


def tokenize(batch, tokenizer):
    return tokenizer(batch["text"], truncation=True, max_length=32)


if __name__ == "__main__":
    tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer")
    dataset = Dataset.from_dict({"text": [f"The river passes {count} towns." for count in range(1000)]})
    # Use does not change the tokenizer's pickle, so the fingerprint of this step stays the same and its cache valid.
    dataset = dataset.map(tokenize, batched=True, num_proc=2, fn_kwargs={"tokenizer": tokenizer})
    print(dataset)
    print(tokenizer.decode(dataset[999]["input_ids"]))
