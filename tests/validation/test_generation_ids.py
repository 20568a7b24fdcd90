"""diff on the stop and pad ids of the model's configs. The sample stops at 602 in both files."""

import pytest

MODEL, GENERATION = "config.json", "generation_config.json"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            lambda f: f.set(MODEL, eos_token_id=0).set(GENERATION, eos_token_id=0),
            [f"{GENERATION}: eos_token_id: 602 -> 0", f"{MODEL}: eos_token_id: 602 -> 0"],
        ),
        (lambda f: f.set(GENERATION, eos_token_id=[602, 600]), [f"{GENERATION}: eos_token_id: 602 -> [600, 602]"]),
        (lambda f: f.write(GENERATION, {}), [f"{GENERATION}: eos_token_id: 602 -> None"]),
        (lambda f: f.set(GENERATION, pad_token_id=0), [f"{GENERATION}: pad_token_id: None -> 0"]),
        (lambda f: f.set(MODEL, text_config={"pad_token_id": 600}), [f"{MODEL}: pad_token_id: None -> 600"]),
    ],
)
def test_other_ids_are_other_behaviour(command, sample, change, expected):
    sample("chat", "a"), change(sample("chat", "b"))
    verdict = "Each text that was tried has the same ids in both.\nThe tokenizers behave differently.\n"
    assert command("diff", "a", "b") == (1, "\n".join([*expected, verdict]))


def test_a_lost_generation_config_counts_if_it_had_ids_of_its_own(command, sample):
    old, _ = sample("chat", "a"), sample("chat", "b").remove(GENERATION)
    assert command("diff", "a", "b") == (0, "No differences.\n")
    old.set(GENERATION, eos_token_id=[600, 602])
    status, output = command("diff", "a", "b")
    assert (status, output.splitlines()[0]) == (1, f"{GENERATION}: eos_token_id: [600, 602] -> 602")


def test_spelling_and_other_settings_do_not_count(command, sample):
    sample("chat", "a").set(GENERATION, eos_token_id=[600, 602])
    sample("chat", "b").set(GENERATION, eos_token_id=[602, 600], temperature=0.5).set(MODEL, eos_token_id=[602])
    assert command("diff", "a", "b") == (0, "No differences.\n")


def test_a_tokenizer_saved_alone_is_not_compared_in_silence(command, sample):
    sample("chat", "a"), sample("chat", "b").remove(MODEL).remove(GENERATION)
    status, output = command("diff", "a", "b")
    assert (status, output.count("only the first has this file")) == (0, 2)


def test_a_broken_generation_config_is_named(command, sample):
    sample("chat", "a"), sample("chat", "b").write(GENERATION, "{")
    status, output = command("diff", "a", "b")
    assert (status, GENERATION in output) == (2, True)


def test_the_stop_ids_that_a_saved_tokenizer_keeps_are_compared(command, sample):
    sample("chat", "a").set(GENERATION, eos_token_id=[600, 602]), sample("chat", "b")
    command("convert", "a", "saved-a"), command("convert", "b", "saved-b")
    for old in ("a", "saved-a"):
        assert command("diff", old, "saved-a")[0] == 0
        status, output = command("diff", old, "saved-b")
        assert (status, "stop ids: [600, 602] -> 602\n" in output) == (1, True)
