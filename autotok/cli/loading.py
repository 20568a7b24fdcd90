"""The arguments with which commands name a tokenizer."""

from argparse import ArgumentParser, Namespace

from autotok import auto
from autotok.loading import steps
from autotok.loading.plan import LoadPlan
from autotok.tokenizer.base import PreTrainedTokenizerBase


def add_tokenizer_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tokenizer", help="a folder, a vocabulary file or a hub id")
    group = parser.add_argument_group("loading")
    group.add_argument("--fast", action="store_true", help="take the fast class, for which tokenizer.json decides")
    group.add_argument("--engine", help="who does the work: builtin, tokenizers, auto or a plugin's name")
    group.add_argument("--type", dest="tokenizer_type", metavar="MODEL_TYPE", help="outranks the folder's configs")
    group.add_argument("--pat-str", metavar="PATTERN", help="the split pattern of a TikToken rank file")
    group.add_argument("--revision", help="a branch, tag or commit on the hub")
    group.add_argument("--subfolder")
    group.add_argument("--offline", dest="local_files_only", action="store_true", help="use the hub's cache only")


def load(options: Namespace) -> tuple[PreTrainedTokenizerBase, LoadPlan]:
    names = ("pat_str", "revision", "subfolder", "local_files_only")
    arguments = {name: value for name in names if (value := getattr(options, name))}
    return steps.load(options.tokenizer, auto.request(options.fast, options.tokenizer_type, options.engine), arguments)
