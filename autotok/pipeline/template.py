"""Where special tokens go around one text or a pair."""

from collections.abc import Callable, Sequence, Sized
from typing import Any, NamedTuple, Self, TypeVar

from autotok.pipeline.stages import Stage

Value = TypeVar("Value")


class Slot(NamedTuple):
    """One place in a template: text 0 or 1, or else the special token `token_id`."""

    text: int | None
    token_id: int
    type_id: int


class SpecialTokenLayout:
    """The slots for one shape of input, and the columns that follow from them."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = tuple(slots)
        self.special_count = sum(slot.text is None for slot in slots)
        self.only_type_id = slots[0].type_id if len({slot.type_id for slot in slots}) == 1 else None
        places = [at for at, slot in enumerate(slots) if slot.text is not None]
        ids = [slot.token_id for slot in slots]
        self._around = (ids[: places[0]], ids[places[0] + 1 :]) if len(places) == 1 else None

    def bare(self) -> "SpecialTokenLayout":
        """The same without special tokens."""
        return SpecialTokenLayout([slot for slot in self.slots if slot.text is not None])

    def arrange(self, texts: Sequence[Sequence[Value]], filler: Value) -> list[Value]:
        """One column: the values of each text in its place, and `filler` for each special token."""
        column: list[Value] = []
        for text, _, _ in self.slots:
            column += [filler] if text is None else texts[text]
        return column

    def ids(self, texts: Sequence[Sequence[int]]) -> list[int]:
        column: list[int] = []
        for text, token_id, _ in self.slots:
            column += [token_id] if text is None else texts[text]
        return column

    def wrap(self, texts: Sequence[list[int]]) -> list[int]:
        """`ids`, which may use up the lists that it is given: that saves copying a single text."""
        if self._around is None or len(texts) > 1:
            return self.ids(texts)
        ids = texts[0]
        ids[:0] = self._around[0]
        ids += self._around[1]
        return ids

    def type_ids(self, texts: Sequence[Sized]) -> list[int]:
        column: list[int] = []
        for text, _, type_id in self.slots:
            column += [type_id] * (1 if text is None else len(texts[text]))
        return column

    def special_mask(self, texts: Sequence[Sequence[int]]) -> list[int]:
        return self.arrange([[0] * len(ids) for ids in texts], 1)


class SpecialTokenTemplate(NamedTuple):
    single: tuple[Slot, ...] = (Slot(0, -1, 0),)
    pair: tuple[Slot, ...] = (Slot(0, -1, 0), Slot(1, -1, 1))

    @classmethod
    def parse(cls, single: str, pair: str, id_of: Callable[[str], int | None]) -> Self:
        """Read `"cls A sep B:1 sep:1"`: A and B are the texts, and a name that has no id is left out."""

        def slots(spelled: str) -> tuple[Slot, ...]:
            found = []
            for word in spelled.split():
                name, _, digits = word.rpartition(":")
                name, type_id = (name, int(digits)) if name and digits.isdigit() else (word, 0)
                if name in ("A", "B"):
                    found.append(Slot("AB".index(name), -1, type_id))
                elif (token_id := id_of(name)) is not None:
                    found.append(Slot(None, token_id, type_id))
            return tuple(found)

        return cls(slots(single), slots(pair))

    def has(self, token_id: int | None, *, leading: bool) -> bool:
        """Whether a single text has this token before it (`leading`) or after it."""
        side = self.single if leading else self.single[::-1]
        for slot in side:
            if slot.text is not None:
                break
            if slot.token_id == token_id:
                return True
        return False

    def replacing(self, old: int, new: int, *, leading: bool) -> "SpecialTokenTemplate":
        """Another token in each place where `old` stands before a text (`leading`) or after one."""
        step = 1 if leading else -1

        def changed(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
            result, pending = list(slots[::step]), None
            for at, slot in enumerate(result):
                if slot.text is None:
                    pending = at if slot.token_id == old else pending
                elif pending is not None:
                    result[pending], pending = result[pending]._replace(token_id=new), None
            return tuple(result[::step])

        return SpecialTokenTemplate(changed(self.single), changed(self.pair))

    def switch(self, token_id: int, on: bool, *, leading: bool, both_texts: bool = True) -> "SpecialTokenTemplate":
        """Add or remove one token on one side of the texts, and leave the rest."""
        if on == self.has(token_id, leading=leading):
            return self
        step = 1 if leading else -1

        def changed(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
            result: list[Slot] = []
            start = 0  # where the run of special tokens beside the next text begins
            for slot in slots[::step]:
                if slot.text is not None:
                    if not on:
                        beside = [i for i in range(start, len(result)) if result[i].token_id == token_id]
                        if beside:
                            del result[beside[-1]]
                    elif both_texts or not leading or slot.text == 0:
                        result.insert(len(result) if start else 0, Slot(None, token_id, slot.type_id))
                    start = len(result) + 1
                result.append(slot)
            return tuple(result[::step])

        return SpecialTokenTemplate(changed(self.single), changed(self.pair))

    def to_stage(self, token_of: Callable[[int], str]) -> Stage:
        """The post-processor of tokenizer.json that does the same."""
        special: dict[str, Any] = {}

        def piece(slot: Slot) -> dict[str, Any]:
            if slot.text is not None:
                return {"Sequence": {"id": "AB"[slot.text], "type_id": slot.type_id}}
            token = token_of(slot.token_id)
            special[token] = {"id": token, "ids": [slot.token_id], "tokens": [token]}
            return {"SpecialToken": {"id": token, "type_id": slot.type_id}}

        single, pair = list(map(piece, self.single)), list(map(piece, self.pair))
        return {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": special}
