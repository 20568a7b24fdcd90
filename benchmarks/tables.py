"""The benchmark's results as Markdown. A ratio says how many times better than the peer, as a geometric mean."""

from statistics import geometric_mean, median

PEER = "transformers"
NATIVE = ["tokenizers", "fastokens", "gigatoken", "tokie"]
SUMMARY = {
    "start": "From process start: one line",
    "start-offsets": "From process start: 20 kB with offsets",
    "start-batch": "From process start: a batch of 3 MB",
    "first start-offsets": "The same 20 kB with an empty compile cache",
    "batch": "A batch",
    "offsets": "A batch with offsets",
    "short offsets": "One short line with offsets",
    "chat": "A chat of three turns, to ids",
    "words": "`is_split_into_words`, and `word_ids` of every row",
    "windows": "Question and passage, overflow windows with offsets",
    "characters": "`char_to_token` for each of 8,000 characters",
    "truncated": "Texts of about 350 kB cut to 512 tokens",
    "unigram batch": "A batch with Unigram from a tokenizer.json alone",
    "adding": "`add_tokens` of one token, then a call",
    "growing": "Each prompt of a chat that grows to 80 turns of 2 kB",
    "short": "One line of text",
    "padded": "32 lines, padded, to NumPy",
    "decode": "`decode` of a document",
    "stream": "A streaming step",
    "start memory": "Peak memory, to one line",
    "first start-offsets memory": "Peak memory with an empty compile cache",
}


def print_tables(samples, megabytes):
    """`samples` is measure -> library -> model -> values."""
    results = {
        name: {library: {model: median(values) for model, values in row.items()} for library, row in rows.items()}
        for name, rows in samples.items()
    }
    summary = {title: results[name] for name, title in SUMMARY.items() if PEER in results.get(name, ())}
    rows = [
        [title, *(show(found[PEER], found[way]) for show in (_ratio, _lowest) for way in ("plain", "fast"))]
        for title, found in summary.items()
    ]
    _table(["Times better than transformers", "plain", "fast", "Lowest on plain", "Lowest on fast"], rows)

    models = list(dict.fromkeys(model for found in summary.values() for model in found[PEER]))
    rows = [[title, *(_cell(found, model) for model in models)] for title, found in summary.items()]
    _table(["By model: plain, fast", *models], rows)

    for name in ("start", "start-offsets", "start-batch", "first start-offsets"):
        _by_library(f"{SUMMARY[name]}, s", results.get(name), "{:.2f}".format)
        _by_library(f"{SUMMARY[name]}, peak MB", results.get(f"{name} memory"), lambda value: f"{value / 1e6:.0f}")
    _by_library("One short line with offsets, µs", results.get("short offsets"), lambda value: f"{value * 1e6:.0f}")
    batch = results.get("batch", {})
    _by_library(f"A batch of {megabytes:.1f} MB, MB/s", batch, lambda value: f"{megabytes / value:.1f}")
    if "auto" in batch:
        checksums, right = results["checksum"], {}
        for library in filter(batch.__contains__, NATIVE):
            same = (model for model in batch[library] if checksums[library][model] == checksums["auto"][model])
            right[library] = {model: batch[library][model] for model in same}
        _shares("Share of the speed of the best native library with the same ids", batch, right.values())
        _shares("The same, whatever its ids", batch, [batch[library] for library in right])
        rows = [[library, ", ".join(batch[library].keys() - row.keys())] for library, row in right.items()]
        _table(["Library", "Gives other ids for"], rows)

    growth = {name: found for name, found in results.items() if name.startswith("growth")}
    ranges = {name: [value for row in found.values() for value in row.values()] for name, found in growth.items()}
    rows = [[name.removeprefix("growth of "), f"{min(v):.1f} to {max(v):.1f}"] for name, v in ranges.items()]
    _table(["Ten times the", "Times the time"], rows)


def _shares(title, batch, natives):
    best = {model: min(row[model] for row in natives if model in row) for model in batch["auto"]}
    rows = [
        [library, *(f"{best[m] / row[m]:.2f}" if m in row else "-" for m in best), _ratio(best, row)]
        for library, row in batch.items()
        if library != PEER
    ]
    _table([title, *best, "Mean"], rows)


def _by_library(title, found, show):
    if found and PEER in found:
        peer = found[PEER]
        rows = [
            [library, *(show(row[model]) if model in row else "-" for model in peer), _ratio(peer, row)]
            for library, row in found.items()
        ]
        _table([title, *peer, "Ratio"], rows)


def _cell(found, model):
    if model not in found[PEER]:
        return ""
    return ", ".join(_figure(found[PEER][model] / found[way][model]) for way in ("plain", "fast"))


def _ratio(peer, row):
    return _figure(geometric_mean(peer[model] / value for model, value in row.items()))


def _lowest(peer, row):
    ratio, model = min((peer[model] / value, model) for model, value in row.items())
    return f"{_figure(ratio)} ({model})"


def _figure(value):
    return f"{value:.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def _table(head, rows):
    if rows:
        print(f"\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
        print("\n".join(f"| {' | '.join(row)} |" for row in rows))
