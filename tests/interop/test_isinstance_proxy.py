"""`__class__`, against stand-ins for the base classes of transformers. .ci/libraries uses the real ones."""

import abc
import copy
import pickle
import subprocess
import sys
from functools import singledispatch
from types import ModuleType, SimpleNamespace

import pytest
import small

import autotok
from autotok import BertTokenizer

MODULES = {
    5: ("tokenization_python", "tokenization_utils_tokenizers"),
    4: ("tokenization_utils", "tokenization_utils_fast"),
}


class Base:
    def __init_subclass__(cls):
        cls.registered = True

    def push_to_hub(self): ...


class Slow(Base): ...


class Fast(Base): ...


@pytest.fixture(params=MODULES)
def theirs(request, monkeypatch):
    def import_them():
        for name in [name for name in sys.modules if name.startswith("transformers")]:
            monkeypatch.delitem(sys.modules, name)
        names = ("tokenization_utils_base", *MODULES[request.param])
        for name, suffix, cls in zip(names, ("Base", "", "Fast"), (Base, Slow, Fast), strict=True):
            monkeypatch.setitem(sys.modules, f"transformers.{name}", module := ModuleType(name))
            setattr(module, f"PreTrainedTokenizer{suffix}", cls)

    import_them()
    return SimpleNamespace(forget=lambda: monkeypatch.delitem(sys.modules, "transformers.tokenization_utils_base"))


class Own(BertTokenizer, metaclass=abc.ABCMeta):
    subclasses = []

    def __init_subclass__(cls):
        super().__init_subclass__()
        cls.subclasses.append(cls.__name__)

    def __len__(self):
        return super(self.__class__, self).__len__() + 1


class Reduced(BertTokenizer):
    def __reduce__(self):
        return self.__class__, (self.vocab_file,)


class Reversing(BertTokenizer):
    def _tokenize(self, text):
        return super()._tokenize(text)[::-1]


@pytest.fixture
def folder(tmp_path):
    return small.KINDS["bert"](tmp_path)


def test_it_passes_for_a_fast_tokenizer_and_stays_ours(theirs, make):
    tokenizer = make("bert")
    assert isinstance(tokenizer, Base) and isinstance(tokenizer, Fast) and not isinstance(tokenizer, Slow)
    assert isinstance(tokenizer, autotok.PreTrainedTokenizerBase)
    assert not issubclass(type(tokenizer), Base)
    assert not hasattr(tokenizer, "push_to_hub") and not hasattr(tokenizer.__class__, "registered")


def test_a_step_in_python_makes_it_a_slow_one(theirs, folder):
    tokenizer = Reversing.from_pretrained(folder)
    assert isinstance(tokenizer, Slow) and not isinstance(tokenizer, Fast)
    assert isinstance(BertTokenizer.__new__(BertTokenizer), Slow)


def test_transformers_is_never_imported(folder, tmp_path):
    small.write(tmp_path / "transformers", "__init__.py", "raise SystemExit('imported')")
    code = (
        "import autotok, pickle; t = autotok.AutoTokenizer.from_pretrained('.'); "
        "assert t.__class__ is type(t); pickle.dumps(t); t.backend_tokenizer.to_str()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_are_the_same_with_and_without_transformers(theirs, folder, protocol):
    tokenizer = BertTokenizer.from_pretrained(folder)
    pickled = pickle.dumps(tokenizer, protocol)
    for twin in (pickle.loads(pickled), copy.copy(tokenizer), copy.deepcopy(tokenizer)):
        assert type(twin) is BertTokenizer and twin("The river") == tokenizer("The river")
    theirs.forget()
    assert tokenizer.__class__ is BertTokenizer
    assert pickle.dumps(tokenizer, protocol) == pickled


def test_the_class_serves_as_the_real_one(theirs, folder):
    tokenizer = Own.from_pretrained(folder)
    cls = tokenizer.__class__
    assert cls == Own and {Own: 1}[cls] and cls != BertTokenizer
    assert (cls.__name__, cls.__module__, cls.__mro__, repr(cls)) == ("Own", Own.__module__, Own.__mro__, repr(Own))
    assert type(cls.from_pretrained(folder)) is type(cls(folder / "vocab.txt")) is Own
    assert isinstance(tokenizer, cls) and issubclass(cls, BertTokenizer) and issubclass(Own, cls)
    assert not isinstance(BertTokenizer.from_pretrained(folder), Own) and not isinstance(1, cls)
    assert len(tokenizer) == len(BertTokenizer.from_pretrained(folder)) + 1
    assert Own.subclasses == []
    assert "push_to_hub" not in dir(tokenizer)
    cls.shared = 1
    assert Own.shared == 1
    del cls.shared
    kind = singledispatch(lambda _: "other")
    kind.register(BertTokenizer, lambda _: "BERT")
    assert kind(tokenizer) == "BERT"


def test_a_subclass_may_pickle_itself_by_its_class(theirs, folder):
    assert type(pickle.loads(pickle.dumps(Reduced.from_pretrained(folder)))) is Reduced


def test_the_class_can_be_extended_and_assigned(theirs, folder):
    tokenizer = BertTokenizer.from_pretrained(folder)
    before, size = tokenizer.__class__, len(tokenizer)

    class Longer(tokenizer.__class__):
        def __len__(self):
            return super().__len__() + 1

    tokenizer.__class__ = Longer
    assert Longer.__bases__[0] is BertTokenizer
    assert len(tokenizer) == size + 1 and isinstance(tokenizer, Fast)
    tokenizer.__class__ = before
    assert type(tokenizer) is BertTokenizer
