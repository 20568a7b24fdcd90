"""Small made-up conversations, rendered to learn what a chat format does. Each part is a word of its own."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from autotok.chat.conversation import ASSISTANT, SYSTEM, TOOL, USER, Conversation, Message
from autotok.chat.prompt import Prompt
from autotok.errors import AutotokError

if TYPE_CHECKING:
    from autotok.chat.format import ChatFormat, RenderOptions

INSTRUCTION, QUESTION, FOLLOW_UP, RESULT = "Zqinstruction", "Zqquestion", "Zqfollowup", "Zqresult"
ANSWER, THOUGHT = "Zqanswer", "Zqthought"
NAMES, IDS = ("zqtool_one", "zqtool_two"), ("zqcall001", "zqcall002")  # some formats demand nine letters and digits
KEYS, WORDS = ("zqkeya", "zqkeyb"), ("Zqworda", "Zqwordb")
ARGUMENTS = dict(zip(KEYS, WORDS, strict=True))
DOCUMENTS = [{"title": "Rivers", "text": "Rivers flow"}]


def said(role: str, content: Any, **fields: Any) -> Message:
    return {"role": role, "content": content, **fields}


def call(number: int = 0, arguments: Any = ARGUMENTS) -> Message:
    return {"id": IDS[number], "type": "function", "function": {"name": NAMES[number], "arguments": arguments}}


def result(number: int = 0, content: Any = RESULT) -> Message:
    return said(TOOL, content, name=NAMES[number], tool_call_id=IDS[number])


def tool(name: str, types: Mapping[str, str]) -> Message:
    properties = {key: {"type": kind, "description": "A value."} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": []}
    return {"type": "function", "function": {"name": name, "description": "A tool.", "parameters": parameters}}


TOOLS = [tool(name, dict.fromkeys(KEYS, "string")) for name in NAMES]
INSTRUCTED, ASKED, ASKED_AGAIN = said(SYSTEM, INSTRUCTION), said(USER, QUESTION), said(USER, FOLLOW_UP)
ANSWERED, REASONED = said(ASSISTANT, ANSWER), said(ASSISTANT, ANSWER, reasoning_content=THOUGHT)
CALLED, CALLED_TWICE = said(ASSISTANT, "", tool_calls=[call()]), said(ASSISTANT, "", tool_calls=[call(0), call(1)])


class Prober(NamedTuple):
    """Renders with a caller's format and variables, but with none of the caller's data."""

    format: "ChatFormat"
    options: "RenderOptions"
    tools: list[Message] | None = None
    documents: list[Message] | None = None

    def with_variables(self, variables: Mapping[str, Any]) -> "Prober":
        return self._replace(options=self.options._replace(variables={**self.options.variables, **variables}))

    def with_reasoning(self, on: bool) -> "Prober":
        return self.with_variables(dict.fromkeys(self.format.reasoning_switches, on))

    def render(self, messages: Sequence[Message], prompt: bool = False, *, spans: bool = False) -> Prompt:
        """As a caller's messages are rendered, but without an error for what the format leaves out."""
        conversation = Conversation(list(messages), self.tools, self.documents)
        options = self.options._replace(add_generation_prompt=prompt, spans="exact" if spans else "none")
        return self.format.unchecked_prompt(conversation, options)

    def text(self, messages: Sequence[Message], prompt: bool = False) -> str:
        """Empty if the format refuses the messages."""
        try:
            return self.render(messages, prompt).text
        except AutotokError:
            return ""
