"""`Match`: each question must find its answer among all the answers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, option
from firth.data.labelled.match_columns import MATCH, MatchColumns, belong_together
from firth.data.labelled.records import OPTIONS, SECOND, TEXT, Record, as_list, is_list, warn_of_left_out
from firth.data.scores import Score, scored
from firth.models.encoder import Encoder
from firth.models.prompts import document_prompt, query_prompt
from firth.models.tasks.cosine_definition import CosineDefinition, caseless_key, unit_vectors
from firth.models.tasks.definition import Example, text_key
from firth.models.tasks.pair_table import PairTable
from firth.models.vectors.storage import in_blocks

DEPTH = 10  # of a ranking, that is scored
LEAST_CANDIDATES = 500  # among fewer, held-out questions find their answers too easily to tell two models apart


@dataclass(frozen=True, kw_only=True)
class Matches(CosineDefinition):
    """An example's texts are a question and one answer, and its target is a tuple of wrong answers."""

    layout = MATCH
    columns_class = MatchColumns

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        return cls(rules=rules)

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        if not labelled:
            return [Example(record.texts()) for record in records]
        examples = []
        denied: dict[Hashable, list[str]] = defaultdict(list)  # by question: the answers of rows that say no
        incomplete = []
        for record in records:
            question = Example((record.text(TEXT),))
            answers = _answers_of(record)
            if not (record.text(TEXT).strip() and answers):
                incomplete.append(record.place)
            elif belong_together(record):
                wrong = _wrong_answers_of(record)
                examples += [Example((*question.texts, answer), wrong) for answer in answers]
            else:
                denied[self.group(question)] += answers
        warn_of_left_out(incomplete, "row(s) lack a question or an answer")
        if denied and not examples:
            cure = f"Add rows that do, or check the {option('label_column')}."
            raise InvalidValueError(f"No row has a verdict that says that its texts belong together. {cure}")
        if denied:
            examples = [self._with_wrong(example, denied) for example in examples]
        _require_choice(examples)
        return examples

    def group(self, example: Example) -> Hashable:
        """A question is held out with all its answers."""
        return caseless_key(example)[0]

    def apart_from(self, held_out: list[Example], examples: list[Example]) -> list[Example]:
        """Among duplicates, a held-out question may be the answer to its own answer, or to a duplicate of that."""
        held_answers = _partners(map(caseless_key, held_out))
        pairs = list(map(caseless_key, examples))
        partners = _partners([*pairs, *(pair[::-1] for pair in pairs)])

        def gives_away(question: str, answer: str) -> bool:
            hidden = held_answers.get(answer, ())
            return question in hidden or not partners[question].isdisjoint(hidden)

        return [example for example, pair in zip(examples, pairs, strict=True) if not gives_away(*pair)]

    def prompts_of(self, encoder: Encoder) -> tuple[str | None, str | None]:
        return query_prompt(encoder.prompts), document_prompt(encoder.prompts)

    def score_of(self, name: str, encoder: Encoder, examples: list[Example], train: Sequence[Example] = ()) -> Score:
        """The candidates are the examples' answers and wrong answers. If they are few, some of `train` join them."""
        table = PairTable([*examples, *train])
        own = table.candidates(range(len(examples)))
        candidates = table.candidates(range(len(table)))[: max(len(own), LEAST_CANDIDATES)]
        pairs = np.unique(np.stack([table.questions, table.answers], axis=1)[: len(examples)], axis=0)
        questions, answers = pairs.T
        wrong_before = self._wrong_before(encoder, table, questions, answers, candidates)

        _, first_pairs = np.unique(questions, return_index=True)
        ranks = [np.sort(counts) + np.arange(len(counts)) + 1 for counts in np.split(wrong_before, first_pairs[1:])]
        return self.score(name, examples, ranks)

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        """For each question, the results have the ranks of its answers, from 1 upwards."""
        metrics = {
            f"ndcg@{DEPTH}": fmean(_gain(ranks) / _gain(np.arange(len(ranks)) + 1) for ranks in results),
            f"recall@{DEPTH}": fmean(np.mean(ranks <= DEPTH) for ranks in results),
            f"mrr@{DEPTH}": fmean(1 / ranks[0] if ranks[0] <= DEPTH else 0 for ranks in results),
        }
        return scored(name, metrics, len(results))

    def _wrong_before(
        self, encoder: Encoder, table: PairTable, questions: Int64s, answers: Int64s, candidates: Int64s
    ) -> Int64s:
        """For each pair, how many wrong candidates are as near as its answer. So a tie, as of zeros, is no hit."""
        question_prompt, answer_prompt = self.prompts_of(encoder)
        question_vectors = unit_vectors(encoder, [table.texts[text] for text in questions], question_prompt)
        candidate_vectors = unit_vectors(encoder, [table.texts[text] for text in candidates], answer_prompt)
        position_of_text = np.zeros(len(table.texts), np.int64)
        position_of_text[candidates] = np.arange(len(candidates))

        counts = np.empty(len(questions), np.int64)
        for block in in_blocks(len(questions), len(candidates)):
            cosines = question_vectors[block] @ candidate_vectors.T
            of_answer = np.take_along_axis(cosines, position_of_text[answers[block], None], axis=1)
            is_wrong = ~table.ignored(questions[block], candidates)
            counts[block] = np.count_nonzero(is_wrong & (cosines >= of_answer), axis=1)
        return counts

    def _with_wrong(self, example: Example, by_question: dict[Hashable, list[str]]) -> Example:
        return example._replace(target=(*example.target, *by_question.get(self.group(example), ())))


def _partners(pairs: Iterable[tuple[str, ...]]) -> dict[str, set[str]]:
    """For each first text, its second ones."""
    partners = defaultdict(set)
    for first, second in pairs:
        partners[first].add(second)
    return partners


def _gain(ranks: Int64s) -> float:
    return float(np.sum(1 / np.log2(ranks[ranks <= DEPTH] + 1)))


def _answers_of(record: Record) -> list[str]:
    """A list has several answers; but if the question is a list too, both are tokens."""
    given = record.structure(SECOND)
    are_several = is_list(given) and all(isinstance(item, str) for item in given) and not is_list(record.values[TEXT])
    answers = given if are_several else [record.text(SECOND)]
    return [answer for answer in answers if answer.strip()]


def _wrong_answers_of(record: Record) -> tuple[str, ...]:
    """They are in one cell or in several, and each cell may hold a list."""
    wrong: list[str] = []
    for cell in as_list(record.values.get(OPTIONS)):
        alone = Record(record.place, {OPTIONS: cell})
        given = alone.structure(OPTIONS)
        is_list_of_texts = is_list(given) and all(isinstance(item, str) for item in given)
        wrong += given if is_list_of_texts and not is_list(cell) else [alone.text(OPTIONS)]
    return tuple(answer for answer in wrong if answer.strip())


def _require_choice(examples: list[Example]) -> None:
    answers: set[str] = set()
    for example in examples:
        answers.update(text_key(Example((example.texts[1], *example.target))))
        if len(answers) > 1:
            return
    if examples:
        raise InvalidValueError(
            "All pairs have the same answer, so there is nothing to choose from. "
            f"Give pairs with several answers, or check the {option('second_column')}."
        )
