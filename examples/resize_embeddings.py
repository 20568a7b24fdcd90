"""Fit a model's embeddings to a pruned and to an extended vocabulary. Needs torch and transformers, and the hub."""

import inspect
import textwrap

import torch
from transformers import AutoModelForCausalLM

from autotok import AutoTokenizer

NAME = "distilbert/distilgpt2"


def resized_model(change):
    """Each new row is the mean of the old rows that spell its token, so an old token keeps its row."""
    model, tokenizer = AutoModelForCausalLM.from_pretrained(NAME), change.tokenizer

    def tables():
        """A model may share the first two, and may lack the third."""
        inputs, outputs = model.get_input_embeddings(), model.get_output_embeddings()
        return [table for table in (inputs.weight, outputs.weight, outputs.bias) if table is not None]

    rows = [torch.stack([table[ids or [0]].mean(0) for ids in change.source_ids]) for table in tables()]
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for table, new_rows in zip(tables(), rows, strict=True):
        table.copy_(new_rows)
    for config in (model.config, model.generation_config):
        config.bos_token_id, config.pad_token_id = tokenizer.bos_token_id, tokenizer.pad_token_id
        config.eos_token_id = tokenizer.stop_token_ids
    return model


def logits(model, tokenizer, text):
    return model(**tokenizer(text, return_tensors="pt")).logits


torch.set_grad_enabled(False)
corpus = [inspect.getsource(module) for module in (inspect, textwrap)]
text = inspect.getsource(textwrap.indent)
tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModelForCausalLM.from_pretrained(NAME)

pruned = tokenizer.prune_vocabulary([*corpus, text])
small = resized_model(pruned)
kept = [old for (old,) in pruned.source_ids]
before, after = logits(model, tokenizer, text)[..., kept], logits(small, pruned.tokenizer, text)
torch.testing.assert_close(after, before)
print(f"Pruned: {len(tokenizer):,} -> {len(pruned.tokenizer):,} tokens")
print(f"  parameters: {model.num_parameters():,} -> {small.num_parameters():,}")
print(f"  largest change of a kept token's logit: {(after - before).abs().max():.1e}")

extended = tokenizer.extend_vocabulary(corpus, 200)
large = resized_model(extended)  # it needs fine-tuning to make use of the new tokens
lengths = logits(model, tokenizer, text).shape[1], logits(large, extended.tokenizer, text).shape[1]
print(f"Extended: {len(tokenizer):,} -> {len(extended.tokenizer):,} tokens")
print(f"  length of the text: {lengths[0]} -> {lengths[1]} tokens")
