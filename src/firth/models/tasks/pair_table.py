"""Pairs of texts as numbers: their batches, and which texts must not count as each other's wrong answers."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.base.arrays import Flags, Int64s
from firth.models.tasks.definition import Example, text_key

MOST_WRONG = 3  # of a pair's own wrong answers in one batch. Each epoch draws them anew


class PairBatch(NamedTuple):
    """Each question must find its answer among the candidates."""

    questions: Int64s
    candidates: Int64s  # the distinct answers and wrong answers
    targets: Int64s  # for each question, the position of its answer among the candidates
    ignored: Flags  # questions by candidates: those that are neither its target nor wrong


class PairTable:
    """An example has a question and an answer as its texts, and its wrong answers as its target.

    All arrays hold numbers of the `texts`, which are distinct but for their spaces.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        self.texts: list[str] = []
        self._numbers: dict[tuple[str, ...], int] = {}
        questions = []
        answers = []
        self._wrong: list[tuple[int, ...]] = []
        for example in examples:
            question, answer = example.texts
            questions.append(self._number_of(str(question)))
            answers.append(self._number_of(str(answer)))
            self._wrong.append(tuple(map(self._number_of, example.target)))
        self.questions = np.array(questions, np.int64)
        self.answers = np.array(answers, np.int64)

    def __len__(self) -> int:
        return len(self.questions)

    def candidates(self, pairs: Iterable[int]) -> Int64s:
        """The answers and wrong answers of those pairs, each once, in the order in which they come."""
        texts = (text for pair in pairs for text in (int(self.answers[pair]), *self._wrong[pair]))
        return np.fromiter(dict.fromkeys(texts), np.int64)

    def batches(self, size: int, random: np.random.Generator) -> Iterator[PairBatch]:
        """One epoch."""
        for pairs in equal_batches(len(self), size, random):
            wrong = [self._some_wrong(pair, random) for pair in pairs]
            candidates, positions = np.unique(np.concatenate([self.answers[pairs], *wrong]), return_inverse=True)
            questions = self.questions[pairs]
            targets = positions[: len(pairs)]
            ignored = self.ignored(questions, candidates)
            ignored[np.arange(len(pairs)), targets] = False
            yield PairBatch(questions, candidates, targets, ignored)

    def ignored(self, questions: Int64s, candidates: Int64s) -> Flags:
        """Which candidates are not wrong for each question.

        They are the question itself, any text that is paired with it, and any that is paired with one of those: two
        duplicates of one ticket are duplicates of each other.
        """
        within_two_steps = self._links[questions] @ self._links_to_candidates
        return within_two_steps[:, candidates].toarray()

    def _number_of(self, text: str) -> int:
        number = self._numbers.setdefault(text_key(Example((text,))), len(self.texts))
        if number == len(self.texts):
            self.texts.append(text)
        return number

    def _some_wrong(self, pair: int, random: np.random.Generator) -> Int64s:
        wrong = np.array(self._wrong[pair], np.int64)
        return wrong if len(wrong) <= MOST_WRONG else random.choice(wrong, MOST_WRONG, replace=False)

    @cached_property
    def _links(self) -> csr_array:
        """Texts by texts: each has a link to itself, and to all that it is paired with."""
        each = np.arange(len(self.texts))
        rows = np.concatenate([each, self.questions, self.answers])
        columns = np.concatenate([each, self.answers, self.questions])
        return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(each), len(each)))

    @cached_property
    def _links_to_candidates(self) -> csr_array:
        """An answer may have a great many questions, and no step needs to reach those."""
        is_candidate = np.zeros(len(self.texts), bool)
        is_candidate[self.candidates(range(len(self)))] = True
        links = self._links.copy()
        links.data = is_candidate[links.indices]
        links.eliminate_zeros()
        return links


def equal_batches(count: int, size: int, random: np.random.Generator) -> list[Int64s]:
    """The numbers below `count`, shuffled. No batch is a small rest, which would have few wrong answers."""
    return np.array_split(random.permutation(count), math.ceil(count / size))
