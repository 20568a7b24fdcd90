"""Train the vocabularies in tests/data and examples/tiny-tokenizer on tests/data/corpus.txt.

Trainers break ties differently from run to run, so the results are committed. After running this, record the
references again (tests/records/record.py). It needs tokenizers 0.2x.
"""

import json
from pathlib import Path

import sentencepiece
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests/data"
LINES = (DATA / "corpus.txt").read_text(encoding="utf-8").splitlines()
CHATML = (
    "{% if tools %}{{ '<|im_start|>system\\n' + tools | tojson + '<|im_end|>\\n' }}{% endif %}"
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' }}"
    "{% if message.role == 'assistant' %}{% generation %}{{ message.content + '<|im_end|>' }}{% endgeneration %}"
    "{% else %}{{ message.content + '<|im_end|>' }}{% endif %}"
    "{{ '\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


def train(model, splitter, trainer, normalizer=None, lines=LINES):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def train_sentencepiece(name, **options):
    with (DATA / name).open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(LINES), model_writer=file, character_coverage=1.0, minloglevel=2, **options
        )


def main():
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    byte_level = train(
        models.BPE(),
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        trainers.BpeTrainer(vocab_size=600, initial_alphabet=alphabet),
        lines=LINES + ["Hello world", "a\n\n    b"] * 3,
    )
    byte_level.model.save(str(DATA), "byte_level")
    trainer = trainers.BpeTrainer(vocab_size=560, end_of_word_suffix="</w>")
    train(models.BPE(), pre_tokenizers.BertPreTokenizer(), trainer).model.save(str(DATA), "characters")
    cased = normalizers.BertNormalizer(lowercase=False)
    trainer = trainers.WordPieceTrainer(vocab_size=560)
    train(models.WordPiece(), pre_tokenizers.BertPreTokenizer(), trainer, cased).model.save(str(DATA), "wordpiece")
    train_sentencepiece("unigram.model", vocab_size=340, hard_vocab_limit=False)
    like_llama = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "byte_fallback": True}
    train_sentencepiece("bpe.model", model_type="bpe", vocab_size=720, **like_llama)

    example = ROOT / "examples/tiny-tokenizer"
    byte_level.decoder = decoders.ByteLevel()
    byte_level.add_special_tokens(["<|pad|>", "<|im_start|>", "<|im_end|>"])
    byte_level.save(str(example / "tokenizer.json"), pretty=False)
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "model_max_length": 512}
    config |= {"eos_token": "<|im_end|>", "pad_token": "<|pad|>", "model_input_names": ["input_ids", "attention_mask"]}
    (example / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n")
    (example / "chat_template.jinja").write_text(CHATML)


if __name__ == "__main__":
    main()
