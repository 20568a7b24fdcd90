import pickle

import pytest

from autotok import errors
from autotok.chat.errors import ContentLost
from autotok.optional import require

MESSAGES = [
    (errors.InputError("It is odd. Make it even."), "It is odd. Make it even."),
    (errors.InputError("It is odd.", "Make it even."), "It is odd. Make it even."),
    (errors.MissingDependencyError("It needs x", "Install x."), "It needs x. Install x."),
    (errors.TokenizerNotFoundError("a.json", "it is gone", "Fetch it."), "a.json: it is gone. Fetch it."),
    (errors.HubError("a/b", "it is busy", "Wait.", 429), "a/b: it is busy. Wait."),
    (errors.MergeError("merges.txt", 3, "is odd", "Fetch it."), "merges.txt: merge 3 is odd. Fetch it."),
    (errors.UnknownTokenizerError("X is unknown", "Register it.", "folder"), "folder: X is unknown. Register it."),
    (ContentLost("an image", "Remove it"), "The chat template leaves out an image. Remove it."),
]


@pytest.mark.parametrize(("error", "message"), MESSAGES)
def test_the_message_and_the_fields_survive_pickling(error, message):
    twin = pickle.loads(pickle.dumps(error))
    assert str(twin) == str(error) and str(error).startswith(message)
    assert type(twin) is type(error) and vars(twin) == vars(error)


def test_a_missing_package_has_its_cause_and_its_fix_apart():
    with pytest.raises(errors.MissingDependencyError) as caught:
        require("no_such_module", "Testing", "no-such. package")
    assert caught.value.cause.startswith("Testing needs the no_such_module package")
    assert caught.value.fix == "Install it with: pip install no-such. package"
