"""What holds for every class beyond its record: it survives saving and pickling, streams, and gives offsets."""

import pickle

from records import PASSAGE, TEXTS


def assert_lasts(tok, load, folder, texts=TEXTS):
    ids = tok(texts)["input_ids"]
    tok.save_pretrained(folder)
    for twin in (load(folder), pickle.loads(pickle.dumps(tok))):
        assert type(twin) is type(tok)
        assert twin(texts)["input_ids"] == ids
        assert twin.batch_decode(ids) == tok.batch_decode(ids)
    for text, row in zip(texts, ids, strict=True):
        assert_streams(tok, row)
        offsets = tok(text, return_offsets_mapping=True)["offset_mapping"]
        assert len(offsets) == len(row)
        assert all(0 <= start <= end <= len(text) for start, end in offsets)
    assert any(end for _, end in tok(PASSAGE, return_offsets_mapping=True)["offset_mapping"])


def assert_streams(tok, ids):
    for skip in (False, True):
        stream = tok.stream(skip_special_tokens=skip)
        assert "".join(map(stream.step, ids)) + stream.flush() == tok.decode(ids, skip_special_tokens=skip)
