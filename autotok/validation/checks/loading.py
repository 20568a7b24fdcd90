"""Files that do not load."""

from autotok.validation.findings import Problem, Problems, check, shown
from autotok.validation.subject import Subject


@check("AT101", "error", fix="Run `git lfs pull`, or download or export the file again.")
def pointer_or_empty(subject: Subject) -> Problems:
    """A needed file is empty or a Git LFS pointer.

    A clone without Git LFS and a download that broke off leave such files, and loaders answer with a parse error.
    """
    return subject.files.faults("empty")


@check("AT102", "error", fix="Correct it at the line and column given, or download it again if it is cut short.")
def malformed_json(subject: Subject) -> Problems:
    """A JSON file cannot be parsed, or holds no object."""
    return subject.files.faults("syntax")


@check("AT103", "error", fix="Correct the value or remove it.")
def wrong_field(subject: Subject) -> Problems:
    """A field of a config has the wrong type or value.

    The other checks go on without that field. `autotok schema` prints what each field takes.
    """
    return subject.files.faults("field")


@check("AT104", "error", fix="Add tokenizer.json, or every vocabulary file that the class reads.")
def no_vocabulary(subject: Subject) -> Problems:
    """There is no complete set of vocabulary files.

    Such a folder fails to load, or loads as a tokenizer that knows only its special tokens.
    """
    return subject.files.faults("absent")


@check("AT105", "error", fix="Download or export the file again.")
def damaged_file(subject: Subject) -> Problems:
    """A file is not what its name says, is cut short, or holds a stage that cannot be run."""
    return subject.files.faults("damaged")


@check("AT106", "error", fix="Take the merges and the vocabulary from the same, whole export.")
def invalid_merge(subject: Subject) -> Problems:
    """A part of a merge, or the join of its parts, is not in the vocabulary.

    The tokenizers package refuses such a file. The first invalid merge of each file is reported.
    """
    return subject.files.faults("merge")


@check("AT107", "error", fix="Correct `tokenizer_class`, install the plugin that provides it, or add tokenizer.json.")
def unknown_class(subject: Subject) -> Problems:
    """The class that the config names does not exist, and there is no tokenizer.json to go by."""
    return subject.files.faults("class")


@check("AT108", "warning", fix="Install what is missing or add tokenizer.json; ignore AT108 to accept the gap.")
def not_checked(subject: Subject) -> Problems:
    """Some checks could not run, so a clean result would prove little.

    The class is in a plugin that is not installed, it is code in the folder (which is never run), or it raised an
    error of its own.
    """
    return subject.files.faults("unchecked")


@check("AT109", "warning", fix="Install the plugin for that class; ignore AT109 if it does no more than its files say.")
def class_is_replaced(subject: Subject) -> Problems:
    """The folder names a class that autotok does not have, so another one loads it.

    The ids are those of the vocabulary files. Whatever that class adds, such as language codes, is missing.
    """
    if subject.choice and (name := subject.choice.unknown_class) and not subject.suggested_class:
        file, field = subject.place_of("auto_map" if "." in name else "tokenizer_class")
        yield Problem(file, f"the class {shown(name)} is unknown, and its code is never run", field)
