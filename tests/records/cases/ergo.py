from records import Case
from small_pieces import model

ergo = model("tokenizer.model", ("<pad>", "<eos>", "<bos>", "<unk>", "<ctrl100>"), kind="bpe", prefix=False)

CASES = [
    Case("ergo", "ErgoTokenizer", ergo, reference="transformers 5"),
    Case("ergo-bos", "ErgoTokenizer", ergo, {"add_bos_token": True}, reference="transformers 5"),
]
