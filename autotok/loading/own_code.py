"""Recognises folders that ship a tokenizer as Python code, for which we have a class."""

import re

from autotok.config.auto_map import Code
from autotok.config.settings import Settings
from autotok.files.folder import Folder

_QWEN_CODE = ("tokenization_qwen", "QWenTokenizer")
# A class name that is not ours counts only beside one of these modules, or one of the model types below.
_BY_MODULE = {
    ("tokenization_kimi", "TikTokenTokenizer"): "KimiTokenizer",
    ("tokenization_moonshot", "TikTokenTokenizer"): "KimiTokenizer",
    ("tokenization_baichuan", "BaiChuanTokenizer"): "BaichuanTokenizer",
    _QWEN_CODE: "QWenTokenizer",
}
BY_MODEL_TYPE = {
    **dict.fromkeys(("kimi_k2", "kimi_k25", "kimi_linear", "kimi_vl"), "KimiTokenizer"),
    "baichuan": "BaichuanTokenizer",
    "internlm2": "InternLM2Tokenizer",
    "internlm3": "InternLM3Tokenizer",
}
# The modules whose code our classes of the same name stand for.
_MODULES = ("baichuan", "chatglm", "internlm", "internlm2", "internlm2_fast", "internlm3", "yi")
_CHATGLM_CODE = "tokenization_chatglm.py"
# PaddleNLP has a QWenTokenizer too, which pads on the left and gives other columns.
_AS_QWEN_CODE = {"padding_side": "right", "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}


def our_class_for(class_name: str, code: Code | None, model_type: str | None = None) -> str | None:
    """Our class for a class name that is not registered."""
    by_type = BY_MODEL_TYPE.get(model_type or "")
    modules = {module: ours for (module, theirs), ours in _BY_MODULE.items() if theirs == class_name}
    return modules.get(code.module if code else "") or (by_type if by_type in modules.values() else None)


def is_covered(code: Code, ours: str) -> bool:
    """Whether our class `ours` does what that code does."""
    return _BY_MODULE.get(code) == ours or code.module.removeprefix("tokenization_") in _MODULES


def settings_for(code: Code | None) -> Settings:
    return dict(_AS_QWEN_CODE) if code == _QWEN_CODE else {}


def chatglm_version(folder: Folder, config: Settings) -> Settings:
    """ChatGLM2 and ChatGLM3 have one vocabulary. Only the text of their code, or else their name, tells them apart."""
    if "chatglm_version" in config or "autotok_class" in config:
        return {}
    folder.fetch([_CHATGLM_CODE])
    if code := folder.configs(_CHATGLM_CODE):
        is_second = b"[gMASK]" in code[0].raw and b"<|user|>" not in code[0].raw
    else:
        is_second = re.search("chatglm2|codegeex2", str(config.get("name_or_path")), re.IGNORECASE) is not None
    return {"chatglm_version": 2} if is_second else {}


def chatglm_generation(folder: Folder) -> str:
    """Three tokenizers share ChatGLM's model type, and two of them its class name. Their files tell them apart."""
    folder.fetch(["ice_text.model", "tokenizer.model"])
    if folder.find("ice_text.model"):
        return "ChatGLM1Tokenizer"
    if folder.find("tokenizer.model"):
        with folder.open("tokenizer.model") as file:
            if file.read(1) != b"\n":  # the tag of a SentencePiece model's first piece
                return "ChatGLM4Tokenizer"
    return "ChatGLMTokenizer"
