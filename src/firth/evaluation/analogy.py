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
from firth.evaluation.word_matching import CaselessMatcher
from firth.models.vectors.search import Space, analogy_scores
from firth.models.vectors.storage import Storage

WORDS_IN_QUESTION = 4
GIVEN_WORDS = 3  # a, b and c


class Question(NamedTuple):
    section: str
    words: tuple[str, ...]


def answer_questions(
    questions: list[Question], storage: Storage, matcher: CaselessMatcher, rule: AnalogyRule
) -> tuple[Flags, Flags]:
    """Whether each is answered right, and whether all of its words have vectors."""
    row_of = cache(matcher.row)

    def known_rows(question: Question) -> list[int]:
        return [row for row in map(row_of, question.words) if row is not None]

    found = [known_rows(question) for question in questions]
    covered = np.array([len(rows) == WORDS_IN_QUESTION for rows in found])
    asked = list(compress(found, covered))
    expected = [matcher.keys[rows[-1]] for rows in asked]
    answers = _answers([rows[:GIVEN_WORDS] for rows in asked], storage, matcher.keys, rule)
    is_right = np.zeros(len(questions), bool)
    is_right[covered] = [answer == key for answer, key in zip(answers, expected, strict=True)]
    return is_right, covered


def score_questions(name: str, questions: list[Question], is_right: Flags, covered: Flags) -> Score:
    sections = [question.section for question in questions]
    right = Counter(compress(sections, is_right))
    asked = Counter(compress(sections, covered))
    details = []
    for section, total in Counter(sections).items():
        if section:
            accuracy = _share(right[section], asked[section])
            details.append(Score(name, f"accuracy/{section}", accuracy, covered=asked[section], total=total))
    accuracy = _share(right.total(), asked.total())
    return Score(name, "accuracy", accuracy, covered=asked.total(), total=len(questions), details=tuple(details))


def _share(right: int, asked: int) -> float | None:
    return right / asked if asked else None


def _answers(questions: list[list[int]], storage: Storage, keys: list[str], rule: AnalogyRule) -> Iterator[str | None]:
    """The best word for each question, other than the question's own words in any letter case."""
    space = Space(storage)
    rows_of_key = defaultdict(list)
    for row, key in enumerate(keys):
        rows_of_key[key].append(row)
    most_words = max(2 * space.queries_at_once, GIVEN_WORDS)
    for group, rows in _groups(questions, most_words):
        cosines = dict(zip(rows, space.cosines(storage.rows(rows)), strict=True))
        for a, b, c in group:
            scores = analogy_scores(cosines[a], cosines[b], cosines[c], rule)
            for row in rows_of_key[keys[a]] + rows_of_key[keys[b]] + rows_of_key[keys[c]]:
                scores[row] = -np.inf
            best = int(scores.argmax())
            yield keys[best] if scores[best] > -np.inf else None


def _groups(questions: list[list[int]], most_words: int) -> Iterator[tuple[list[list[int]], list[int]]]:
    """Runs of questions with so few words that all their cosines fit in memory, and those words."""
    start = 0
    words: set[int] = set()
    for end, question in enumerate(questions):
        if len(words) + len(question) > most_words:
            yield questions[start:end], list(words)
            start = end
            words = set()
        words.update(question)
    yield questions[start:], list(words)
