"""The span of a passage that answers a question (Devlin et al. 2019).

    score(i, j) = start · token[i] + end · token[j],   for i ≤ j

A long passage is read in overlapping windows. One that lacks the answer learns to point at its summary position, and
that position's score is subtracted, so that windows compare.
"""

import re
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import log_softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief, warn
from firth.data.labelled.records import LABEL, SECOND, TEXT, Layout, Record, as_number, is_list
from firth.data.labelled.word_offsets import answer_offsets
from firth.data.scores import Score, answer_match, scored
from firth.models.task_model import Span
from firth.neural.tasks.backbone import Backbone, Units
from firth.neural.tasks.problems import problem
from firth.neural.tasks.problems.problem import Example, Facts, Item, Problem

START = "start"
USUAL_LONGEST = 30  # words of an answer
_passage_words = lru_cache(8)(answer_offsets)  # a passage's questions come together


class Answers(Problem):
    layout = Layout(
        {
            TEXT: "question query 问题",
            SECOND: "context passage paragraph document text",
            LABEL: "answers answer answertext label 答案",
        },
        {START: "answerstart start offset"},
    )
    pools = False

    @classmethod
    def facts_of(cls, records: list[Record], rules: int) -> Facts:
        lengths = [len(answer_offsets(text, rules)) for record in records for text, _ in _answers(record)[:1]]
        if not lengths:
            raise InvalidValueError("No question has an answer. Training needs some.")
        return {"longest_answer": max(int(np.quantile(lengths, 0.99)), USUAL_LONGEST)}

    @property
    def outputs(self) -> int:
        return 2

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        """The target is the place of the first answer that is found, and `extra` has the texts of all."""
        examples, lost = [], []
        for record in records:
            passage, answers = record.text(SECOND), _answers(record) if labelled else []
            place = next(filter(None, (_find(passage, *answer) for answer in answers)), None)
            if place or not labelled:
                examples.append(Example((record.text(TEXT), passage), place, [text for text, _ in answers]))
            else:
                lost.append(record.place)
        if lost:
            warn(f"{len(lost):,} question(s) have no answer in their passage, and are left out. First: {lost[0]}.")
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        (question, passage), room = units, backbone.room(2)
        asked = question.values[: max(room - len(passage.values), room // 2)]
        size = room - len(asked)
        last, items = max(len(passage.values) - size, 0), []
        first, final = map(int, np.ravel(passage.overlapping([example.target or (0, 0)])))
        for start in [*range(0, last, max(size * 2 // 3, 1)), last]:
            read = passage.values[start : start + size]
            one = backbone.joined(asked, read, units=np.arange(len(read)))._replace(
                is_cut=len(asked) < len(question.values)
            )
            target = (first - start + 1, final - start + 1) if start <= first and final < start + size else (0, 0)
            items.append(Item([one], target, (start, passage)))
        return items

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        return functional.cross_entropy(
            problem.side_by_side(scores, items, problem.IMPOSSIBLE), problem.targets_of(items, scores)
        )

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Span:
        passage = str(example.texts[1])
        words, best = _passage_words(passage, self.rules), (-np.inf, Span("", 0, 0, 0.0))
        firsts, lasts = items[0].extra[1].overlapping(words)
        begins, ends = np.diff(firsts, prepend=-1) > 0, np.diff(lasts, append=-1) != 0  # a unit may hold several words
        for item, rows in zip(items, scores, strict=True):
            logs, start = log_softmax(rows, axis=0), item.extra[0]
            if not len(inside := np.arange(firsts.searchsorted(start), lasts.searchsorted(start + len(rows) - 1))):
                continue
            opening = np.where(begins[inside], logs[firsts[inside] - start + 1, 0], -np.inf)
            closing = np.where(ends[inside], logs[lasts[inside] - start + 1, 1], -np.inf)
            sums = opening[:, None] + closing
            sums[(inside < inside[:, None]) | (inside >= inside[:, None] + self.facts["longest_answer"])] = -np.inf
            first, last = (words[inside[i]] for i in np.unravel_index(sums.argmax(), sums.shape))
            if (merit := sums.max() - logs[0].sum()) > best[0]:
                best = merit, Span(passage[first[0] : last[1]], first[0], last[1], float(np.exp(sums.max())))
        return best[1]

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        matches = [answer_match(result.text, example.extra) for example, result in zip(examples, results, strict=True)]
        f1, exact = map(fmean, zip(*matches, strict=True))
        return scored(name, {"f1": f1, "exact-match": exact}, len(examples))

    def group(self, example: Example) -> Any:
        return example.texts[1]


def _answers(record: Record) -> list[tuple[str, float]]:
    """Each text, and where it is said to start."""
    given = record.structure(LABEL)
    if isinstance(given, dict) and is_list(texts := given.get("text")):
        starts = [*given.get("answer_start", ()), *[0] * len(texts)]
        given = [{"text": text, "answer_start": start} for text, start in zip(texts, starts, strict=False)]
    answers = []
    for answer in given if is_list(given) else [given]:
        start = record.values.get(START)
        if isinstance(answer, dict):
            if "text" not in answer:
                raise record.fault(f"an answer has a text and an answer_start, and this is {brief(answer)}.")
            answer, start = answer["text"], answer.get("answer_start", answer.get("start"))
        answers.append(("" if answer is None else str(answer).strip(), as_number(str(start)) or 0))
    return [answer for answer in answers if answer[0]]


def _find(passage: str, answer: str, near: float) -> tuple[int, int] | None:
    """The nearest place with the answer's text: if possible as it is written, and not inside a word."""
    if passage.startswith(answer, max(int(near), 0)) and near > 0:
        return int(near), int(near) + len(answer)
    pattern = r"\s+".join(map(re.escape, answer.split()))
    for attempt in (rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])", pattern, f"(?i){pattern}"):
        if places := [match.span() for match in re.finditer(attempt, passage)]:
            return min(places, key=lambda place: abs(place[0] - near))
    return None
