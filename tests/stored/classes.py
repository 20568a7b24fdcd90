"""Users' subclasses in the stored pickles, which name this module: a class here is never moved or renamed."""

from pathlib import Path

from autotok import BertTokenizer, PreTrainedTokenizer


class WordList(PreTrainedTokenizer):
    """Reads its own vocabulary, in the style of transformers 4."""

    vocab_files_names = {"vocab_file": "words.txt"}

    def __init__(self, vocab_file, unk_token="<unk>", eos_token="</s>", ignored=".", **kwargs):
        self.words, self.ignored = Path(vocab_file).read_text(encoding="utf-8").split(), ignored
        super().__init__(unk_token=unk_token, eos_token=eos_token, ignored=ignored, **kwargs)

    @property
    def vocab_size(self):
        return len(self.words)

    def get_vocab(self):
        return {word: index for index, word in enumerate(self.words)} | self.added_tokens_encoder

    def _tokenize(self, text):
        return [word.strip(self.ignored) for word in text.split()]

    def _convert_token_to_id(self, token):
        return self.words.index(token) if token in self.words else 0

    def _convert_id_to_token(self, index):
        return self.words[index]

    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        end = [self.eos_token_id]
        return token_ids_0 + end + ([] if token_ids_1 is None else token_ids_1 + end)

    def save_vocabulary(self, save_directory, filename_prefix=None):
        path = Path(save_directory, "words.txt")
        path.write_text("\n".join(self.words), encoding="utf-8")
        return (str(path),)


class OwnState(WordList):
    """Holds what cannot be pickled, so it pickles `self.__dict__` itself, as the SentencePiece classes do."""

    def __init__(self, vocab_file, **kwargs):
        self.split = lambda text: text.lower().split()
        super().__init__(vocab_file, **kwargs)

    def _tokenize(self, text):
        return [word.strip(self.ignored) for word in self.split(text)]

    def __getstate__(self):
        return self.__dict__ | {"split": None}

    def __setstate__(self, state):
        self.__dict__ = state
        self.split = lambda text: text.lower().split()


class NoDigits(BertTokenizer):
    """One hook over a built-in family."""

    def _tokenize(self, text):
        return [token for token in super()._tokenize(text) if not token.removeprefix("##").isdigit()]
