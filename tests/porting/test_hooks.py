"""Subclasses in the styles of transformers 4 and PaddleNLP."""

import copy
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
import small

from autotok import AddedToken, BertTokenizer, GPT2Tokenizer, LlamaTokenizer, PreTrainedTokenizer
from autotok.errors import InputError, PluginError
from autotok.porting.adapter import HookAdapter
from autotok.testing import TokenizerSuite

WORDS = ["<unk>", "<pad>", "<s>", "</s>", "the", "river", "rises", "in", "northern", "hills"]


class SuperLast(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": "words.txt"}

    def __init__(self, vocab_file, unk_token="<unk>", eos_token="</s>", do_lower_case=False, **kwargs):
        self.vocab_file, self.do_lower_case = vocab_file, do_lower_case
        self.words = Path(vocab_file).read_text().split()
        super().__init__(unk_token=unk_token, eos_token=eos_token, **kwargs)
        self.end = [self.eos_token_id]

    @property
    def vocab_size(self):
        return len(self.words)

    def get_vocab(self):
        return {self.convert_ids_to_tokens(i): i for i in range(self.vocab_size)} | self.added_tokens_encoder

    def _tokenize(self, text):
        return text.split()

    def _convert_token_to_id(self, token):
        return self.words.index(token) if token in self.words else 0

    def _convert_id_to_token(self, index):
        return self.words[index]

    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return token_ids_0 + self.end + ([] if token_ids_1 is None else token_ids_1 + self.end)

    def save_vocabulary(self, save_directory, filename_prefix):
        return (shutil.copy(self.vocab_file, Path(save_directory, "words.txt")),)


class SuperFirst(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": "words.txt"}

    def __init__(self, vocab_file, **kwargs):
        super().__init__(**kwargs)
        self.unk_token = "<unk>"
        self.vocab = {word: i for i, word in enumerate(Path(vocab_file).read_text().split())}
        self.split = lambda text: text.split()

    def get_vocab(self):
        return dict(self.vocab)

    def _tokenize(self, text):
        return self.split(text)

    def __getstate__(self):
        return self.__dict__ | {"split": None}

    def __setstate__(self, state):
        self.__dict__ = state
        self.split = lambda text: text.split()


class SuperNever(PreTrainedTokenizer):
    resource_files_names = {"vocab_file": "words.txt"}

    def __init__(self, vocab_file, upper=False, unk_token="<unk>", pad_token="<pad>", eol_token="hills", **kwargs):
        self.upper = upper
        self.vocab = self.load_vocabulary(vocab_file, unk_token=unk_token)
        self._build_special_tokens_map_extended(bos_token=AddedToken("<s>"))

    @property
    def vocab_size(self):
        return len(self.vocab)

    def _tokenize(self, text):
        return (text.lower() if self.upper else text).split()

    def _convert_id_to_token(self, index):
        return super()._convert_id_to_token(index)

    def save_resources(self, save_directory):
        self.save_vocabulary(Path(save_directory, "words.txt"), self.vocab)


class Bytes(PreTrainedTokenizer):
    """No files, and special tokens in front of the vocabulary."""

    def __init__(self, **kwargs):
        self._added_tokens_decoder = {0: AddedToken("<pad>", special=True), 1: AddedToken("</s>", special=True)}
        super().__init__(**{"pad_token": "<pad>", "eos_token": "</s>"} | kwargs)

    @property
    def vocab_size(self):
        return 256

    def get_vocab(self):
        return {self.convert_ids_to_tokens(i): i for i in range(258)} | self.added_tokens_encoder

    def _tokenize(self, text):
        return list(text.encode().decode("latin-1"))

    def _convert_token_to_id(self, token):
        return ord(token) + 2

    def _convert_id_to_token(self, index):
        return chr(index - 2)

    def convert_tokens_to_string(self, tokens):
        return "".join(tokens).encode("latin-1").decode(errors="replace")


class NoDigits(BertTokenizer):
    def _tokenize(self, text):
        return [token for token in super()._tokenize(text) if not token.isdigit()]


class Shouting(GPT2Tokenizer):
    def convert_tokens_to_string(self, tokens):
        return super().convert_tokens_to_string(tokens).upper()


class Bracketed(BertTokenizer):
    def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
        return [self.mask_token_id, *super().build_inputs_with_special_tokens(token_ids_0, token_ids_1)]


class Spelled(BertTokenizer):
    def prepare_for_tokenization(self, text, **kwargs):
        return super().prepare_for_tokenization(text.replace("&", "the"), **kwargs)


@pytest.fixture
def folder(tmp_path):
    small.write(tmp_path / "words", "words.txt", "\n".join(WORDS))
    return small.bpe(small.wordpiece(tmp_path / "words"))


class TestConformance(TokenizerSuite):
    @pytest.fixture(params=[SuperLast, SuperFirst, SuperNever, Bytes, NoDigits, Shouting, Bracketed, Spelled])
    def tokenizer(self, request, folder):
        return request.param.from_pretrained(folder)


def test_template_is_found_by_probing(folder):
    tok = SuperLast.from_pretrained(folder)
    assert dict(tok("the river", "hills x", truncation=True, max_length=6)) == {
        "input_ids": [4, 5, 3, 9, 0, 3],
        "token_type_ids": [0, 0, 0, 1, 1, 1],
        "attention_mask": [1] * 6,
    }
    assert tok.get_special_tokens_mask([4], [5]) == [0, 1, 0, 1]
    tok.end = []
    assert tok.encode("the") == [4]


def test_a_template_that_is_not_fixed_is_refused(folder):
    class Reversed(SuperLast):
        def build_inputs_with_special_tokens(self, token_ids_0, token_ids_1=None):
            return token_ids_0[::-1]

    with pytest.raises(PluginError, match="more than put fixed tokens"):
        Reversed.from_pretrained(folder).encode("the")


def test_do_lower_case_spares_special_tokens(folder):
    tok = SuperLast(folder / "words.txt", do_lower_case=True, mask_token="[MASK]")
    assert tok.encode("THE [MASK]") == [4, 10, 3]
    tok.do_lower_case = False
    assert tok.tokenize("THE the") == ["THE", "the"]
    assert tok.encode("THE") == [0, 3]


def test_arguments_are_captured_without_super(folder, tmp_path):
    SuperNever(folder / "words.txt", True).save_pretrained(tmp_path / "saved")
    tok = SuperNever.from_pretrained(tmp_path / "saved")
    assert tok.special_tokens_map == {"bos_token": "<s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    assert dict(tok("The x")) == {"input_ids": [4, 0], "token_type_ids": [0, 0]}
    assert tok.vocab.to_tokens([4, 5]) == ["the", "river"]


def test_pickle_saves_where_the_folder_is_gone(folder, tmp_path):
    data = pickle.dumps(SuperLast.from_pretrained(folder))
    shutil.rmtree(folder)
    pickle.loads(data).save_pretrained(tmp_path / "saved")
    assert SuperLast.from_pretrained(tmp_path / "saved").encode("river") == [5, 3]


def test_class_without_files():
    tok = Bytes()
    tok.add_tokens("č aj")
    assert tok.encode("a</s>č aj") == [99, 1, 258]
    assert tok.decode([99, 258, 197, 171, 999]) == "ač ajé"
    assert (tok.vocab_size, len(tok)) == (256, 259)


def test_offsets_and_words(folder):
    encoded = SuperLast.from_pretrained(folder, do_lower_case=True)("The  Éx</s>river", return_offsets_mapping=True)
    assert encoded["offset_mapping"] == [(0, 3), (5, 7), (7, 11), (11, 16), (0, 0)]
    assert encoded.word_ids() == [0, 1, 2, 3, None]


def test_prepare_sees_the_whole_text_once():
    class Prefixed(Bytes):
        def prepare_for_tokenization(self, text, is_split_into_words=False, **kwargs):
            return ("_" if is_split_into_words else ">") + text, kwargs

    assert Prefixed().tokenize("a</s>b") == [">", "a", "</s>", "b"]
    assert Prefixed().tokenize(["a", "b"], is_split_into_words=True) == ["_", "a", "_", "b"]


def test_override_of_tokenize_decides_the_ids(folder):
    class Dropping(SuperLast):
        def tokenize(self, text, **kwargs):
            return super().tokenize(text, **kwargs)[1:]

    assert Dropping.from_pretrained(folder).encode("the river</s>hills") == [5, 3, 9, 3]


def test_private_names_that_ported_constructors_use(folder):
    class Unspaced(SuperLast):
        def __init__(self, vocab_file, **kwargs):
            super().__init__(vocab_file, pad_token="<pad>", **kwargs)
            self._update_trie(self.words)
            self._pad_token_type_id = 3

    encoded = Unspaced.from_pretrained(folder)("theriver", padding="max_length", max_length=4)
    assert (encoded["input_ids"], encoded["token_type_ids"]) == ([4, 5, 3, 1], [0, 0, 0, 3])


def test_target_mode(folder):
    class Translating(SuperLast):
        def _switch_to_target_mode(self):
            self.end = [2]

        def _switch_to_input_mode(self):
            self.end = [3]

    encoded = Translating.from_pretrained(folder)("the", text_target="river")
    assert (encoded["input_ids"], encoded["labels"]) == ([4, 3], [5, 2])


def test_no_thread_sees_the_target_mode_of_another(folder):
    switched, go_on = threading.Event(), threading.Event()

    class Translating(SuperLast):
        backwards = False

        def _switch_to_target_mode(self):
            self.end, self.backwards = [2], True
            switched.set()
            go_on.wait(10)

        def _switch_to_input_mode(self):
            self.end, self.backwards = [3], False

        def _tokenize(self, text):
            return text.split()[:: -1 if self.backwards else 1]

    tok = Translating.from_pretrained(folder)
    calls = [
        lambda: tok.encode("the river"),
        lambda: tok.encode_flat("the river")[0].tolist(),
        lambda: tok.build_inputs_with_special_tokens([4, 5]),
        lambda: copy.copy(tok).encode("the river"),
    ]
    with ThreadPoolExecutor(5) as pool:
        target = pool.submit(tok, text_target="the river")
        assert switched.wait(10)
        sources = list(map(pool.submit, calls))
        wait(sources, timeout=0.2)  # long enough for them to run, if nothing holds them back
        go_on.set()
    assert target.result()["input_ids"] == [5, 4, 2]
    assert [source.result() for source in sources] == [[4, 5, 3]] * len(calls)


def test_a_locked_method_waits_for_no_build_that_waits_for_it(folder, monkeypatch):
    building, entered, vocab = threading.Event(), threading.Event(), HookAdapter._vocab

    class Translating(SuperLast):
        def _switch_to_target_mode(self): ...
        def _switch_to_input_mode(self): ...

        def language_id(self):
            entered.set()
            return self.convert_tokens_to_ids("hills")

    def vocab_once_entered(adapter):
        building.set()
        entered.wait(10)
        return vocab(adapter)

    tok, found = copy.copy(Translating.from_pretrained(folder)), {}  # a copy has built nothing
    monkeypatch.setattr(HookAdapter, "_vocab", vocab_once_entered)
    builder = threading.Thread(target=lambda: found.update(river=tok.convert_tokens_to_ids("river")), daemon=True)
    caller = threading.Thread(target=lambda: found.update(hills=tok.language_id()), daemon=True)
    builder.start()
    assert building.wait(10)
    caller.start()
    for thread in (builder, caller):
        thread.join(10)
    assert found == {"river": 5, "hills": 9}


def test_one_hook_over_a_family(folder):
    plain = BertTokenizer.from_pretrained(folder)
    assert NoDigits.from_pretrained(folder).encode("The 4 river") == plain.encode("the river")
    assert Spelled.from_pretrained(folder).encode("& river") == plain.encode("the river")
    assert Bracketed.from_pretrained(folder).encode("a", "b") == [plain.mask_token_id, *plain.encode("a", "b")]
    tok = Shouting.from_pretrained(folder)
    assert tok.decode(tok.encode("café")) == "CAFÉ"


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_hooks_that_only_call_super_change_nothing(kind, tmp_path):
    base = {"llama": LlamaTokenizer, "gpt2": GPT2Tokenizer}[kind]

    class Same(base):
        def _tokenize(self, text):
            return super()._tokenize(text)

        def _convert_token_to_id(self, token):
            return super()._convert_token_to_id(token)

        def _convert_id_to_token(self, index):
            return super()._convert_id_to_token(index)

        def get_vocab(self):
            return super().get_vocab()

    hooked, plain = (cls.from_pretrained(small.KINDS[kind](tmp_path)) for cls in (Same, base))
    text = f"one{plain.eos_token}two 😀"
    assert hooked.encode(text) == plain.encode(text)
    assert hooked.encode(["a", "b"], is_split_into_words=True) == plain.encode(["a", "b"], is_split_into_words=True)
    assert hooked.decode(plain.encode(text)) == plain.decode(plain.encode(text))
    assert hooked.get_vocab() == plain.get_vocab()


def test_hooks_over_tokenizer_json_alone_are_saved(tmp_path):
    class Reading(GPT2Tokenizer):
        def _tokenize(self, text):
            return super()._tokenize(text)

    tok = Reading.from_pretrained(small.EXAMPLE)
    tok.save_pretrained(tmp_path)
    assert Reading.from_pretrained(tmp_path).encode("the river") == tok.encode("the river")


def test_mistakes_are_named(folder):
    class NoVocabulary(PreTrainedTokenizer):
        def __init__(self): ...

        def _tokenize(self, text): ...

    with pytest.raises(PluginError, match="must define get_vocab"):
        NoVocabulary()
    for base in (SuperLast, BertTokenizer):
        for name in ("_pad", "_add_tokens", "_encode_plus", "_batch_encode_plus"):
            with pytest.raises(PluginError, match=f"Own overrides {name}, which autotok never calls"):
                type("Own", (base,), {name: None, "__module__": __name__})
    tok = SuperFirst.from_pretrained(folder)
    tok.unk_token = None
    with pytest.raises(InputError, match="'x' has no id"):
        tok.encode("x")


def test_vocab_is_read_only_and_current(make):
    tok = make("bert")
    tok.add_tokens("xyzzy")
    assert tok.vocab == tok.get_vocab()
    with pytest.raises(TypeError):
        tok.vocab["new"] = 1


def test_an_override_of_the_private_decode_is_called(tmp_path):
    class Shouting(BertTokenizer):
        def _decode(self, token_ids, skip_special_tokens=False, mark="", **keywords):
            return super()._decode(token_ids, skip_special_tokens, **keywords).upper() + mark

    tok = Shouting.from_pretrained(small.wordpiece(tmp_path))
    ids = tok.encode("the river")
    assert tok.decode(ids, skip_special_tokens=True) == "THE RIVER"
    assert tok.batch_decode([ids], skip_special_tokens=True, mark="!") == ["THE RIVER!"]
    with pytest.raises(InputError, match="a stream cannot follow"):
        tok.stream()
