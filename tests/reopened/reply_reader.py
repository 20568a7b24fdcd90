"""Run by a Python that has transformers 5: parses the replies in a JSON file with their folders' tokenizers."""

import json
import sys
from functools import cache
from pathlib import Path

from transformers import AutoTokenizer

load = cache(AutoTokenizer.from_pretrained)


def parsed(folder, prompt, reply, tools):
    try:
        return load(folder).parse_response(reply, prefix=prompt, tools=tools)
    except (ValueError, KeyError) as error:
        return {"content": f"an error: {error}"}


if __name__ == "__main__":
    print(json.dumps([parsed(*case) for case in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))]))
