import small
from records import Case

CASES = [
    Case("bert", "BertTokenizer", small.wordpiece),
    Case("bert-cased", "BertTokenizer", small.wordpiece, {"do_lower_case": False}),
]
