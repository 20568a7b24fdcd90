import json
import random

import pytest
import small

from autotok.errors import InputError


def test_the_texts_get_the_same_tokens(any_tokenizer, lines):
    old, chance = any_tokenizer, random.Random(0)
    for _ in range(5):
        texts = [*chance.sample(lines, 3), "☃ and ሰላም"]
        new, source_ids = old.prune_vocabulary(texts)
        assert len(new) == len(source_ids) < len(old)
        old_ids = [old_id for (old_id,) in source_ids]
        assert old_ids == sorted(set(old_ids))
        assert new.convert_ids_to_tokens(list(range(len(new)))) == old.convert_ids_to_tokens(old_ids)
        for pair in zip(texts, [None, *texts], strict=False):
            assert [old_ids[token_id] for token_id in new.encode(*pair)] == old.encode(*pair)


def test_only_what_is_needed_stays(make):
    new, _ = make("gpt2").prune_vocabulary([" the"])
    merges = [line.split() for line in small.lines("byte_level-merges.txt")[1:]]
    halves = {left + right: [left, right] for left, right in merges}
    needed = ["Ġthe"]
    for token in needed:
        needed += halves.get(token, [])
    assert {token for token in new.get_vocab() if len(token) > 1} == {"<|endoftext|>", *filter(halves.get, needed)}


@pytest.mark.parametrize("size", [None, 280])
@pytest.mark.parametrize("kind", ["gpt2", "roberta", "llama", "ranks"])
def test_any_text_can_still_be_encoded(make, kind, size, lines):
    new, _ = make(kind).prune_vocabulary(["river"], size)
    for text in [*lines, "".join(map(chr, range(1, 300))) + "😀"]:
        assert new.decode(new.encode(text, add_special_tokens=False)) == text


@pytest.mark.parametrize("kind", small.KINDS)
def test_a_size_is_met_exactly_and_makes_nothing_unknown(make, kind, lines):
    old, texts = make(kind), lines[:6]
    needed = len(old.prune_vocabulary(texts).tokenizer)
    unknown = [row.count(old.unk_token_id) for row in old(texts)["input_ids"]]
    lengths = []
    for size in (needed - 30, needed - 10, needed, needed + 7, len(old)):
        new, _ = old.prune_vocabulary(texts, size)
        rows = new(texts)["input_ids"]
        assert len(new) == size
        assert [row.count(new.unk_token_id) for row in rows] == unknown
        lengths.append(sum(map(len, rows)))
    assert lengths[0] > lengths[2] == lengths[4] == sum(map(len, old(texts)["input_ids"]))


def test_a_word_that_wordpiece_gets_stuck_in_stays_unknown(load, tmp_path):
    small.write(tmp_path, "vocab.txt", "\n".join([*small.BERT_TOKENS, "a", "x", "ab", "##b", "##bc"]))
    old, text = load(small.config(tmp_path, "BertTokenizer")), "a xbc abc"
    assert old.tokenize(text) == ["a", "x", "##bc", "[UNK]"]
    assert old.prune_vocabulary([text]).tokenizer.tokenize(text) == ["a", "x", "##bc", "[UNK]"]


def test_the_more_frequent_token_stays(make):
    old = make("gpt2")
    assert [old.tokenize(text) for text in ("he", "in")] == [["he"], ["in"]]
    new, _ = old.prune_vocabulary(["he", "in", "in"], 258)
    assert [new.tokenize(text) for text in ("he", "in")] == [["h", "e"], ["in"]]


def test_stop_ids_and_the_chat_follow(load, tmp_path):
    old = load(small.EXAMPLE)
    old.save_pretrained(tmp_path)
    stop = old.convert_tokens_to_ids("Ġthe")
    small.write(tmp_path, "generation_config.json", {"eos_token_id": [600, stop]})
    old = load(tmp_path)
    old.chat_template = "{% for m in messages %}<|im_start|>the river {{ m.content }}<|im_end|>{% endfor %}"
    new, source_ids = old.prune_vocabulary(["x"])
    new.save_pretrained(tmp_path / "new")
    chat = [{"role": "user", "content": "."}]
    for tokenizer in (new, load(tmp_path / "new")):
        assert [source_ids[token_id][0] for token_id in tokenizer.stop_token_ids] == [600, stop, 602]
        ids = tokenizer.apply_chat_template(chat, return_dict=False)
        assert [source_ids[token_id][0] for token_id in ids] == old.apply_chat_template(chat, return_dict=False)


def test_added_tokens_stay_unless_they_are_unused_parts_of_the_model(load, tmp_path):
    document = json.loads((small.EXAMPLE / "tokenizer.json").read_bytes())
    vocab = document["model"]["vocab"]
    vocab |= {token["content"]: token["id"] for token in document["added_tokens"]}
    for name in ("<unused>", "<used>", "<turn>"):
        vocab[name] = len(vocab)
        document["added_tokens"].append({"id": vocab[name], "content": name, "special": False})
    old = load(small.write(tmp_path, "tokenizer.json", document), chat_template="<turn>{{ messages[0].content }}")
    old.add_tokens(["<mine>"])
    new, _ = old.prune_vocabulary(["a<used>"])
    assert set(old.get_added_vocab()) - set(new.get_added_vocab()) == {"<unused>"}


def test_a_sentencepiece_file_is_pruned_too(make, lines, tmp_path):
    import sentencepiece

    new, _ = make("llama").prune_vocabulary(lines[:2])
    new.save_pretrained(tmp_path / "new")
    processor = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "new" / "tokenizer.model"))
    assert processor.vocab_size() == len(new)
    assert processor.encode(lines[0]) == new.encode(lines[0], add_special_tokens=False)


def test_a_size_that_cannot_be_met_is_refused(make):
    with pytest.raises(InputError, match=r"size is 100, but .* take 257 tokens"):
        make("gpt2").prune_vocabulary(["text"], 100)
    with pytest.raises(InputError, match="the letters of the corpus take 8 tokens"):  # 5 special, t, ##h and ##e
        make("bert").prune_vocabulary(["the"], 7)
    with pytest.raises(InputError, match="has only 601 tokens"):
        make("gpt2").prune_vocabulary(["text"], 602)
