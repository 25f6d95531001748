"""The one place where an option is refused that would have no effect."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import NamedTuple

from firth.base.errors import InvalidValueError, option
from firth.base.options import MAX_EXAMPLES, PHRASE_THRESHOLD, RESTRICT, SPLIT
from firth.methods.tasks import USUAL_HIDDEN


class Purpose(NamedTuple):
    meant_for: str
    default: object = None  # which, like None, counts as not given


_NEURAL = Purpose("neural methods")
_COLUMN = Purpose("task models")
_SPLIT = Purpose("BEIR folders", default=SPLIT)
PURPOSES = {
    # Of training
    "dev": _NEURAL,
    "minutes": Purpose("neural methods and contrastive"),
    "device": _NEURAL,
    "precision": _NEURAL,
    "deterministic": Purpose("static methods", default=False),
    "start": Purpose("methods that learn step by step, and not those that are computed afresh"),
    "freeze": Purpose("methods that go on from a table of words", default=False),
    "freeze_words": Purpose("keeping only some words of the start"),
    # Of fine-tuning
    "hidden": Purpose("frozen models", default=USUAL_HIDDEN),
    "layer_decay": Purpose("a BERT or GPT that is not frozen", default=1),
    "language_weight": Purpose("a GPT that is not frozen", default=0),
    # Of evaluation
    "column": _COLUMN,
    "second_column": _COLUMN,
    "label_column": _COLUMN,
    "option_columns": _COLUMN,
    "label_names": _COLUMN,
    "label_separator": _COLUMN,
    "abstain": Purpose("models that answer questions"),
    "layer": Purpose("benchmarks of words"),
    "mode": Purpose("BEIR folders"),
    "split": _SPLIT,
    "rule": Purpose("benchmarks of words", default="3cosadd"),
    "restrict": Purpose("benchmarks of words", default=RESTRICT),
    "subwords": Purpose("benchmarks of words", default=True),
}

# Elsewhere the same names serve other purposes.
_OF_NETWORK = Purpose("networks that firth loads or trains")
_OF_OWN_FILE = Purpose("your own labelled files")
_OF_CORPUS = Purpose("reading a corpus")
_OF_TABLE = Purpose("shrinking a table of words")
LOADING = {"device": Purpose("loading a network"), "precision": Purpose("loading a network")}
COMPARING = {
    "dim": Purpose("methods that are trained to a size"),
    "minutes": _NEURAL,
    "device": _OF_NETWORK,
    "precision": _OF_NETWORK,
    "layer": Purpose("contextual models"),
    "split": _SPLIT,
    "task": _OF_OWN_FILE,
    "column": _OF_OWN_FILE,
    "second_column": _OF_OWN_FILE,
    "label_column": _OF_OWN_FILE,
    "label_names": _OF_OWN_FILE,
    "label_separator": _OF_OWN_FILE,
    "multi_label": _OF_OWN_FILE._replace(default=False),
    "max_examples": _OF_OWN_FILE._replace(default=MAX_EXAMPLES),
    "tokenizer": _OF_CORPUS,
    "lowercase": _OF_CORPUS,
    "dictionary": _OF_CORPUS,
    "documents": _OF_CORPUS._replace(default="blank-lines"),
    "stop_words": _OF_CORPUS,
    "input_format": Purpose("your own files"),
    "group_by": _OF_CORPUS,
    "order_by": _OF_CORPUS,
    "min_count": _OF_CORPUS,
    "max_words": _OF_CORPUS,
    "phrases": _OF_CORPUS._replace(default=False),
    "phrase_threshold": _OF_CORPUS._replace(default=PHRASE_THRESHOLD),
    "phrase_rounds": _OF_CORPUS._replace(default=1),
}
CONVERTING = {
    "max_words": _OF_TABLE,
    "words": _OF_TABLE,
    "max_features": Purpose("shrinking a classifier of n-grams"),
    "dim": _OF_TABLE,
    "precision": Purpose("a table of words in the firth format, and int8 for onnx too", default="float32"),
}
READING_TASK_DATA = {"input_format": Purpose("files")}
PREDICTING = {"json": Purpose("results without a format, and for the summary of an output", default=False)}


def refuse_unused(
    options: Mapping[str, object], taken: Collection[str], subject: str, purposes: Mapping[str, Purpose] = PURPOSES
) -> None:
    """Refuse the first of the options that was given, and that `subject` does not take."""
    for name, value in options.items():
        purpose = purposes[name]
        is_default = value is None or (isinstance(value, Real | str) and value == purpose.default)
        if not is_default and name not in taken:
            raise InvalidValueError(f"{option(name)} is for {purpose.meant_for}. Leave it out for {subject}.")
