"""Serve OpenAI's chat completions on 127.0.0.1, streamed or whole: python examples/chat_server.py [PORT]

It shows the tokenizer's part of a server. `generate` stands in for a model.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from autotok import AutoTokenizer
from autotok.errors import AutotokError

tokenizer = AutoTokenizer.from_pretrained(Path(__file__).parent / "tiny-tokenizer", model_max_length=4096)
# A published model brings these tokens, and a chat template that writes reasoning and tool calls.
tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
tokenizer.chat_template = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}"
    "{% for call in m.tool_calls %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}<|im_end|>"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def generate(request):
    """A model would sample these ids, perhaps under `tokenizer.tool_call_grammar(request["tools"])`."""
    reply = "It is 4 °C in Oslo.\nUser: Thanks!"
    if request.get("tools") and request["messages"][-1]["role"] == "user":
        reply = '<think>I need data.</think><tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>'
    return tokenizer.encode(f"{reply}<|im_end|>")[: request.get("max_completion_tokens") or request.get("max_tokens")]


def chunks(stream, ids):
    for token_id in ids:
        yield from stream.step(token_id)
        if stream.stopped:
            break
    yield from stream.finish()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            tools, usage = request.get("tools"), (request.get("stream_options") or {}).get("include_usage", False)
            prompt = tokenizer.apply_chat_template(request["messages"], tools, add_generation_prompt=True).input_ids
            stream = tokenizer.completion_stream(
                prompt, tools, stop=request.get("stop"), model=request["model"], include_usage=usage
            )
        except (AutotokError, ValueError, KeyError) as error:
            return self.send(400, "application/json", [json.dumps({"error": {"message": str(error)}})])
        if request.get("stream"):
            events = (f"data: {json.dumps(chunk)}\n\n" for chunk in chunks(stream, generate(request)))
            self.send(200, "text/event-stream", events)
            return self.wfile.write(b"data: [DONE]\n\n")
        stream.step(generate(request))
        return self.send(200, "application/json", [json.dumps(stream.completion())])

    def send(self, status, content_type, pieces):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
