"""From a benchmark's name or a user's file to a trial, whatever kind of file it is."""

import os
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any

from firth.base.errors import InvalidValueError, option
from firth.base.files import STANDARD_INPUT, content_suffix, read_lines
from firth.base.options import RULES, ProbeTask
from firth.comparison import probe, trials
from firth.comparison.trials import Labelled, Trial
from firth.data.labelled import conll, entities, record_sources, tagged, usual_columns
from firth.data.labelled.columns import Columns
from firth.data.labelled.records import SECOND, TEXT, Record, as_number, distinct_labels
from firth.data.tables import JSON_SUFFIXES
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer
from firth.evaluation.analogy import Question
from firth.evaluation.benchmark import read_benchmark
from firth.evaluation.in_context import read_splits
from firth.evaluation.named import SOURCES, find_benchmark
from firth.evaluation.words import Items

ENGLISH, CHINESE = ("google", "ws353", "simlex"), ("cwe", "ws240", "ws297")
LAYOUTS = {
    "tag": usual_columns.TAG,
    "similarity": usual_columns.SIMILARITY,
    "pair": usual_columns.PAIR,
    "classify": usual_columns.CLASSIFY,
}
SAMPLE = 300  # rows that decide a file's kind
MOST_CLASSES = 10  # whole numbers; more are ratings
SHORT = 2.5  # words in a cell, on average, under which it holds no sentences


def for_language(words: Sequence[str]) -> tuple[str, ...]:
    return CHINESE if sum(bool(HAN.match(word)) for word in words) > len(words) / 3 else ENGLISH


@dataclass(frozen=True)
class BenchmarkReader:
    task: ProbeTask | None
    asked: dict[str, list[str]]
    encoding: str | None
    max_examples: int
    seed: int

    def trials(self, benchmarks: Sequence[Any]) -> list[Trial]:
        """Each is named by the end of its path, if that tells them apart."""
        found = list(map(self._trial, benchmarks))
        names = ["/".join(Path(trial.name).parts[-2:]) for trial in found]
        is_clear = len(set(names)) == len(names)
        return [replace(trial, name=name) for trial, name in zip(found, names, strict=True)] if is_clear else found

    def _trial(self, benchmark: Any) -> Trial:
        if not isinstance(benchmark, str | os.PathLike):
            return self._labelled("your records", benchmark)
        name, path = os.fspath(benchmark), find_benchmark(benchmark)
        if str(path) == STANDARD_INPUT:
            raise InvalidValueError("A benchmark is read more than once, so it cannot be standard input. Name a file.")
        if path.is_dir():
            return trials.in_context(name, read_splits(path, self.encoding), self.seed)
        if (is_named := isinstance(benchmark, str) and name.lower() in SOURCES) or self.task == "words":
            return trials.of_words(name, read_benchmark(path, None if is_named else self.encoding), self.seed)
        if self.task or self.asked or content_suffix(path) in (".json", *JSON_SUFFIXES, *conll.SUFFIXES):
            return self._labelled(name, path)
        if not _has_short_lines(self._sample(path)):
            return self._labelled(name, path)
        try:
            items = read_benchmark(path, self.encoding)
        except InvalidValueError as error:
            try:
                trial = self._labelled(name, path)
            except InvalidValueError as other:
                raise InvalidValueError(f"Read as words: {error}\nRead as labelled texts: {other}") from None
            if trial.task == "similarity" and not _are_sentences([texts[0] for texts, _ in trial.items]):
                raise  # pairs of words, with a faulty line
            return trial
        return trials.of_words(name, items, self.seed) if _are_words(items) else self._labelled(name, path)

    def _labelled(self, name: str, source: Any) -> Trial:
        task = self.task if self.task in LAYOUTS else self._task_of(source)
        records = self._records(source, task)
        if len(records) > self.max_examples:
            records = random.Random(self.seed).sample(records, self.max_examples)
        examples = _examples(task, records) if records else []
        if (count := len({str(texts[0]) for texts, _ in examples})) < 2 * probe.FOLDS:
            raise InvalidValueError(f"{name} has {count} different example(s). A comparison needs {2 * probe.FOLDS}.")
        return trials.of_examples(name, task, examples, self.seed)

    def _records(self, source: Any, task: str) -> list[Record]:
        return record_sources.read(source, Columns(LAYOUTS[task], True, self.asked), self.encoding)

    def _sample(self, path: Path) -> list[str]:
        return list(islice(dropwhile(lambda line: not line.strip(), read_lines(path, self.encoding)), SAMPLE))

    def _task_of(self, source: Any) -> str:
        if isinstance(source, Path) and conll.recognizes(source, lines := self._sample(source)):
            has_sentences = any(line.strip() and not before.strip() for before, line in pairwise(lines))
            if has_sentences or content_suffix(source) in conll.SUFFIXES:
                return "tag"
        for task in ("similarity", "pair"):
            with suppress(InvalidValueError):
                some = self._records(source, task)[:SAMPLE]
                if some and (SECOND in self.asked or _is_second_text(some)) and (task == "pair" or _are_ratings(some)):
                    return task
        with suppress(InvalidValueError):
            if not isinstance(source, Path) or content_suffix(source) in (".json", *JSON_SUFFIXES):
                some = self._records(source, "tag")[:SAMPLE]
                if any(isinstance(record.structure("label"), list | dict) for record in some):
                    return "tag"
        try:
            self._records(source, "classify")
        except InvalidValueError as error:
            raise InvalidValueError(f"{error} If these are not texts with labels, set {option('task')}.") from None
        return "classify"


def _examples(task: str, records: list[Record]) -> Labelled:
    if task == "tag":
        unit = tagged.unit_of(records)
        found = (tagged.read(record, unit, RULES, True) for record in records)
        rows = [(text.words, text.tags) for text in found if text.tags]
        if entities.are_entity_tags({tag for _, tags in rows for tag in tags}):
            rows = [(words, entities.as_bio(tags)) for words, tags in rows]
        distinct_labels([tag for _, tags in rows for tag in tags] or [entities.OUTSIDE])
        return [((words,), tags) for words, tags in rows]
    texts = [tuple(map(record.text, LAYOUTS[task].roles(labelled=False))) for record in records]
    if task == "similarity":
        return list(zip(texts, map(Record.number, records), strict=True))
    distinct_labels(labels := list(map(Record.label, records)))
    return list(zip(texts, labels, strict=True))


def _has_short_lines(lines: list[str]) -> bool:
    sizes = [sum(as_number(part) is None for part in line.split()) for line in lines if line.strip()]
    return not sizes or median(sizes) <= 2 * SHORT


def _are_words(items: Items) -> bool:
    """Sentences in columns, or words with a column of tags, can be read as a word benchmark too."""
    rows = [item.words if isinstance(item, Question) else item[:2] for item in items[:: len(items) // SAMPLE + 1]]
    ends_in_labels = len(rows) >= 40 and Counter(row[-1] for row in rows).most_common(1)[0][1] > len(rows) / 8
    return not (ends_in_labels or any(map(_are_sentences, zip(*rows, strict=True))))


def _are_sentences(texts: Sequence[Any]) -> bool:
    """Numbers do not count, or a column of dates would."""
    return fmean(sum(map(str.isalpha, Tokenizer().split(str(text)))) for text in texts[:SAMPLE]) >= SHORT


def _is_second_text(records: list[Record]) -> bool:
    """As against a column of dates or authors beside the only text."""
    first, second = ([record.text(role) for record in records] for role in (TEXT, SECOND))
    return _are_sentences(first) == _are_sentences(second) and any(map(str.isalpha, "".join(second)))


def _are_ratings(records: list[Record]) -> bool:
    numbers = {as_number(record.text("label")) for record in records}
    known = [number for number in numbers if number is not None]
    return len(known) > MOST_CLASSES or any(not number.is_integer() for number in known)
