"""Measurements in a fresh process: worker.py LIBRARY MODEL TEXTS JOB,JOB... Prints seconds as JSON.

Each job has documents of its own, so no job meets text that an earlier one has left in a cache.
"""

import marshal
import os
import sys
import time
import zlib

library, folder, texts_folder, wanted = sys.argv[1:]
clock = time.process_time if os.environ.get("BENCHMARK_CPU_TIME") else time.perf_counter
SHORT = "The river rises in the northern hills and reaches the sea."
CHAT = [{"role": "user", "content": SHORT}, {"role": "assistant", "content": "Yes."}]
ARGUMENTS = {"plain": {"use_fast": False}, "fast": {"use_fast": True}, "auto": {"use_fast": True, "engine": "auto"}}


def texts_of(job):
    """They are marshalled, as reading them counts toward the time from the start of the process."""
    with open(f"{texts_folder}/{job}", "rb") as file:
        return marshal.loads(file.read())


def load():
    if library == "transformers":
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder)
    from autotok import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder, **ARGUMENTS[library])


def load_native():
    """A function from texts to lists of ids, which is what every library has to deliver."""
    file = f"{folder}/tokenizer.json"
    if library == "gigatoken":
        from gigatoken import Tokenizer

        encode = Tokenizer(file).encode_batch_list  # it adds no special tokens
        return lambda texts, **_: encode(texts)
    cls = __import__(library).Tokenizer
    tokenizer = cls.from_json(file) if library == "tokie" else cls.from_file(file)
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def encode(texts, add_special_tokens=True):
        return [encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=add_special_tokens)]

    return encode


def seconds(action, *arguments, **keywords):
    start = clock()
    _kept = action(*arguments, **keywords)  # freed after the clock is read
    return clock() - start


def each(action, items, warm_up=8):
    """Seconds for one item. The first few only warm up."""
    for item in items[:warm_up]:
        action(item)
    return seconds(lambda: [action(item) for item in items[warm_up:]]) / (len(items) - warm_up)


def cut(texts, size, count):
    """Texts of `size` characters each."""
    joined = "\n\n".join(texts)
    assert len(joined) >= size * count, "the corpus is too small"
    return [joined[start : start + size] for start in range(0, size * count, size)]


def batch(tokenizer, texts):
    return {"batch": seconds(tokenizer, texts)}


def checksum(tokenizer, texts):
    """Of the ids without special tokens, which tells whether two libraries did the same job."""
    rows = tokenizer(texts, add_special_tokens=False)
    return {"checksum": zlib.crc32(repr(rows if isinstance(rows, list) else rows["input_ids"]).encode())}


def offsets(tokenizer, texts):
    tokenizer([*texts[:10], SHORT + "é"], return_offsets_mapping=True)
    return {"offsets": seconds(tokenizer, texts[10:], return_offsets_mapping=True)}


def words(tokenizer, texts):
    def word_ids(rows):
        encoding = tokenizer(rows, is_split_into_words=True)
        return [encoding.word_ids(row) for row in range(len(rows))]

    rows = [row[:40] for text in texts for line in text.splitlines() if len(row := line.split()) >= 5]
    word_ids(rows[:100])
    return {"words": seconds(word_ids, rows[100:])}


def windows(tokenizer, texts):
    options = {"truncation": "only_second", "max_length": 384, "stride": 128, "padding": "max_length"}
    options |= {"return_overflowing_tokens": True, "return_offsets_mapping": True}
    passages, question = cut(texts, 4000, 80), "Where does the river rise?"
    tokenizer([question], [SHORT + "é"], **options)
    return {"windows": seconds(tokenizer, [question] * len(passages), passages, **options)}


def characters(tokenizer, texts):
    def every_character(text):
        encoding = tokenizer(text)
        return [encoding.char_to_token(index) for index in range(len(text))]

    return {"characters": each(every_character, cut(texts, 8000, 4), 1)}


def truncated(tokenizer, texts):
    long_texts = cut(texts, 280_000, 3)  # about 350 kB each, as many scripts take several bytes
    tokenizer(["".join(texts[-10:])], truncation=True, max_length=512)
    return {"truncated": seconds(tokenizer, long_texts, truncation=True, max_length=512)}


def growing(tokenizer, texts):
    if not tokenizer.chat_template:
        return {}
    turns = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(cut(texts, 1600, 80))]
    prompts = [CHAT[:1], *(turns[:count] for count in range(1, len(turns), 2))]
    return {"growing": each(lambda chat: tokenizer.apply_chat_template(chat, add_generation_prompt=True), prompts, 1)}


def short_lines(texts, count):
    return [line for text in texts for line in text.splitlines() if 40 < len(line) < 100][:count]


def lines(tokenizer, texts):
    given = short_lines(texts, 2000)
    found = {"short offsets": each(lambda line: tokenizer(line, return_offsets_mapping=True), given[500:])}
    if tokenizer.chat_template:
        chats = [[*CHAT, {"role": "user", "content": line}] for line in given[:500]]
        found["chat"] = each(tokenizer.apply_chat_template, chats)
    return found


def calls(tokenizer, texts):
    lines = short_lines(texts, 3000)
    half = len(lines) // 2
    padded = {"padding": True, "truncation": True, "max_length": 128, "return_tensors": "np"}
    found = {
        "short": each(tokenizer, lines[:half]),
        "padded": each(
            lambda rows: tokenizer(rows, **padded), [lines[i : i + 32] for i in range(half, len(lines) - 31, 32)]
        ),
    }
    rows = tokenizer(texts[:100])["input_ids"]
    found["decode"] = each(tokenizer.decode, rows)
    ids = [token_id for row in rows[:20] for token_id in row]
    if library == "transformers":  # it has no stream of its own; servers use that of tokenizers
        from tokenizers.decoders import DecodeStream

        stream, backend = DecodeStream(), tokenizer.backend_tokenizer
        found["stream"] = each(lambda token_id: stream.step(backend, token_id), ids)
    else:
        found["stream"] = each(tokenizer.stream().step, ids)
    return found


def adding(tokenizer, _):
    def add_and_call(token):
        tokenizer.add_tokens([token])
        return tokenizer(f"{SHORT} {token}")

    return {"adding": each(add_and_call, [f"<term_{number}>" for number in range(5)], 0)}


def growth(tokenizer, texts):
    """How many times the time grows for ten times the input."""

    def added(count):
        for number in range(count):
            tokenizer.add_tokens([f"<added_{count}_{number * 7919:x}>"])
        return tokenizer(SHORT)

    batches, whole = (texts[:40], texts[40:440]), (cut(texts[440:], 40_000, 1)[0], cut(texts[:439:-1], 400_000, 1)[0])
    found = {}
    for name, action, inputs in (
        ("batch", tokenizer, batches),
        ("text", tokenizer, whole),
        ("added", added, (500, 5000)),
    ):
        small, large = (seconds(action, given) for given in inputs)
        found[f"growth of {name}"] = large / small
    return found


# In the order in which they run. Those that change the tokenizer come last.
JOBS = [batch, checksum, offsets, words, windows, characters, truncated, growing, lines, calls, adding, growth]

if wanted.startswith("start"):
    _kept = load()(SHORT if wanted == "start" else texts_of(wanted), return_offsets_mapping=wanted == "start-offsets")
    finished, spent = time.time(), time.process_time()
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
    print(f'{{"finished": {finished}, "cpu": {spent}, "memory": {peak}}}')
else:
    import json

    if library == "transformers" or library in ARGUMENTS:
        subject = load()
        subject.pad_token = subject.pad_token or subject.eos_token
        if hasattr(subject, "warm_up"):
            subject.warm_up()
    else:
        subject = load_native()
    subject(texts_of("warm up"))
    results = {}
    for job in JOBS:
        if job.__name__ in wanted.split(","):
            results |= job(subject, texts_of(job.__name__))
    print(json.dumps(results))
