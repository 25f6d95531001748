"""Word analogies: a is to b as c is to d.

Thousands of questions reuse a few hundred words. So each word's cosines with the vocabulary are computed once,
and a question costs only the sum of three such rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags
from firth.base.options import AnalogyRule
from firth.data.scores import Score
from firth.evaluation.word_matching import Matcher
from firth.models.vectors.search import Space, analogy_scores
from firth.models.vectors.storage import Storage


class Question(NamedTuple):
    section: str
    words: tuple[str, ...]


def answer_questions(
    questions: list[Question], storage: Storage, matcher: Matcher, rule: AnalogyRule
) -> tuple[Flags, Flags]:
    """Whether each is answered right, and whether all of its words have vectors."""
    row_of = cache(matcher.row)
    found = [[row for row in map(row_of, words) if row is not None] for _, words in questions]
    covered = np.array([len(rows) == 4 for rows in found])
    asked, right = list(compress(found, covered)), np.zeros(len(questions), bool)
    answers = _answers([rows[:3] for rows in asked], storage, matcher.keys, rule)
    right[covered] = [answer == matcher.keys[rows[3]] for rows, answer in zip(asked, answers, strict=True)]
    return right, covered


def score_questions(name: str, questions: list[Question], is_right: Flags, covered: Flags) -> Score:
    names = [section for section, _ in questions]
    right, asked, totals = Counter(compress(names, is_right)), Counter(compress(names, covered)), Counter(names)
    sections = tuple(
        Score(name, f"accuracy/{section}", _share(right[section], asked[section]), asked[section], total)
        for section, total in totals.items()
        if section
    )
    return Score(name, "accuracy", _share(right.total(), asked.total()), asked.total(), len(questions), sections)


def _share(right: int, asked: int) -> float | None:
    return right / asked if asked else None


def _answers(questions: list[list[int]], storage: Storage, keys: list[str], rule: AnalogyRule) -> Iterator[str | None]:
    """The best word for each question, other than the question's own words in any letter case."""
    space, forms = Space(storage), defaultdict(list)
    for row, key in enumerate(keys):
        forms[key].append(row)
    for group, rows in _groups(questions, max(2 * space.queries_at_once, 3)):
        cosines = dict(zip(rows, space.cosines(storage.rows(rows)), strict=True))
        for a, b, c in group:
            scores = analogy_scores(cosines[a], cosines[b], cosines[c], rule)
            for row in forms[keys[a]] + forms[keys[b]] + forms[keys[c]]:
                scores[row] = -np.inf
            best = int(scores.argmax())
            yield keys[best] if scores[best] > -np.inf else None


def _groups(questions: list[list[int]], most_words: int) -> Iterator[tuple[list[list[int]], list[int]]]:
    """Runs of questions with so few words that all their cosines fit in memory, and those words."""
    start, words = 0, set[int]()
    for i, question in enumerate(questions):
        if len(words) + len(question) > most_words:
            yield questions[start:i], list(words)
            start, words = i, set()
        words.update(question)
    yield questions[start:], list(words)
