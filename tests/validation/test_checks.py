"""Each check on a folder with its fault, and on folders that only look faulty."""

# ruff: noqa: E501 (the tables have one fault on each line)
from pathlib import Path

import pytest
import small

from autotok.validation.checks import CHECKS

JSON, CONFIG, MAP = "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"
MODEL, GENERATION, JINJA = "config.json", "generation_config.json", "chat_template.jinja"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
PROMPT = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
LAST_ANSWER_LOST = TURNS.replace("m.content", "m.content if m.role != 'assistant' or not loop.last")
DIGITS_APART = {"type": "Split", "pattern": {"Regex": "."}, "behavior": "Isolated", "invert": False}


def around(before=None, after=None):
    """A post-processor inside a Sequence that puts a (token, id) on either side of the text."""
    pieces = [{"SpecialToken": {"id": side[0], "type_id": 0}} if side else None for side in (before, after)]
    single = [piece for piece in (pieces[0], {"Sequence": {"id": "A", "type_id": 0}}, pieces[1]) if piece]
    special = {token: {"id": token, "ids": [id_], "tokens": [token]} for token, id_ in filter(None, (before, after))}
    pair = [*single, {"Sequence": {"id": "B", "type_id": 1}}]
    stage = {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": special}
    return {"type": "Sequence", "processors": [stage]}


def added(id_, token="<new>", **rules):
    return {str(id_): {"content": token, **rules}}


def swap(vocab, one, other):
    vocab[one], vocab[other] = vocab[other], vocab[one]


def rename(vocab, old, new):
    vocab[new] = vocab.pop(old)


def split_first(document):
    document["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [DIGITS_APART, document["pre_tokenizer"]]}


def with_bos(folder):
    return folder.config(bos_token="<|im_start|>").set(JSON, post_processor=around(("<|im_start|>", 601)))


# The codes that must be found and no others, the kind of folder, the file of the first code, and the damage.
FAULTS = [
    ("AT101", "llama", "tokenizer.model", lambda f: f.write("tokenizer.model", POINTER)),
    ("AT101", "gpt2+json", "merges.txt", lambda f: f.write("merges.txt", "")),
    ("AT101", "chat", JINJA, lambda f: f.template("")),
    ("AT102", "chat", CONFIG, lambda f: f.write(CONFIG, '{"a": 1,}')),
    ("AT102", "chat", JSON, lambda f: f.write(JSON, '{"model": {"voc')),
    ("AT102", "chat", GENERATION, lambda f: f.write(GENERATION, "[]")),
    ("AT103", "bert", CONFIG, lambda f: f.config(padding_side="top")),
    ("AT103", "bert", CONFIG, lambda f: f.config(image_token={"content": 3})),
    ("AT103", "chat", MODEL, lambda f: f.set(MODEL, eos_token_id="602")),
    ("AT104", "gpt2", "", lambda f: f.remove("merges.txt")),
    ("AT104", "chat", "", lambda f: f.remove(JSON)),
    ("AT105", "llama", "tokenizer.model", lambda f: f.write("tokenizer.model", bytes(range(256)))),
    ("AT105", "llama+json", JSON, lambda f: f.set(JSON, normalizer={"type": "Unheard"})),
    ("AT106", "gpt2", "merges.txt", lambda f: f.append("merges.txt", "q zzz\n")),
    ("AT106", "gpt2+json", "merges.txt", lambda f: f.append("merges.txt", "q z\n")),
    ("AT106", "chat", JSON, lambda f: f.edit(JSON, lambda d: d["model"]["merges"].append(["q", "z"]))),
    ("AT107", "llama", CONFIG, lambda f: f.config(tokenizer_class="LLaMATokenizer")),
    ("AT108", "llama", CONFIG, lambda f: f.config(tokenizer_class="OwnTokenizer", auto_map={})),
    ("AT109", "chat", CONFIG, lambda f: f.config(tokenizer_class="OwnTokenizer")),
    ("AT201", "bert", CONFIG, lambda f: f.config(padding_size="left")),
    ("AT201", "bert", CONFIG, lambda f: f.config(max_model_length=8)),
    ("AT201", "bert", CONFIG, lambda f: f.config(eso_token="[SEP]")),
    ("AT202", "bert", CONFIG, lambda f: f.config(vocab_file="/data/vocab.txt")),
    ("AT202", "bert", CONFIG, lambda f: f.config(vocab_file="C:\\data\\vocab.txt")),
    ("AT202", "bert", CONFIG, lambda f: f.config(tokenizer_file="../base/tokenizer.json")),
    ("AT203", "chat", CONFIG, lambda f: f.config(tokenizer_class="TokenizersBackend")),
    ("AT203", "chat", CONFIG, lambda f: f.config(extra_special_tokens=["<|im_start|>"])),
    ("AT204", "chat", MAP, lambda f: f.write(MAP, {"pad_token": {"content": "<|im_start|>"}})),
    ("AT205", "chat", JSON, lambda f: f.set(JSON, truncation={"max_length": 2048})),
    ("AT205", "chat", JSON, lambda f: f.set(JSON, padding={"strategy": {"Fixed": 128}})),
    ("AT206 AT308 AT308", "ranks", "tokenizer.model", lambda f: f.config(pat_str=None, tokenizer_class="PreTrainedTokenizerFast")),
    ("AT207", "gpt2", "", lambda f: f.remove(CONFIG)),
    ("AT207", "llama+json", CONFIG, lambda f: f.config(tokenizer_class="LLaMATokenizer")),
    ("AT301", "chat", CONFIG, lambda f: f.config(added_tokens_decoder=added(9))),
    ("AT301", "chat", "added_tokens.json", lambda f: f.write("added_tokens.json", {"<|im_start|>": 603})),
    ("AT301", "bert", "added_tokens.json", lambda f: f.write("added_tokens.json", {"<new>": 9})),
    ("AT301", "chat", JSON, lambda f: f.edit(JSON, lambda d: d["model"]["vocab"].update(twin=7))),
    ("AT302", "chat", CONFIG, lambda f: f.config(added_tokens_decoder=added(610))),
    ("AT303", "gpt2+json", "vocab.json", lambda f: f.edit("vocab.json", lambda vocab: swap(vocab, "a", "b"))),
    ("AT303", "bert+json", "vocab.txt", lambda f: f.replace("vocab.txt", "\nthe\n", "\nzzz\n")),
    ("AT304", "gpt2+json", "merges.txt", lambda f: f.write("merges.txt", "\n".join(small.lines("byte_level-merges.txt")[:-1]))),
    ("AT304", "llama+json", "tokenizer.model", lambda f: f.edit(JSON, lambda d: d["model"]["merges"].clear())),
    ("AT305", "bert", "vocab.txt", lambda f: f.append("vocab.txt", "the\n")),
    ("AT305", "gpt2", "vocab.json", lambda f: f.set("vocab.json", far=603)),
    ("AT306", "gpt2", "vocab.json", lambda f: f.edit("vocab.json", lambda vocab: rename(vocab, "Ā", "~~~"))),
    ("AT307", "chat", CONFIG, lambda f: f.config(pad_token="[PAD]")),
    ("AT307", "chat", JSON, lambda f: f.edit(JSON, lambda d: d["model"].update(unk_token="<unk>"))),
    ("AT308", "bert", CONFIG, lambda f: f.replace("vocab.txt", "[MASK]", "[unused]")),
    ("AT308", "bert", CONFIG, lambda f: f.config(additional_special_tokens=["<new>"])),
    ("AT401", "gpt2+json", CONFIG, lambda f: f.edit(JSON, split_first)),
    ("AT401", "chat", CONFIG, lambda f: f.config(tokenizer_class="LlamaTokenizer", bos_token=None, unk_token=None)),
    ("AT402", "chat", JSON, lambda f: f.set(JSON, decoder={"type": "Metaspace"})),
    ("AT402", "llama+json", JSON, lambda f: f.set(JSON, decoder={"type": "ByteLevel"})),
    ("AT402", "bert+json", JSON, lambda f: f.set(JSON, decoder=None)),
    ("AT403", "chat", JSON, lambda f: f.set(JSON, post_processor=around(("<|im_start|>", 1)))),
    ("AT403", "bert+json", JSON, lambda f: f.set(JSON, post_processor={"type": "BertProcessing", "cls": ["[CLS]", 101], "sep": ["[SEP]", 3]})),
    ("AT404", "chat", CONFIG, lambda f: f.config(bos_token="<|im_start|>", add_bos_token=True)),
    ("AT405", "chat", JSON, lambda f: f.edit(JSON, lambda d: d["added_tokens"][0].update(single_word=True))),
    ("AT405", "chat", CONFIG, lambda f: f.config(split_special_tokens=True)),
    ("AT406", "chat", CONFIG, lambda f: f.config(clean_up_tokenization_spaces=True)),
    ("AT406", "bert", CONFIG, lambda f: f.config(do_lower_case=True)),
    ("AT501", "chat", MODEL, lambda f: f.set(MODEL, vocab_size=602)),
    ("AT501", "chat", MODEL, lambda f: f.set(MODEL, text_config={"vocab_size": 500})),
    ("AT501", "chat", MODEL, lambda f: f.set(MODEL, vocab_size=603).config(added_tokens_decoder=added(603))),
    ("AT502", "chat", MODEL, lambda f: f.set(MODEL, vocab_size=603).config(added_tokens_decoder=added(603, special=True))),
    ("AT503", "chat", GENERATION, lambda f: f.set(GENERATION, pad_token_id=0)),
    ("AT504", "llama", CONFIG, lambda f: f.config(add_eos_token=True)),
    ("AT504", "chat", JSON, lambda f: f.set(JSON, post_processor=around(after=("<|im_end|>", 602)))),
    ("AT505", "bert", CONFIG, lambda f: f.write(MODEL, {"model_type": "bert", "max_position_embeddings": 512})),
    ("AT505", "roberta", CONFIG, lambda f: f.write(MODEL, {"model_type": "roberta", "max_position_embeddings": 514}).config(model_max_length=514)),
    ("AT506 AT503 AT503 AT607", "chat", GENERATION, lambda f: f.set(MODEL, eos_token_id=0).set(GENERATION, eos_token_id=0)),
    ("AT506 AT503", "llama", MODEL, lambda f: f.write(MODEL, {"architectures": ["LlamaForCausalLM"], "eos_token_id": 1})),
    ("AT506 AT503", "roberta", MODEL, lambda f: f.write(MODEL, {"is_encoder_decoder": True, "eos_token_id": [0, 1]})),
    ("AT503", "roberta", MODEL, lambda f: f.write(MODEL, {"architectures": ["CLIPModel"], "eos_token_id": 1})),
    ("AT503", "chat", GENERATION, lambda f: f.config(eos_token="<|pad|>", pad_token=None).remove(MODEL)),
    ("AT507 AT503", "chat", GENERATION, lambda f: f.set(GENERATION, pad_token_id=640)),
    ("AT601", "chat", JINJA, lambda f: f.template("{% for %}")),
    ("AT601", "chat", JINJA, lambda f: f.template("{{ messages[0].nothing.here }}")),
    ("AT601", "chat", JINJA, lambda f: f.template(TURNS.replace("m.content", "m.text") + PROMPT)),
    ("AT601", "chat", "additional_chat_templates/rag.jinja", lambda f: f.write("additional_chat_templates/rag.jinja", "{{")),
    ("AT602", "chat", JINJA, lambda f: f.template(TURNS.replace("messages", "messages if m.role != 'system'") + PROMPT)),
    ("AT603", "chat", JINJA, lambda f: f.template(TURNS)),
    ("AT603", "chat", JINJA, lambda f: f.template(TURNS + "<|im_start|>assistant\n")),
    ("AT604", "chat", CONFIG, lambda f: f.config(chat_template=TURNS)),
    ("AT605", "chat", JINJA, lambda f: f.template("<|begin_of_text|>" + TURNS + PROMPT)),
    ("AT606", "chat", GENERATION, lambda f: f.config(eos_token="<|pad|>", pad_token=None).set(MODEL, eos_token_id=600).set(GENERATION, eos_token_id=600)),
    ("AT607 AT503 AT506", "chat", GENERATION, lambda f: f.set(GENERATION, eos_token_id=600)),
    ("AT608", "chat", CONFIG, lambda f: f.config(pad_token="<|im_end|>")),
    ("AT609", "chat", JINJA, lambda f: f.config(bos_token="<|im_start|>").template("{{ bos_token }}" + TURNS + PROMPT)),
    ("AT610", "chat", JINJA, with_bos),
    ("AT611", "chat", JINJA, lambda f: f.template(LAST_ANSWER_LOST + PROMPT)),
    ("AT612", "chat", CONFIG, lambda f: f.config(response_template={"fields": {"content": {}}})),
]  # fmt: skip

HEALTHY = {
    "as it is": lambda f: f,
    "no model configs": lambda f: f.remove(MODEL).remove(GENERATION),
    "tokenizer.json alone": lambda f: f.remove(CONFIG).remove(MODEL).remove(GENERATION),
    "eos is not the turn's end": lambda f: f.config(eos_token="<|pad|>", pad_token=None).remove(MODEL).set(GENERATION, eos_token_id=[600, 602]),
    "the same without a model": lambda f: f.config(eos_token="<|pad|>", pad_token=None).remove(MODEL).remove(GENERATION),
    "bytes outside UTF-8": lambda f: f.edit(JSON, lambda d: [rename(d["model"]["vocab"], b, b * 3) for b in "ÀÁõÿ"]),
    "tokens as objects": lambda f: f.write(MAP, {"eos_token": {"content": "<|im_end|>", "lstrip": False}}),
    "roles of its own": lambda f: f.config(boi_token="<|im_start|>", eot_token="<|im_end|>"),
    "CodeLlama's mark for infilling": lambda f: f.config(fill_token="<FILL_ME>"),
    "named templates": lambda f: f.remove(JINJA).config(chat_template=[{"name": "default", "template": TURNS + PROMPT}, {"name": "tool_use", "template": "{{ tools[0].name }}"}]),
    "a refused role": lambda f: f.template("{{ raise_exception('no') if messages[0].role == 'system' else '' }}" + TURNS + PROMPT),
    "content as parts": lambda f: f.template(TURNS.replace("m.content", "m.content[0].text") + PROMPT),
    "no header for the assistant": lambda f: f.template("{% for m in messages %}{{ m.content + eos_token if m.role == 'assistant' else '[INST] ' + m.content + ' [/INST]' }}{% endfor %}"),
    "two marks close a turn": lambda f: f.template(TURNS.replace("<|im_end|>", " <|pad|><|im_end|>") + PROMPT),
    "equal copies": lambda f: f.config(chat_template=TURNS + PROMPT).template("\ufeff" + (TURNS + PROMPT + "\n").replace("\n", "\r\n")),
    "a vision model's vocab_size": lambda f: f.set(MODEL, vision_config={"vocab_size": 10}),
    "rotary positions": lambda f: f.set(MODEL, model_type="llama", max_position_embeddings=128),
}  # fmt: skip


@pytest.mark.parametrize(("codes", "kind", "file", "damage"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_found_and_nothing_else(sample, codes, kind, file, damage):
    folder = damage(sample(kind))
    findings = folder.findings()
    assert sorted(finding.code for finding in findings) == sorted(codes.split()), findings
    assert next(Path(finding.file) for finding in findings if finding.code == codes[:5]) == folder.path / file


def test_every_check_has_a_fixture_and_a_code_of_its_own():
    assert sorted({fault[0][:5] for fault in FAULTS}) == [check.code for check in CHECKS]


@pytest.mark.parametrize("variation", HEALTHY)
def test_healthy_folders_give_nothing(sample, variation):
    assert HEALTHY[variation](sample("chat")).findings() == []


@pytest.mark.parametrize("suffix", ["", "+json"])
@pytest.mark.parametrize("kind", small.KINDS)
def test_small_folders_give_no_error(sample, kind, suffix):
    findings = sample(kind + suffix).findings()
    assert [finding for finding in findings if finding.severity == "error"] == []
    # The small unigram model lacks T5's <pad>, and the rank file's special tokens have no ids.
    assert findings == [] or kind in ("t5", "ranks")
