"""Benchmarks of single words, for any encoder."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags
from firth.base.errors import InvalidValueError, option
from firth.base.options import RESTRICT, AnalogyRule, Layer
from firth.data.scores import Score
from firth.data.text.vocabulary import Vocabulary
from firth.evaluation.analogy import Question, answer_questions, score_questions
from firth.evaluation.similarity import RatedPair, pair_cosines, score_pairs
from firth.evaluation.word_matching import CaselessMatcher
from firth.models.encoder import Encoder
from firth.models.lookup_tables import has_table, table_of
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.models.vectors.vectors import check_only_layer

WordItems = list[RatedPair] | list[Question]


@dataclass(frozen=True, kw_only=True)
class WordScoring:
    """The keywords of `firth.evaluate` that concern single words."""

    restrict: int = RESTRICT
    rule: AnalogyRule = "3cosadd"
    subwords: bool = True
    layer: Layer | None = None


def require_one_layer(layer: Layer | None) -> None:
    if layer == "all":
        raise InvalidValueError(f"A word is scored by one vector. Set {option('layer')} to a number or to mean.")


def pairs_in(items: WordItems) -> list[RatedPair]:
    return [item for item in items if isinstance(item, RatedPair)]


def questions_in(items: WordItems) -> list[Question]:
    return [item for item in items if isinstance(item, Question)]


def score_words(name: str, items: WordItems, model: Encoder, scoring: WordScoring) -> Score:
    values, covered = try_words(items, model, scoring)
    pairs = pairs_in(items)
    if pairs:
        return score_pairs(name, pairs, values, covered)
    return score_questions(name, questions_in(items), values, covered)


def try_words(items: WordItems, model: Encoder, scoring: WordScoring) -> tuple[NDArray[Any], Flags]:
    """For each item its cosine, or whether it was answered right; and whether the model covers it."""
    pairs = pairs_in(items)
    if not model.is_contextual and has_table(model):
        check_only_layer(scoring.layer)
        table = table_of(model).parts
        rows = table.vocabulary.most_frequent(scoring.restrict)
    else:
        table = _encoded_alone(model, _needed_words(model, pairs, scoring), scoring.layer)
        rows = table.vocabulary.most_frequent()
    matcher = CaselessMatcher([table.vocabulary.words[row] for row in rows.tolist()], table.tokenizer)
    if pairs:
        return pair_cosines(pairs, table, matcher, scoring.subwords)
    is_in_order = rows.tolist() == list(range(len(rows)))  # then a slice spares the copy
    storage = table.storage.take(slice(len(rows)) if is_in_order else rows)
    return answer_questions(questions_in(items), storage, matcher, scoring.rule)


def _needed_words(model: Encoder, pairs: list[RatedPair], scoring: WordScoring) -> list[str]:
    """The words of the pairs. Analogies need the model's whole vocabulary, in which their answers are sought."""
    vocabulary = model.words[: scoring.restrict]
    if not pairs:
        if not vocabulary:
            raise InvalidValueError("Analogies need a vocabulary to choose from, and this model has none.")
        return vocabulary
    matcher = CaselessMatcher(vocabulary, model.tokenizer)
    known = []
    unseen = []
    for pair in pairs:
        for word in (pair.first, pair.second):
            row = matcher.row(word)
            if row is not None:
                known.append(vocabulary[row])
            elif scoring.subwords:
                unseen.append(word)
    return list(dict.fromkeys(known + unseen))


def _encoded_alone(model: Encoder, words: list[str], layer: Layer | None) -> StaticModel:
    """A table of the words that the model knows, each encoded as a text of its own."""
    encodings = model.encode([[word] for word in words], layer=0 if layer is None else layer)
    vectors = {encoding.words[0]: encoding.matrix[0] for encoding in encodings if encoding.known[0]}
    if not vectors:
        vectors = {"": np.zeros(1, np.float32)}  # a table needs a row, even if nothing is covered
    matrix = np.array(list(vectors.values()))
    return StaticModel(Vocabulary(list(vectors)), Dense(matrix), model.tokenizer)
