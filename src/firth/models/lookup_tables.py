"""The table of words that an encoder is, or holds."""

from firth.base.errors import InvalidValueError
from firth.models.encoder import Encoder
from firth.models.language_model import LanguageModel
from firth.models.vectors.storage import Identity
from firth.models.vectors.vectors import Vectors


def table_of(model: Encoder) -> Vectors:
    if isinstance(model, Vectors):
        return model
    if isinstance(model, LanguageModel):
        return model.vectors
    raise InvalidValueError("This model has no table of words. Make one with firth distill.")


def has_table(model: Encoder) -> bool:
    try:
        return bool(table_of(model))
    except InvalidValueError:
        return False


def one_hot_table(model: Encoder) -> Vectors | None:
    """The model, if it is one-hot. Its rows are as long as the vocabulary, so callers take words' numbers instead."""
    if isinstance(model, Vectors) and isinstance(model.parts.storage, Identity):
        return model
    return None
