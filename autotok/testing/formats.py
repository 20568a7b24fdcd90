"""The suite for a file format."""

import pickle
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from autotok import auto
from autotok.auto import AutoTokenizer
from autotok.errors import AutotokError
from autotok.loading.steps import load
from autotok.testing.asserting import same


class FormatSuite:
    """What holds for every format, on the file whose path a `file` fixture gives.

    Set `format` to its name, and `expected` to some texts and their ids without special tokens. Take those ids from the
    format's own tools.
    """

    format: str
    expected: Mapping[str, Sequence[int]]

    def _check(self, tokenizer: Any) -> None:
        same("whether there are expected ids", bool(self.expected), True)
        for text, ids in self.expected.items():
            same(f"the ids of {text!r}", tokenizer.encode(text, add_special_tokens=False), list(ids))

    def _check_twin(self, twin: Any, tokenizer: Any) -> None:
        self._check(twin)
        texts = list(self.expected)
        rows = tokenizer(texts)["input_ids"]
        same("the ids with special tokens", twin(texts)["input_ids"], rows)
        same("the decoded texts", twin.batch_decode(rows), tokenizer.batch_decode(rows))
        for name in ("special_tokens_map", "chat_template", "model_max_length"):
            same(name, getattr(twin, name), getattr(tokenizer, name))
        same("len(tokenizer)", len(twin), len(tokenizer))

    def test_the_file_gives_the_expected_ids(self, file: Path) -> None:
        tokenizer, plan = load(file, auto.request(), {})
        same("the format that was chosen", plan.format, self.format)
        self._check(tokenizer)

    def test_a_folder_with_only_the_file_loads(self, file: Path, tmp_path: Path) -> None:
        self._check_twin(
            AutoTokenizer.from_pretrained(_copied(file, tmp_path).parent), AutoTokenizer.from_pretrained(file)
        )

    def test_a_pickle_opens_where_the_file_is_gone(self, file: Path, tmp_path: Path) -> None:
        tokenizer = AutoTokenizer.from_pretrained(copy := _copied(file, tmp_path))
        pickled = pickle.dumps(tokenizer)
        copy.unlink()
        self._check_twin(pickle.loads(pickled), tokenizer)

    def test_saving_changes_no_id(self, file: Path, tmp_path: Path) -> None:
        tokenizer = AutoTokenizer.from_pretrained(file)
        tokenizer.save_pretrained(tmp_path / "saved")
        self._check_twin(AutoTokenizer.from_pretrained(tmp_path / "saved"), tokenizer)

    def test_saving_beside_the_file_leaves_it_alone(self, file: Path, tmp_path: Path) -> None:
        AutoTokenizer.from_pretrained(copy := _copied(file, tmp_path)).save_pretrained(copy.parent)
        same("whether the file is unchanged", copy.read_bytes() == Path(file).read_bytes(), True)

    def test_a_damaged_file_gets_an_error_that_names_it(self, file: Path, tmp_path: Path) -> None:
        copy = _copied(file, tmp_path)
        content = copy.read_bytes()
        for damaged in (b"", b"\xff" * 64, content[:5], content[: len(content) // 2]):
            copy.write_bytes(damaged)
            try:
                AutoTokenizer.from_pretrained(copy)
            except AutotokError as error:
                same(f"whether the error names the file ({error})", copy.name in str(error), True)
            else:
                same(
                    f"whether {damaged[:16]!r} is a start of the file",
                    bool(damaged) and content.startswith(damaged),
                    True,
                )


def _copied(file: Path, scratch: Path) -> Path:
    (folder := scratch / "alone").mkdir()
    return Path(shutil.copy(file, folder))
