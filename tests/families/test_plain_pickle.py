import collections
import fractions
import pickle
import re

import pytest

from autotok.errors import FormatError
from autotok.files.source import Source
from autotok.formats.plain_pickle import read_plain_pickle

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


def read(data, **options):
    return read_plain_pickle(Source("words.pickle", data), **options)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_containers_are_read(protocol):
    value = [{"今天"}, frozenset("a"), (1, 2.5, None), collections.Counter("aab"), collections.OrderedDict(x=[True])]
    assert read(pickle.dumps(value, protocol)) == value


def test_strings_of_python_2_are_utf8():
    assert read(b"\x80\x02]U\x03\xe4\xbb\x8aa.") == ["今"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_other_objects_are_refused_or_skipped(protocol):
    others = [fractions.Fraction(1, 2), re.compile("a"), collections.deque("ab"), collections.defaultdict(list, a=[1])]
    data = pickle.dumps({"others": others, "words": ["a"]}, protocol)
    with pytest.raises(FormatError, match=r"words\.pickle.*fractions\.Fraction"):
        read(data)
    found = read(data, skip_objects=True)
    assert found["words"] == ["a"]
    assert not {*map(type, found["others"])} & {*map(type, others)}


@pytest.mark.parametrize("data", [b"not a pickle", pickle.dumps(["word"])[:-3], b"\x80\x02]r\xff\xff\xff\x7f."])
def test_damaged_pickle_names_the_file(data):
    with pytest.raises(FormatError, match=r"words\.pickle: not a readable pickle"):
        read(data)
