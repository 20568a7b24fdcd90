"""Replies: from the text that a model writes to a message with its reasoning, answer and tool calls."""

from autotok.chat.replies.completion import CompletionStream
from autotok.chat.replies.errors import MalformedReply
from autotok.chat.replies.parser import ResponseParser

__all__ = ["CompletionStream", "MalformedReply", "ResponseParser"]
