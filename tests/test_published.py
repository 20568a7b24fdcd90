"""Published tokenizers, against the tokenizers package on their own tokenizer.json."""

import pytest
import tokenizers
from oracle import random_texts

pytestmark = pytest.mark.hub


@pytest.mark.parametrize(
    "name",
    ["openai-community/gpt2", "google-bert/bert-base-uncased", "FacebookAI/roberta-base", "google-t5/t5-small"],
)
def test_ids_of_a_published_tokenizer(load, name):
    from huggingface_hub import hf_hub_download

    file = hf_hub_download(name, "tokenizer.json")
    reference = tokenizers.Tokenizer.from_file(file)
    reference = reference.compile() if hasattr(reference, "compile") else reference
    texts = [
        text for text in random_texts(600, anything=0) if all(c < "\u0890" or "\u2000" < c < "\uffff" for c in text)
    ]
    assert load(file)(texts)["input_ids"] == [reference.encode(text).ids for text in texts]
    assert load(name).encode("Hello world, it's me.") == reference.encode("Hello world, it's me.").ids
