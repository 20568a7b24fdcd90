"""Trains, extends and prunes vocabularies. Each is a `Job`: it counts what a corpus holds, then makes a tokenizer."""

from autotok.vocabulary.extension import Extension
from autotok.vocabulary.job import Job, VocabularyChange
from autotok.vocabulary.pruning import Pruning
from autotok.vocabulary.training import Training

__all__ = ["Extension", "Job", "Pruning", "Training", "VocabularyChange"]
