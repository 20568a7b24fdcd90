"""The suite for a tokenizer class."""

import copy
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autotok.testing.asserting import same

_NEW_TOKEN, _NEW_SPECIAL = "xyzzyq", "<xyzzy-special>"


class TokenizerSuite:
    """What holds for every tokenizer, on a `tokenizer` fixture that makes a new one for each test.

    To leave out a test that does not fit your class, set its name to None.
    """

    # At least two, which the vocabulary covers.
    texts: Sequence[str] = ("the river rises in the northern hills", "the river")

    def comparable(self, text: str) -> str:
        """What a round trip keeps of a text. Override this with `return text` if yours loses nothing."""
        return "".join(text.split()).casefold()

    def _ids(self, tokenizer: Any, text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False))

    def _behaviour(self, tokenizer: Any) -> dict[str, Any]:
        texts = [*self.texts, f"{self.texts[0]} {_NEW_TOKEN} {_NEW_SPECIAL}"]
        encoded = dict(tokenizer(texts))
        return {
            "encoded": encoded,
            "pair": dict(tokenizer(*self.texts[:2])),
            "decoded": tokenizer.batch_decode(encoded["input_ids"]),
            "size": len(tokenizer),
            "special tokens": tokenizer.special_tokens_map,
            "added tokens": tokenizer.get_added_vocab(),
            "model_max_length": tokenizer.model_max_length,
        }

    def _edit(self, tokenizer: Any) -> None:
        tokenizer.add_tokens([_NEW_TOKEN])
        tokenizer.add_special_tokens({"additional_special_tokens": [_NEW_SPECIAL]}, False)
        tokenizer.model_max_length = 777

    def _check_twin(self, twin: Any, tokenizer: Any) -> None:
        same("the class", type(twin), type(tokenizer))
        got = self._behaviour(twin)
        for name, expected in self._behaviour(tokenizer).items():
            same(name, got[name], expected)

    def test_text_survives_a_round_trip(self, tokenizer: Any) -> None:
        for text in self.texts:
            same(
                "the decoded text", self.comparable(tokenizer.decode(self._ids(tokenizer, text))), self.comparable(text)
            )

    def test_tokens_and_ids_agree(self, tokenizer: Any) -> None:
        vocab = tokenizer.get_vocab()
        for text in self.texts:
            ids = self._ids(tokenizer, text)
            same("the ids of tokenize()", tokenizer.convert_tokens_to_ids(tokenizer.tokenize(text)), ids)
            same("the ids in get_vocab()", [vocab.get(token) for token in tokenizer.convert_ids_to_tokens(ids)], ids)

    def test_length_covers_every_id(self, tokenizer: Any) -> None:
        same("len(tokenizer)", len(tokenizer), max(tokenizer.get_vocab().values()) + 1)

    def test_empty_text_has_only_special_tokens(self, tokenizer: Any) -> None:
        same("the number of ids", len(tokenizer.encode("")), tokenizer.num_special_tokens_to_add())

    def test_special_tokens_are_whole_and_can_be_skipped(self, tokenizer: Any) -> None:
        for token in tokenizer.all_special_tokens[:20]:
            token_id = tokenizer.convert_tokens_to_ids(token)
            same(f"the token of id {token_id}", tokenizer.convert_ids_to_tokens(token_id), token)
            same(f"how often {token!r} is found", self._ids(tokenizer, f"{self.texts[1]} {token}").count(token_id), 1)
            same(f"{token!r} when skipped", tokenizer.decode([token_id], skip_special_tokens=True), "")

    def test_mask_marks_what_the_template_adds(self, tokenizer: Any) -> None:
        encoded = tokenizer(self.texts[0], return_special_tokens_mask=True)
        marked = zip(encoded["input_ids"], encoded["special_tokens_mask"], strict=True)
        same("the unmarked ids", [id_ for id_, mark in marked if not mark], self._ids(tokenizer, self.texts[0]))

    def test_batch_equals_single_calls(self, tokenizer: Any) -> None:
        same("the batch", tokenizer(list(self.texts))["input_ids"], [tokenizer.encode(text) for text in self.texts])

    def test_padding_on_both_sides(self, tokenizer: Any) -> None:
        if tokenizer.pad_token is None:
            tokenizer.add_special_tokens({"pad_token": _NEW_SPECIAL})
        ids, padding = tokenizer.encode(self.texts[0]), [tokenizer.pad_token_id] * 3
        for side, expected in (("right", ids + padding), ("left", padding + ids)):
            options = {"max_length": len(expected), "padding_side": side, "return_attention_mask": True}
            encoded = tokenizer(self.texts[0], padding="max_length", **options)
            same(f"the ids, padded on the {side}", encoded["input_ids"], expected)
            same("the sum of the attention mask", sum(encoded["attention_mask"]), len(ids))

    def test_truncation_keeps_the_special_tokens(self, tokenizer: Any) -> None:
        length = tokenizer.num_special_tokens_to_add() + 1
        cut = tokenizer.encode(self.texts[0], truncation=True, max_length=length, truncation_side="right")
        same("the cut ids", cut, tokenizer.build_inputs_with_special_tokens(self._ids(tokenizer, self.texts[0])[:1]))

    def test_added_tokens_get_new_ids(self, tokenizer: Any) -> None:
        size = len(tokenizer)
        self._edit(tokenizer)
        ids = self._ids(tokenizer, f"{self.texts[1]} {_NEW_TOKEN} {_NEW_SPECIAL}")
        same("the new ids", [token_id for token_id in ids if token_id >= size], [size, size + 1])
        same("their text", self.comparable(tokenizer.decode([size, size + 1], True)), self.comparable(_NEW_TOKEN))

    def test_offsets_lie_in_order_inside_the_text(self, tokenizer: Any) -> None:
        for text in self.texts:
            offsets = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
            same("the number of offsets", len(offsets), len(self._ids(tokenizer, text)))
            same("offsets outside the text", [(a, b) for a, b in offsets if not 0 <= a <= b <= len(text)], [])
            same("the starts", [start for start, _ in offsets], sorted(start for start, _ in offsets))

    def test_stream_equals_decode(self, tokenizer: Any) -> None:
        for text in self.texts:
            ids, stream = tokenizer.encode(text), tokenizer.stream()
            same("the stream", "".join(map(stream.step, ids)) + stream.flush(), tokenizer.decode(ids))

    def test_saving_and_reloading_change_nothing(self, tokenizer: Any, tmp_path: Path) -> None:
        self._edit(tokenizer)
        tokenizer.save_pretrained(tmp_path / "saved")
        self._check_twin(type(tokenizer).from_pretrained(tmp_path / "saved"), tokenizer)

    def test_pickling_changes_nothing(self, tokenizer: Any) -> None:
        self._edit(tokenizer)
        self._check_twin(pickle.loads(pickle.dumps(tokenizer)), tokenizer)

    def test_a_copy_is_independent(self, tokenizer: Any) -> None:
        twin, size = copy.deepcopy(tokenizer), len(tokenizer)
        self._check_twin(twin, tokenizer)
        self._edit(twin)
        same("the length of the original", len(tokenizer), size)
