"""Batch rows for training with a data collator of transformers. Needs torch and transformers."""

from pathlib import Path

from torch.utils.data import DataLoader
from transformers import DataCollatorForLanguageModeling

from autotok import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer")
rows = [tokenizer(text) for text in ("The river rises in the hills.", "It reaches the sea.", "Hello", "Goodbye")]

collator = DataCollatorForLanguageModeling(tokenizer, mlm=False, pad_to_multiple_of=8)
for batch in DataLoader(rows, batch_size=2, collate_fn=collator):
    print({name: tuple(column.shape) for name, column in batch.items()})
