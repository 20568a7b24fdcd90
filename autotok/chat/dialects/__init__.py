"""Reads messages as API clients and data sets leave them into a `Conversation`."""

from autotok.chat.dialects.reading import is_batch, read_conversation, read_request

__all__ = ["is_batch", "read_conversation", "read_request"]
