"""BPE over characters, as subword-nmt and fastBPE write it: the merges mark the end of a word with `</w>`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain

from autotok.engine.models.bpe import BPE
from autotok.errors import MergeError
from autotok.family.recipes import Files, Settings
from autotok.files.source import REPLACE_IT, Source
from autotok.formats.vocab_files import read_merge_lines, read_vocab_json
from autotok.pipeline import stages
from autotok.pipeline.model import Model, bpe, custom_model, unmatchable
from autotok.pipeline.pipeline import Pipeline
from autotok.pipeline.stages import Stage

END_OF_WORD = "</w>"


@dataclass(frozen=True)
class CharacterBPERecipe:
    """The file in `role` is a JSON vocabulary whose word-final tokens end in `</w>`; `merges_file` has the merges."""

    normalizers: tuple[Stage, ...] = ()
    pre_tokenizers: tuple[Stage, ...] = (stages.pre_tokenizer("WhitespaceSplit"),)
    decoders: tuple[Stage, ...] = (stages.decoder("BPEDecoder"),)
    role: str = "vocab_file"

    def __call__(self, files: Files, settings: Settings) -> Pipeline:
        model = character_bpe(read_vocab_json(files[self.role]), files["merges_file"], settings.get("unk_token"))
        return Pipeline(model, self.normalizers, self.pre_tokenizers, self.decoders)


def character_bpe(vocab: Mapping[str, int], merges_file: Source, unk_token: str | None) -> Model:
    """The model for tokens that end in `</w>` at the end of a word.

    A merge may pass through a piece that the vocabulary lacks, and a piece that stays so is unknown. tokenizer.json
    cannot say that, so such files get a model that runs in Python.
    """
    merges = read_merge_pairs(merges_file)
    if all(left in vocab and right in vocab and left + right in vocab for left, right in merges):
        return Model(lambda: bpe(vocab, merges, unk_token=unk_token, end_of_word_suffix=END_OF_WORD))
    cut = word_cutter(merges)

    def tokens(word: str) -> list[str]:
        *inner, last = cut(word)
        return [*inner, last + END_OF_WORD]

    return custom_model(vocab, tokens, unk_token, lambda token: token.removesuffix(END_OF_WORD))


def read_merge_pairs(source: Source) -> list[tuple[str, str]]:
    """Lines of "left right", with or without a count after them."""
    pairs = []
    for number, line in enumerate(read_merge_lines(source), 1):
        fields = line.split()
        if len(fields) > 1:
            pairs.append((fields[0], fields[1]))
        elif " " not in line:  # else it merges some rare space character, which no word holds
            raise MergeError(source.name, number, f"is {line!r:.60}, not two tokens", REPLACE_IT)
    return pairs


def word_cutter(merges: list[tuple[str, str]]) -> Callable[[str], list[str]]:
    """A function from a word to the pieces that these merges leave, whatever the vocabulary."""
    unmerged = unmatchable("letter")  # stands for any letter that no merge has

    def stage() -> Stage:
        symbols = dict.fromkeys(chain([unmerged], chain.from_iterable(merges), map("".join, merges)))
        ids = {symbol: number for number, symbol in enumerate(symbols)}
        return bpe(ids, merges, unk_token=unmerged, end_of_word_suffix=END_OF_WORD)

    model = BPE(Model(stage))
    return lambda word: [word[start:end] for _, start, end in model.cut(word)]
