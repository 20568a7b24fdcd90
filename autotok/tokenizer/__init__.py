"""The one base class: special and added tokens, batches, alignment, decoding, chat and saving."""
