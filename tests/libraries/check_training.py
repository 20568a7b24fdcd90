"""TRL trains on a packed file as it is, and renderers agrees with the next prompt. .ci/libraries runs this."""

import json
import math
from pathlib import Path

import pytest
import transformers
from libraries.check_libraries import CHAT, SENTENCES, tiny_language_model
from small_chats import TOOLS, call, reply, result, user

import autotok
from autotok.cli import main


@pytest.fixture(scope="module")
def qwen3(tmp_path_factory):
    """Ours and that of transformers, with Qwen3's template and markers on a smaller vocabulary."""
    import trl

    tokenizer, folder = transformers.AutoTokenizer.from_pretrained(CHAT), tmp_path_factory.mktemp("qwen3")
    tokenizer.add_tokens([f"<{end}{name}>" for name in ("think", "tool_call", "tool_response") for end in ("", "/")])
    tokenizer.chat_template = Path(trl.__file__).with_name("chat_templates").joinpath("qwen3.jinja").read_text("utf-8")
    tokenizer.add_special_tokens({"unk_token": "<empty_output>"})  # renderers takes the unknown token for missing
    tokenizer.save_pretrained(folder)
    transformers.GenerationConfig(eos_token_id=tokenizer.encode("<|im_end|><|endoftext|>")).save_pretrained(folder)
    return autotok.AutoTokenizer.from_pretrained(folder), transformers.AutoTokenizer.from_pretrained(folder)


def test_trl_trains_on_a_packed_file(tmp_path):
    import datasets
    import trl

    records = [{"messages": [user(text), reply(text[::-1])] * 2} for text in SENTENCES]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert main(["pack", CHAT, str(tmp_path / "chats.jsonl"), "-o", str(tmp_path / "rows")]) == 0
    rows = datasets.load_dataset("parquet", data_files=str(tmp_path / "rows.parquet"), split="train")
    tokenizer = autotok.AutoTokenizer.from_pretrained(CHAT)
    options = {"max_steps": 4, "learning_rate": 0.05, "logging_steps": 1, "use_cpu": True, "bf16": False}
    config = trl.SFTConfig(tmp_path, per_device_train_batch_size=4, report_to="none", **options)
    trainer = trl.SFTTrainer(tiny_language_model(tokenizer), config, train_dataset=rows, processing_class=tokenizer)
    batch = next(iter(trainer.get_train_dataloader()))
    trained = [tokenizer.decode(labels[labels != -100]) for labels in batch["labels"]]
    assert sorted(trained) == sorted(f"{text[::-1]}<|im_end|>" * 2 for text in SENTENCES)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert len(losses) == 4 and all(map(math.isfinite, losses)) and losses[-1] < losses[0]


def renderer_on(tokenizer):
    import renderers

    return renderers.create_renderer(tokenizer, renderers.Qwen3RendererConfig(thinking_retention="all"))


CALL = '<think>\nHm.\n</think>\n\n<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("completion", "new"),
    [
        ("<think>\nHm.\n</think>\n\nYes.<|im_end|>", [user("Go on.")]),
        ("<think>\nHm.\n</think>\n\nYe", [user("Go on.")]),
        ("<think>\nH", [user("Go on.")]),
        ("Yes.<|endoftext|>", [user("Go on.")]),
        (f"{CALL}<|im_end|>", [result("Sun")]),
        (f"{CALL}<|im_end|>", [result("Sun"), result("Rain", 2), user("And?")]),
    ],
)
def test_renderers_gives_the_same_next_prompt(qwen3, completion, new):
    ours, theirs = qwen3
    prompt = ours.apply_chat_template([user("Hi")], TOOLS, add_generation_prompt=True)["input_ids"]
    sampled = theirs.encode(completion)
    expected = renderer_on(theirs).bridge_to_next_turn(prompt, sampled, new, tools=TOOLS).token_ids
    assert ours.bridge_to_next_turn(prompt, sampled, new, tools=TOOLS)["input_ids"] == expected
    assert renderer_on(ours).bridge_to_next_turn(prompt, sampled, new, tools=TOOLS).token_ids == expected


def test_renderers_runs_on_our_tokenizer(qwen3):
    messages = [user(SENTENCES[1]), reply("", tool_calls=[call("weather", city="Oslo")]), result("Sun"), reply("Warm.")]

    def job(tokenizer):
        renderer = renderer_on(tokenizer)
        parsed = renderer.parse_response(tokenizer.encode(f"{CALL}<|im_end|>"))
        return renderer.render(messages, tools=TOOLS), parsed, renderer.get_stop_token_ids()

    assert job(qwen3[0]) == job(qwen3[1])
