"""How a chat format that is code is found. plugins/chat tests two real ones."""

import re
import shutil
from types import SimpleNamespace

import pytest
import small
import small_tekken
from small_chats import CHATML, user

from autotok import AutoTokenizer
from autotok.errors import ChatTemplateError
from autotok.registry import plugins
from autotok.testing import ChatFormatSuite


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "entry_points", lambda groups: iter(()))
    return shutil.copytree(small.EXAMPLE, tmp_path / "model", ignore=shutil.ignore_patterns("*.jinja"))


def test_without_the_plugin_the_error_names_it(folder, tmp_path):
    small.write(folder, "config.json", {"model_type": "deepseek_v4"})
    tekken = small.write(tmp_path, "tekken.json", small_tekken.content())
    for source, extra in ((folder, "deepseek"), (tekken, "mistral")):
        tokenizer = AutoTokenizer.from_pretrained(source)
        for ask in (lambda t: t.apply_chat_template("Hi"), lambda t: t.parse_response("Hi", prefix="")):
            with pytest.raises(ChatTemplateError, match=rf"autotokenizer-chat.*plugins/chat\[{extra}\]"):
                ask(tokenizer)
        assert tokenizer.stop_token_ids == [tokenizer.eos_token_id]
        assert tokenizer.apply_chat_template([user("Hi")], chat_template=CHATML, tokenize=False).count("Hi") == 1


def test_a_template_outranks_the_format(folder):
    small.write(folder, "config.json", {"model_type": "deepseek_v4"})
    assert "Hi" in AutoTokenizer.from_pretrained(folder, chat_template=CHATML).apply_chat_template("Hi", tokenize=False)


def test_a_format_that_no_package_offers(folder):
    small.write(folder, "config.json", {"model_type": "gpt2"})
    with pytest.raises(ChatTemplateError, match=r"has no chat template\. Load"):
        AutoTokenizer.from_pretrained(folder).apply_chat_template("Hi")
    with pytest.raises(ChatTemplateError, match="'other' is code that no installed package offers"):
        _ = AutoTokenizer.from_pretrained(folder, chat_format="other").stop_token_ids


class TestTheExampleInTheManual(ChatFormatSuite):
    writes_tools = False
    expected = [([user("Hi")], "<|im_start|>human\nHi<|im_end|><|im_start|>model\n")]

    @pytest.fixture
    def tokenizer(self, folder, monkeypatch):
        page, names = (small.EXAMPLE.parents[1] / "docs" / "plugins.md").read_text(encoding="utf-8"), {}
        exec(re.search(r"(?s)## A chat format.*?```python\n(.*?)```", page)[1], names)
        point = SimpleNamespace(name="my_model", load=lambda: names["MyChatFormat"])
        offers = [("my-package", point)]
        monkeypatch.setattr(plugins, "entry_points", lambda groups: offers * (plugins.CHAT_FORMATS in groups))
        small.write(folder, "config.json", {"model_type": "my_model"})
        return AutoTokenizer.from_pretrained(folder)
