"""Cohere's Command and Aya models."""

from typing import Any

from autotok.families.byte_level import spaced_pieces
from autotok.family.declaration import Family
from autotok.tokenizer.base import PreTrainedTokenizer, PreTrainedTokenizerFast


class CohereTokenizer(PreTrainedTokenizer):
    """`add_bos_token` and `add_eos_token` decide the template, whatever tokenizer.json has."""

    family = Family(
        special_tokens={"bos_token": "<BOS_TOKEN>", "eos_token": "<|END_OF_TURN_TOKEN|>", "unk_token": "<UNK>"},
        single="bos A",
        pair="bos A bos:1 B:1",
        settings=dict.fromkeys(("add_bos_token", "add_eos_token", "add_prefix_space")),
        amend=spaced_pieces,
        space_before_words=True,
        saved_under_own_name=True,
    )
    padding_side = "left"

    def template_for(self, target: bool) -> tuple[str, str]:
        return self.family.single, self.family.pair

    def apply_tool_use_template(self, conversation: Any, tools: Any, **options: Any) -> Any:
        """`apply_chat_template` with the template named "tool_use"."""
        return self.apply_chat_template(conversation, tools, chat_template="tool_use", **options)

    def apply_grounded_generation_template(
        self, conversation: Any, documents: Any, citation_mode: str = "accurate", **options: Any
    ) -> Any:
        """`apply_chat_template` with the template named "rag". `citation_mode` is "accurate" or "fast"."""
        options |= {"documents": documents, "citation_mode": citation_mode}
        return self.apply_chat_template(conversation, chat_template="rag", **options)


class CohereTokenizerFast(PreTrainedTokenizerFast, CohereTokenizer): ...
