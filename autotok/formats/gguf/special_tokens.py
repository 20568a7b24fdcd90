"""The tokens that llama.cpp finds in a text before its model runs, and the roles of some of them."""

from autotok.formats.gguf.metadata import Metadata
from autotok.pipeline.sentencepiece import CONTROL, UNKNOWN, USER_DEFINED
from autotok.tokens import AddedToken

_MATCHED = (UNKNOWN, CONTROL, USER_DEFINED)
# llama.cpp takes these for control tokens whatever their type, since many converted files have it wrong.
_END_OF_GENERATION = (
    *("</s>", "<eos>", "[EOS]", "<|endoftext|>", "<|end_of_text|>", "<｜end▁of▁sentence｜>", "[e~[", "<|ifm|im_end|>"),
    *("<|eot_id|>", "<|eom_id|>", "<|eot|>", "<EOT>", "_<EOT>", "[EOT]", "<|im_end|>", "<|end|>", "<end_of_turn>"),
    *("<end_of_utterance>", "<turn|>", "<|tool_response>", "<|return|>", "<|call|>", "<|calls|>", "<|flush|>"),
)
# And one of each of these groups, unless one of the keys names the token for that purpose.
_INFILLING = {
    ("fim_pre", "prefix"): (
        "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>"
    ),
    ("fim_suf", "suffix"): (
        "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>"
    ),
    ("fim_mid", "middle"): (
        "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>"
    ),
    ("fim_pad",): "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ("fim_rep",): "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ("fim_sep",): "<|file_sep|>",
}
_ENDS_INFILLING = (("fim_pad",), ("fim_rep",), ("fim_sep",))
_HARMONY = ("<|start|>", "<|channel|>", "<|constrain|>", "<|message|>")  # gpt-oss; found in text, and shown in output
_STRIKES_THROUGH = ("<|tool_response>", '<rfl:parameter name="')  # in Gemma 4 and Beam, `</s>` is an HTML tag
_MASK_TAKES_SPACE = ("nomic-bert-moe", "jina-bert-v3")


def added_tokens(metadata: Metadata) -> dict[int, AddedToken]:
    """Control and unknown tokens are special; user-defined ones are ordinary added tokens."""
    ids = metadata.ids
    typed = zip(metadata.tokens, metadata.types, strict=True)
    special = {token: kind != USER_DEFINED for token, kind in typed if kind in _MATCHED}
    special |= dict.fromkeys(_named_ends(metadata), True)
    special |= dict.fromkeys(_found_infilling(metadata).values(), True)
    special |= {token: False for token in _HARMONY if token in ids}
    if _end_parts_a_reply(metadata):
        special["<|end|>"] = False
    if _strikes_through(metadata):
        special.pop("</s>", None)
    tokens = {ids[name]: AddedToken(name, special=flag, normalized=False) for name, flag in special.items()}
    _strip_spaces(metadata, {token.content: token for token in tokens.values()})
    return dict(sorted(tokens.items()))


def end_of_generation(metadata: Metadata, eos: int | None) -> list[int]:
    """The ids at which llama.cpp stops, whatever their types."""
    ids, infilling = metadata.ids, _found_infilling(metadata)
    stops = [eos, *map(metadata.token_id, ("eot", "eom")), *(ids[token] for token in _named_ends(metadata))]
    stops += [ids[infilling[keys]] if keys in infilling else metadata.token_id(*keys) for keys in _ENDS_INFILLING]
    goes_on = {
        ids["<|end|>"] if _end_parts_a_reply(metadata) else None,
        ids.get("</s>") if _strikes_through(metadata) else None,
    }
    return [token_id for token_id in dict.fromkeys(stops) if token_id is not None and token_id not in goes_on]


def _named_ends(metadata: Metadata) -> list[str]:
    of_flint = ("<|user|>", "<|observation|>") if metadata.get("pre", "") == "flint" else ()
    return [token for token in (*_END_OF_GENERATION, *of_flint) if token in metadata.ids]


def _found_infilling(metadata: Metadata) -> dict[tuple[str, ...], str]:
    """The token of each group for which the file names none. One that has a special type comes first."""
    ids, chosen = metadata.ids, {}
    for keys, names in _INFILLING.items():
        found = [name for name in names.split() if name in ids]
        if found and not any(metadata.has(f"{key}_token_id") for key in keys):
            chosen[keys] = min(found, key=lambda name: metadata.types[ids[name]] not in _MATCHED)
    return chosen


def _end_parts_a_reply(metadata: Metadata) -> bool:
    """In gpt-oss and Solar Open, `<|end|>` closes one of the messages of a reply."""
    groups = (("<|end|>",), ("<|call|>", "<|calls|>"), ("<|return|>", "<|flush|>"))
    return all(any(token in metadata.ids for token in group) for group in groups)


def _strikes_through(metadata: Metadata) -> bool:
    return any(token in metadata.ids for token in _STRIKES_THROUGH)


def _strip_spaces(metadata: Metadata, tokens: dict[str, AddedToken]) -> None:
    """GGUF cannot say which tokens swallow the spaces beside them, so llama.cpp goes by the model's name."""
    name, mask = metadata.get("/general.name", "").lower(), None
    pre_tokenizer, architecture = metadata.get("pre", ""), metadata.get("/general.architecture", "")
    if pre_tokenizer.startswith("jina-v2-") or pre_tokenizer == "mmbert" or architecture in _MASK_TAKES_SPACE:
        mask = tokens.get("<mask>")
    elif "phi-3" in name or "phi3" in name:
        for content, token in tokens.items():
            token.rstrip = content not in ("<unk>", "<s>", "<|endoftext|>")
    elif "modern-bert" in name:
        mask = tokens.get("[MASK]")
    if mask:
        mask.lstrip = True
