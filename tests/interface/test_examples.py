import importlib.util
import subprocess
import sys

import pytest
import small


@pytest.mark.parametrize(
    ("script", "needs", "shown"),
    [
        ("quickstart.py", [], "text:   The river rises in the hills."),
        ("chat_stream.py", [], "<|im_start|>assistant\nIt is 안녕하세요.\n"),
        ("rollout.py", [], "<|im_start|>tool\n21.0<|im_end|>\n<|im_start|>assistant\nIt is 21 degrees."),
        ("data_collator.py", ["torch", "transformers"], "'labels': (2, "),
        ("datasets_map.py", ["datasets"], "The river passes 999 towns."),
    ],
)
def test_example_runs(script, needs, shown):
    if not all(map(importlib.util.find_spec, needs)):
        pytest.skip(f"needs {needs}")
    command = [sys.executable, "-X", "utf8", small.EXAMPLE.parent / script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert shown in done.stdout, done.stderr
