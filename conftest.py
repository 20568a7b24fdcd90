"""Fixtures for the tests of the package and of the plugins."""

import os

import pytest
import small


def pytest_addoption(parser):
    parser.addoption("--hub", action="store_true", help="also run the tests that download published tokenizers")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--hub"):
        for item in items:
            if item.get_closest_marker("hub"):
                item.add_marker(pytest.mark.skip(reason="needs --hub"))


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["AUTOTOK_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("AUTOTOK_NO_CACHE", None)


@pytest.fixture(params=[False, True], ids=["slow", "fast"])
def use_fast(request):
    return request.param


@pytest.fixture
def load(use_fast):
    """`AutoTokenizer.from_pretrained`, once for each engine."""
    from autotok import AutoTokenizer

    return lambda path, **arguments: AutoTokenizer.from_pretrained(path, use_fast=use_fast, **arguments)


@pytest.fixture
def make(load, tmp_path):
    """A tokenizer of one of `small.KINDS`, once for each engine."""
    return lambda kind, **arguments: load(small.KINDS[kind](tmp_path / kind), **arguments)


@pytest.fixture(params=list(small.KINDS))
def any_tokenizer(request, make):
    return make(request.param)
