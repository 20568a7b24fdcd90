"""Reads messages as API clients and data sets leave them into a `Conversation`."""

from autotok.chat.dialects.reading import ChatRequest, is_batch, read_conversation, read_request

__all__ = ["ChatRequest", "is_batch", "read_conversation", "read_request"]
