"""Small SentencePiece folders, laid out like the published ones. It imports no autotok, so references can run it."""

import small
from sentencepiece import sentencepiece_model_pb2

KINDS = sentencepiece_model_pb2.ModelProto.SentencePiece
FAIRSEQ_HEAD = ("<s>", "<pad>", "</s>", "<unk>")

# transformers has no fast class for some families, or gives other ids with it. Its slow classes each put spaces around
# special tokens in their own way, and strip the ends. We decode all as the fast classes do: a marker is a space.
SPACES = "a space stands exactly where a token has a word marker"
TYPES = "the reference's type ids are not as many as its ids"
OTHER_SCRIPTS = "Привет, мир! 안녕 "  # of the usual texts; an unknown token follows


def spaces(texts):
    """`differences` from the right text of each call."""
    return {f"text {call}": (SPACES, text) for call, text in texts.items()}


def types(first, second=0):
    return {"pair types": (TYPES, [0] * first + [1] * second)}


def _trained(kind):
    return sentencepiece_model_pb2.ModelProto.FromString((small.DATA / f"{kind}.model").read_bytes())


def pieces(kind="unigram"):
    """The ordinary pieces of a trained model."""
    return [piece.piece for piece in _trained(kind).pieces if piece.type == KINDS.NORMAL]


def model(name, head=("<unk>", "<s>", "</s>"), *, kind="unigram", extra=(), without=(), prefix=True, like=None):
    """A builder of a trained model with other control pieces at its start, and likely `extra` pieces at its end.

    With `like`, it normalizes as the model of that kind does, and has no pieces for bytes.
    """

    def build(folder):
        proto = _trained(kind)
        kept = [(piece.piece, piece.score, piece.type) for piece in proto.pieces[3:] if piece.piece not in without]
        if like:
            kept = [piece for piece in kept if piece[2] != KINDS.BYTE]
            proto.normalizer_spec.CopyFrom(_trained(like).normalizer_spec)
            proto.trainer_spec.byte_fallback = False
        del proto.pieces[:]
        for index, token in enumerate(head):
            unknown = token in ("<unk>", "[UNK]")
            proto.pieces.add(piece=token, type=KINDS.UNKNOWN if unknown else KINDS.CONTROL)
            if unknown:
                proto.trainer_spec.unk_id, proto.trainer_spec.unk_piece = index, token
        for token, score, piece_type in [*kept, *((token, -3.0, KINDS.NORMAL) for token in extra)]:
            proto.pieces.add(piece=token, score=score, type=piece_type)
        proto.normalizer_spec.add_dummy_prefix = prefix
        small.write(folder, name, proto.SerializeToString())
        return folder

    return build


def listed_pieces():
    """The pieces in another order, short of one, and with a character that the model does not know."""
    return [piece for piece in sorted(pieces()) if piece != "▁morning"] + ["ж"]


def vocab_json(folder, tokens, name="vocab.json"):
    small.write(folder, name, {token: token_id for token_id, token in enumerate(tokens)})
    return folder
