"""One measurement in a fresh process: worker.py MEASURE LIBRARY FOLDER TEXTS.json. Prints JSON."""

import sys
import time

measure, library, folder, texts_file = sys.argv[1:]
SHORT = "The river rises in the northern hills and reaches the sea."
CHAT = [
    {"role": "user", "content": SHORT},
    {"role": "assistant", "content": "Yes."},
    {"role": "user", "content": "Why?"},
]


def auto_tokenizer():
    if library == "transformers":
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(folder)
    from autotok import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder, use_fast=library == "fast")


def batch_encoder():
    """A function from texts to lists of ids, which is what every library has to deliver."""
    file = f"{folder}/tokenizer.json"
    if library == "gigatoken":
        from gigatoken import Tokenizer

        return Tokenizer(file).encode_batch_list
    if library in ("tokenizers", "fastokens", "tokie"):
        cls = __import__(library).Tokenizer
        tokenizer = cls.from_json(file) if library == "tokie" else cls.from_file(file)
        tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        return lambda texts: [encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=True)]
    tokenizer = auto_tokenizer()
    return lambda texts: tokenizer(texts)["input_ids"]


def seconds(action, *arguments):
    start = time.perf_counter()
    kept = action(*arguments)  # freed after the clock is read
    return time.perf_counter() - start, kept


def each(action, items):
    """Seconds for one item. The first few only warm up."""
    for item in items[:8]:
        action(item)
    return seconds(lambda: [action(item) for item in items[8:]])[0] / (len(items) - 8)


def batch(texts):
    encode = batch_encoder()
    encode([SHORT, SHORT + "é"])
    return {"batch": seconds(encode, texts)[0]}


def calls(texts):
    tokenizer = auto_tokenizer()
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    lines = [line for text in texts for line in text.splitlines() if 40 < len(line) < 100][:8000]
    padded = {"padding": True, "truncation": True, "max_length": 128, "return_tensors": "np"}
    found = {
        "short": each(tokenizer, lines[:4000]),
        "padded": each(
            lambda rows: tokenizer(rows, **padded), [lines[i : i + 32] for i in range(4000, len(lines), 32)]
        ),
    }
    rows = tokenizer(texts[:300])["input_ids"]
    found["decode"] = each(tokenizer.decode, rows)
    ids = [token_id for row in rows[:20] for token_id in row]
    if library == "transformers":  # it has no stream of its own; servers use that of tokenizers
        from tokenizers.decoders import DecodeStream

        stream, backend = DecodeStream(), tokenizer.backend_tokenizer
        found["stream"] = each(lambda token_id: stream.step(backend, token_id), ids)
    else:
        found["stream"] = each(tokenizer.stream().step, ids)
    if tokenizer.chat_template:
        found["chat"] = each(
            lambda line: tokenizer.apply_chat_template([*CHAT[:2], CHAT[2] | {"content": line}]), lines[:1000]
        )
    return found


def scaling(texts):
    """How many times the time and the memory grow for ten times the input."""
    import gc
    import tracemalloc

    def batch_of(size):
        return lambda: tokenizer(texts[: 100 * size])

    def text_of(size):
        return lambda text="".join(texts[: 50 * size]): tokenizer(text)  # noqa: B008

    def added(size):
        def action():
            tokenizer.add_tokens([f"<added_{number * 7919:x}>" for number in range(3000 * size)])
            return tokenizer(texts[:10])

        return action

    found = {}
    for name, make in {"batch": batch_of, "text": text_of, "added": added}.items():
        costs = []
        for size, traced in ((1, False), (10, False), (1, True), (10, True)):
            tokenizer = auto_tokenizer()
            tokenizer([SHORT, SHORT + "é"])
            action = make(size)
            gc.collect()
            if traced:
                tracemalloc.start()
            spent = seconds(action)[0]
            costs.append(tracemalloc.get_traced_memory()[1] if traced else spent)
            tracemalloc.stop()
        found |= {f"{name} time": costs[1] / costs[0], f"{name} memory": costs[3] / costs[2]}
    return found


if measure == "start":
    auto_tokenizer()(SHORT)
    finished = time.time()
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024
    print(f'{{"finished": {finished}, "memory": {peak}}}')
else:
    import json

    with open(texts_file, "rb") as file:
        print(json.dumps({"batch": batch, "calls": calls, "scaling": scaling}[measure](json.load(file))))
