"""Real libraries give the same results with our tokenizer as with that of transformers. .ci/libraries runs this."""

import copy
import json
import pickle
import re
import runpy
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import pytest
import small
import torch
import transformers

import autotok

ROOT = Path(__file__).parents[2]
GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"
CHAT, EMBEDDER = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"
NER, ABOUT_PLACES = "dslim/bert-base-NER", "The Danube passes Vienna and Budapest."
SENTENCES = [
    "The river rises in the hills, and it doesn't reach the sea until spring.",
    "A naïve café owner in 北京 sold 12,345 cups.",
    "Markers such as [SEP], </s> and <|endoftext|> occur in text about models.",
    "Short.",
]
TEXT = "\n\n".join(" ".join(SENTENCES[turn % 4 :] + SENTENCES[: turn % 3]) for turn in range(12))


@cache
def loaded(name, use_fast=None):
    if use_fast is None:
        return transformers.AutoTokenizer.from_pretrained(name)
    return autotok.AutoTokenizer.from_pretrained(name, use_fast=use_fast)


@pytest.fixture
def same(use_fast):
    """Run a job with each tokenizer, and give the result that they share."""

    def run(job, name):
        ours = job(copy.deepcopy(loaded(name, use_fast)))
        assert ours == job(copy.deepcopy(loaded(name)))
        return ours

    return run


def tiny_language_model(tokenizer):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes, **ends))


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
def test_langchain(same, name):
    from langchain_text_splitters import RecursiveCharacterTextSplitter as Splitter

    def split(tokenizer):
        return Splitter.from_huggingface_tokenizer(tokenizer, chunk_size=40, chunk_overlap=8).split_text(TEXT)

    assert len(same(split, name)) > 12


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
def test_llama_index(same, name):
    from llama_index.core import Settings
    from llama_index.core.node_parser import SentenceSplitter, TokenTextSplitter

    def split(tokenizer):
        Settings.tokenizer = tokenizer
        return [kind(chunk_size=40, chunk_overlap=8).split_text(TEXT) for kind in (SentenceSplitter, TokenTextSplitter)]

    assert min(map(len, same(split, name))) > 12


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
def test_semchunk(same, name):
    import semchunk

    def split(tokenizer):
        return [semchunk.chunkerify(tokenizer, size, memoize=False)(TEXT) for size in (20, 40, None)]

    assert len(same(split, name)[1]) > 12


@pytest.mark.parametrize("form", ["text", "completion", "messages"])
def test_trl(same, tmp_path, form):
    import datasets
    import trl

    def row(text):
        turns = [{"role": "user", "content": text}, {"role": "assistant", "content": text[::-1]}]
        return {"text": {"text": text}, "completion": {"prompt": turns[:1], "completion": turns[1:]}}.get(
            form, {"messages": turns}
        )

    def train(tokenizer):
        options = {
            "max_steps": 2,
            "per_device_train_batch_size": 2,
            "use_cpu": True,
            "bf16": False,
            "report_to": "none",
        }
        trainer = trl.SFTTrainer(
            tiny_language_model(tokenizer),
            trl.SFTConfig(tmp_path, **options),
            train_dataset=datasets.Dataset.from_list(list(map(row, SENTENCES))),
            processing_class=tokenizer,
        )
        loss = trainer.train().training_loss
        trainer.save_model(tmp_path / "trained")
        saved = transformers.AutoTokenizer.from_pretrained(tmp_path / "trained")
        return trainer.train_dataset.to_list(), loss, saved.encode(TEXT), saved.chat_template

    assert same(train, CHAT)[1] > 0


def test_sentence_transformers(same, tmp_path):
    from sentence_transformers import SentenceTransformer

    def embed(tokenizer):
        model = SentenceTransformer(EMBEDDER, device="cpu")
        tokenizer.model_max_length = model.max_seq_length
        model[0].processor = tokenizer
        assert model.tokenizer is tokenizer
        model.save(str(tmp_path), create_model_card=False)
        saved = SentenceTransformer(str(tmp_path), device="cpu")
        return [each.encode([*SENTENCES, TEXT]).tolist() for each in (model, saved)]

    before, after = same(embed, EMBEDDER)
    assert before == after


def test_static_embeddings(same):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    def embed(tokenizer):
        torch.manual_seed(0)
        model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=4)], device="cpu")
        return model.encode(SENTENCES).tolist()

    assert len(same(embed, BERT)) == len(SENTENCES)


@pytest.fixture(params=[GPT2, CHAT, "llama"])
def generative(request, tmp_path):
    """The last is a small SentencePiece model with byte fallback."""
    return str(small.KINDS["llama"](tmp_path)) if request.param == "llama" else request.param


def test_xgrammar(same, generative):
    import xgrammar

    def allowed(tokenizer):
        info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
        matcher = xgrammar.GrammarMatcher(xgrammar.GrammarCompiler(info).compile_regex("the [a-z]+"))
        mask = xgrammar.allocate_token_bitmask(1, info.vocab_size)
        matcher.fill_next_token_bitmask(mask)
        return mask.tolist(), info.vocab_type, info.stop_token_ids, info.special_token_ids, info.decoded_vocab

    assert any(same(allowed, generative)[0][0])


TWO_STEPS = pytest.mark.xfail(strict=True, reason="xgrammar looks for one Metaspace step, and ours has two")


@pytest.mark.parametrize("legacy", [True, pytest.param(False, marks=TWO_STEPS)])
def test_the_prefix_space_that_xgrammar_reports(same, tmp_path, legacy):
    import xgrammar

    folder = small.config(small.KINDS["llama"](tmp_path), "LlamaTokenizer", legacy=legacy)
    assert same(lambda tokenizer: xgrammar.TokenizerInfo.from_huggingface(tokenizer).add_prefix_space, str(folder))


@pytest.mark.parametrize("backend", ["outlines_core", "xgrammar"])
def test_outlines(same, generative, backend):
    import outlines
    from outlines.types import Regex

    pattern = r"[a-z]{3} [0-9]{2} (yes|no)"

    def generate(tokenizer):
        model = outlines.from_transformers(tiny_language_model(tokenizer), tokenizer)
        return model("The river", Regex(pattern), backend=backend, max_new_tokens=20, do_sample=False)

    assert re.fullmatch(pattern, same(generate, generative).strip())


def test_trainer_pads_by_default(same, tmp_path):
    def train(tokenizer):
        torch.manual_seed(0)
        config = transformers.BertConfig(hidden_size=12, intermediate_size=12, num_hidden_layers=1)
        trainer = transformers.Trainer(
            transformers.BertForSequenceClassification(config),
            transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True, report_to="none"),
            train_dataset=[{**tokenizer(text), "label": len(text) % 2} for text in SENTENCES],
            processing_class=tokenizer,
        )
        return trainer.train().training_loss

    assert same(train, BERT) > 0


def test_a_pipeline_groups_entities():
    def entities(tokenizer):
        return transformers.pipeline("ner", NER, tokenizer=tokenizer, aggregation_strategy="first")(ABOUT_PLACES)

    found = entities(loaded(NER, use_fast=True))
    assert found == entities(loaded(NER))
    assert [ABOUT_PLACES[entity["start"] : entity["end"]] for entity in found] == ["Danube", "Vienna", "Budapest"]


def test_a_pipeline_generates(same):
    def generate(tokenizer):
        pipeline = transformers.pipeline("text-generation", tiny_language_model(tokenizer), tokenizer=tokenizer)
        prompts = ("The river", [{"role": "user", "content": "Hello"}])
        return [pipeline(prompt, max_new_tokens=3, do_sample=False)[0]["generated_text"] for prompt in prompts]

    assert same(generate, CHAT)[1][-1]["role"] == "assistant"


def test_a_processor_takes_and_saves_it(same, tmp_path):
    def save(tokenizer):
        transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(tmp_path)
        saved = transformers.AutoProcessor.from_pretrained(tmp_path)
        return type(saved), saved.tokenizer.encode("THE RIVER")

    assert same(save, "facebook/wav2vec2-base-960h")[0] is transformers.Wav2Vec2Processor


WITH_IMAGES = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}{% generation %}{{ message.content[0].text }}<|im_end|>{% endgeneration %}"
    "{% else %}{% for part in message.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
    "<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
)


def llava(tokenizer):
    """A processor that makes four tokens of an image."""
    tokenizer.add_special_tokens({"additional_special_tokens": ["<image>"]})
    side = {"height": 8, "width": 8}
    images = transformers.CLIPImageProcessorPil(size=side, crop_size=side)
    return transformers.LlavaProcessor(images, tokenizer, patch_size=4, chat_template=WITH_IMAGES)


def chat_about_an_image(question):
    from PIL import Image

    asked = [{"type": "image", "image": Image.new("RGB", (8, 8))}, {"type": "text", "text": question}]
    answer = [{"type": "text", "text": SENTENCES[1]}]
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]


@pytest.mark.parametrize("option", ["return_assistant_tokens_mask", "sanitize_control_tokens"])
def test_a_processor_encodes_chats(same, option):
    def encode(tokenizer):
        options = {option: True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
        chats = [chat_about_an_image(question) for question in (SENTENCES[0], SENTENCES[3])]
        batch = llava(tokenizer).apply_chat_template(chats, processor_kwargs={"padding": True}, **options)
        return {name: column.tolist() for name, column in batch.items()}

    batch = same(encode, CHAT)
    if option == "return_assistant_tokens_mask":
        trained = [id_ for id_, mask in zip(batch["input_ids"][1], batch["assistant_masks"][1], strict=True) if mask]
        assert loaded(CHAT).decode(trained) == f"{SENTENCES[1]}<|im_end|>"


@pytest.mark.parametrize("by_default", [False, True])
def test_a_processor_sanitizes(same, by_default):
    """The ids around a forged token differ: transformers encodes that apart from its neighbours."""
    question = "Is <image> a tag? End with <|im_end|>."

    def encode(tokenizer):
        tokenizer.sanitize_control_tokens = by_default
        options = {} if by_default else {"sanitize_control_tokens": True}
        (ids,) = llava(tokenizer).apply_chat_template(chat_about_an_image(question), tokenize=True, **options)
        special = [token for token in tokenizer.convert_ids_to_tokens(ids) if token.startswith(("<|", "<image"))]
        return tokenizer.decode(ids), special

    text, special = same(encode, CHAT)
    assert question in text
    assert special == ["<|im_start|>", *["<image>"] * 4, "<|im_end|>", "<|im_start|>", "<|im_end|>"]


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
def test_the_decode_stream_of_tokenizers(same, name):
    from tokenizers.decoders import DecodeStream

    def stream(tokenizer):
        decoding = DecodeStream(skip_special_tokens=True)
        return [decoding.step(tokenizer._tokenizer, token_id) for token_id in tokenizer.encode(SENTENCES[1])]

    assert "cups" in "".join(filter(None, same(stream, name)))


def test_no_model_type_is_missing():
    from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

    assert list(runpy.run_path(str(ROOT / "tools/missing_model_types.py"))["missing"](TOKENIZER_MAPPING_NAMES)) == []


def test_pickles_and_fingerprints(use_fast):
    import cloudpickle
    import dill
    from datasets.fingerprint import Hasher

    tokenizer = autotok.AutoTokenizer.from_pretrained(BERT, use_fast=use_fast)
    fingerprint = Hasher.hash(tokenizer)
    assert isinstance(tokenizer, transformers.PreTrainedTokenizerFast)
    for pickler in (pickle, dill, cloudpickle):
        twin = pickle.loads(pickler.dumps(tokenizer))
        assert type(twin) is type(tokenizer) and twin.encode(TEXT) == tokenizer.backend_tokenizer.encode(TEXT).ids
    assert Hasher.hash(tokenizer) == fingerprint


def recipe(heading):
    page = (ROOT / "docs/migrating.md").read_text(encoding="utf-8")
    return re.search(rf"^### {heading}\n.*?^```python\n(.*?)^```", page, re.M | re.S)[1]


@pytest.mark.parametrize("name", [GPT2, BERT])
def test_the_recipes_for_an_install_without_transformers(name):
    import semchunk
    from langchain_text_splitters import RecursiveCharacterTextSplitter as Splitter
    from llama_index.core import Settings
    from llama_index.core.node_parser import SentenceSplitter

    code = f"""
import json, sys
sys.modules["transformers"] = None
import autotok, semchunk
from llama_index.core.node_parser import SentenceSplitter
tokenizer, text = autotok.AutoTokenizer.from_pretrained(sys.argv[1]), json.load(sys.stdin)
{recipe("Without transformers installed")}
splitters = splitter.split_text, SentenceSplitter(chunk_size=256).split_text, semchunk.chunkerify(tokenizer, 256)
print(json.dumps([split(text) for split in splitters]))
"""
    theirs, text = loaded(name), TEXT * 3
    ours = json.loads(subprocess.check_output([sys.executable, "-c", code, name], input=json.dumps(text), text=True))
    Settings.tokenizer = theirs
    assert ours[0] == Splitter.from_huggingface_tokenizer(theirs, chunk_size=256).split_text(text)
    assert ours[1] == SentenceSplitter(chunk_size=256).split_text(text)
    assert ours[2] == semchunk.chunkerify(theirs, 256)(text)
    assert min(map(len, ours)) > 3


@pytest.mark.parametrize("name", [GPT2, BERT])
def test_the_recipes_of_the_manual(use_fast, name):
    import chonkie
    from llama_index.core.node_parser import SentenceSplitter
    from sentence_transformers import SentenceTransformer

    made = {"tokenizer": copy.deepcopy(loaded(name, use_fast)), "model": SentenceTransformer(EMBEDDER, device="cpu")}
    exec(recipe("Recipes"), made)
    theirs, text = loaded(name), TEXT * 3
    chunks = [(chunk.text, chunk.token_count) for chunk in made["chunker"](text)]
    assert chunks == [(chunk.text, chunk.token_count) for chunk in chonkie.RecursiveChunker(theirs, 256)(text)]
    splitter = SentenceSplitter(chunk_size=256, tokenizer=partial(theirs.encode, add_special_tokens=False))
    assert made["splitter"].split_text(text) == splitter.split_text(text)
    assert len(chunks) > 3 and made["model"].tokenizer is made["tokenizer"]
