"""Records the ids that llama.cpp gives for the small GGUF files of the tests, in tests/formats/llama_cpp.json.

    python tools/record_llama_cpp.py PATH/TO/llama-tokenize [NAME...]

A name is a case of tests/small_gguf.py, or `pre:` and a pre-tokenizer. Without names, all recorded ones are renewed.
llama-tokenize adds no special token at all, not even eos, unless the file asks for bos.
A file that this llama.cpp refuses keeps its record. docs/formats.md names the version that was recorded.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).parent.parent / "tests"
RECORD = TESTS / "formats" / "llama_cpp.json"
sys.path.insert(0, str(TESTS))

import small_gguf  # noqa: E402


def tokenize(program: str, file: Path, text: str) -> str:
    command = [program, "-m", str(file), "--stdin", "--ids", "--no-escape", "--log-disable"]
    output = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    return str(small_gguf.summary(json.loads(output)))


def main(program: str, *names: str) -> None:
    record = json.loads(RECORD.read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        for name in names or list(record):
            values, texts = small_gguf.case(name)
            file = small_gguf.write(Path(folder, "small.gguf"), values)
            try:
                record[name] = [tokenize(program, file, text) for text in texts]
            except subprocess.CalledProcessError:
                print(f"llama.cpp refuses {name}")
    lines = [f"{json.dumps(name)}: {json.dumps(rows)}" for name, rows in sorted(record.items())]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
