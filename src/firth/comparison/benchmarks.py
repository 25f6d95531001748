"""From a benchmark's name or a user's file to a trial, whatever kind of file it is."""

import os
import random
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from firth.base.errors import InvalidValueError, check_choice, check_flag, check_integer, option
from firth.base.files import STANDARD_INPUT, as_path
from firth.base.options import RULES, InputFormat, ProbeTask
from firth.comparison import file_kinds, probe, trials
from firth.comparison.trials import ProbeExample, Trial, all_tags
from firth.data.beir import is_beir_folder
from firth.data.labelled import entities, record_sources, tagged, usual_columns
from firth.data.labelled.columns import Columns
from firth.data.labelled.records import LABEL, SECOND, Record, as_list, distinct_labels
from firth.data.records import JSON_FORMATS, InputFile, is_frame, open_input
from firth.data.text.chinese import HAN
from firth.evaluation.in_context_files import read_splits
from firth.evaluation.named import SOURCES, find_benchmark
from firth.evaluation.word_files import read_benchmark

if TYPE_CHECKING:
    from firth.comparison.retrieval import SearchBenchmark

ENGLISH = ("google", "ws353", "simlex")
CHINESE = ("cwe", "ws240", "ws297")
LEAST_SHARE_OF_CHINESE = 1 / 3
LEAST_EXAMPLES = 2 * probe.FOLDS
LAYOUTS = {
    "tag": usual_columns.TAG,
    "similarity": usual_columns.SIMILARITY,
    "pair": usual_columns.PAIR,
    "classify": usual_columns.CLASSIFY,
}


def for_language(words: Sequence[str]) -> tuple[str, ...]:
    chinese_words = [word for word in words if HAN.match(word)]
    return CHINESE if len(chinese_words) > LEAST_SHARE_OF_CHINESE * len(words) else ENGLISH


def benchmarks_in(given: Any) -> list[Any]:
    """From the `benchmark` of `firth.compare`. A list of records, or a data frame, is one benchmark."""
    if given is None:
        return []
    is_data_frame = is_frame(given) or hasattr(given, "columns")
    if is_data_frame or isinstance(given, str | os.PathLike | Mapping) or not isinstance(given, Iterable):
        return [given]
    items = list(given)
    if all(isinstance(item, str | os.PathLike) for item in items):
        return list(dict.fromkeys(items))
    return [items]


def is_named(benchmark: Any) -> bool:
    return isinstance(benchmark, str) and benchmark.lower() in SOURCES


@dataclass(frozen=True, kw_only=True)
class BenchmarkReader:
    task: ProbeTask | None
    multi_label: bool
    asked_columns: dict[str, list[str]]
    encoding: str | None
    input_format: InputFormat | None
    max_examples: int
    split: str
    seed: int
    _searches: "dict[str, SearchBenchmark]" = field(default_factory=dict)  # by their folders

    @staticmethod
    def checked(
        *,
        task: ProbeTask | None,
        multi_label: bool,
        columns: Mapping[str, Any],
        encoding: str | None,
        input_format: InputFormat | None,
        max_examples: int,
        split: str,
        seed: int,
    ) -> "BenchmarkReader":
        if task is not None:
            check_choice("task", task, get_args(ProbeTask))
        if check_flag("multi_label", multi_label) and task not in (None, "classify"):
            raise InvalidValueError(f"{option('multi_label')} is for classify. Leave it out for {task}.")
        return BenchmarkReader(
            task="classify" if multi_label else task,
            multi_label=bool(multi_label),
            asked_columns=Columns.asked_for(**columns),
            encoding=encoding,
            input_format=input_format,
            max_examples=check_integer("max_examples", max_examples, least=LEAST_EXAMPLES),
            split=split,
            seed=check_integer("seed", seed, least=0),
        )

    def trials(self, benchmarks: Sequence[Any]) -> list[Trial]:
        """Each is named by the last two parts of its path, if those tell them apart."""
        found = [trial for benchmark in benchmarks for trial in self._trials(benchmark)]
        short_names = {trial.name: "/".join(Path(trial.name).parts[-2:]) for trial in found}
        if len(set(short_names.values())) < len(short_names):
            return found
        return [replace(trial, name=short_names[trial.name]) for trial in found]

    def search(self, folder: str | os.PathLike[str]) -> "SearchBenchmark":
        """A BEIR folder is read once, for its trials and as a corpus."""
        from firth.comparison.retrieval import SearchBenchmark  # loads bm25s

        name = os.fspath(folder)
        if name not in self._searches:
            self._searches[name] = SearchBenchmark(as_path(folder), self.split, self.encoding)
        return self._searches[name]

    def _trials(self, benchmark: Any) -> list[Trial]:
        if is_beir_folder(benchmark):
            return self.search(benchmark).trials(os.fspath(benchmark), self.seed)
        return [self._trial(benchmark)]

    def _trial(self, benchmark: Any) -> Trial:
        if is_frame(benchmark):
            return self._of_table("your records", benchmark)
        if not isinstance(benchmark, str | os.PathLike):
            return self._labelled("your records", benchmark)
        name = os.fspath(benchmark)
        path = find_benchmark(benchmark)
        if str(path) == STANDARD_INPUT:
            raise InvalidValueError("A benchmark is read more than once, so it cannot be standard input. Name a file.")
        if path.is_dir():
            return trials.in_context(name, read_splits(path, self.encoding), self.seed)
        if is_named(benchmark):
            return trials.of_words(name, read_benchmark(open_input(path)), self.seed)
        file = open_input(path, self.input_format, self.encoding)
        if not file.can_be_read_again:
            raise InvalidValueError("A benchmark is read more than once, so it cannot be a pipe. Name a file.")
        return self._of_table(name, file)

    def _of_table(self, name: str, source: InputFile | Any) -> Trial:
        if self.task == "words":
            return trials.of_words(name, read_benchmark(source), self.seed)
        if not self.task and not self.asked_columns and file_kinds.may_hold_words(source):
            return self._words_or_labelled(name, source)
        return self._labelled(name, source)

    def _words_or_labelled(self, name: str, source: InputFile | Any) -> Trial:
        try:
            items = read_benchmark(source)
        except InvalidValueError as as_words:
            try:
                trial = self._labelled(name, source)
            except InvalidValueError as as_texts:
                raise InvalidValueError(f"Read as words: {as_words}\nRead as labelled texts: {as_texts}") from None
            first_texts = [example.texts[0] for example in trial.items]
            if trial.task == "similarity" and not file_kinds.are_sentences(first_texts):
                raise  # these are pairs of words after all, with a faulty line
            return trial
        if file_kinds.are_words(items):
            return trials.of_words(name, items, self.seed)
        return self._labelled(name, source)

    def _labelled(self, name: str, source: Any) -> Trial:
        task = self.task if self.task in LAYOUTS else self._task_of(source)
        records = self._records(source, task)
        if len(records) > self.max_examples:
            records = random.Random(self.seed).sample(records, self.max_examples)
        examples = _examples(task, records) if records else []
        count = len({str(example.texts[0]) for example in examples})
        if count < LEAST_EXAMPLES:
            raise InvalidValueError(f"{name} has {count} different example(s). A comparison needs {LEAST_EXAMPLES}.")
        return trials.of_examples(name, task, examples, self.seed)

    def _task_of(self, source: Any) -> str:
        """The first task as whose examples the source can be read, from the most particular to the least."""
        is_file = isinstance(source, InputFile)
        if is_file and file_kinds.holds_tagged_sentences(source):
            return "tag"
        with suppress(InvalidValueError):
            sample = self._first_records(source, "similarity")
            if self._are_pairs(sample) and file_kinds.have_ratings(sample):
                return "similarity"
        with suppress(InvalidValueError):
            if self._are_pairs(self._first_records(source, "pair")):
                return "pair"
        may_hold_lists = not is_file or source.format in (*JSON_FORMATS, "parquet")
        with suppress(InvalidValueError):
            if may_hold_lists and file_kinds.have_tags(self._first_records(source, "tag")):
                return "tag"
        try:
            self._records(source, "classify")
        except InvalidValueError as error:
            raise InvalidValueError(f"{error} If these are not texts with labels, set {option('task')}.") from None
        return "classify"

    def _are_pairs(self, records: list[Record]) -> bool:
        return bool(records) and (SECOND in self.asked_columns or file_kinds.have_second_text(records))

    def _first_records(self, source: Any, task: str) -> list[Record]:
        return self._records(source, task)[: file_kinds.SAMPLED_ROWS]

    def _records(self, source: Any, task: str) -> list[Record]:
        layout = usual_columns.MULTI_LABEL if self.multi_label else LAYOUTS[task]
        columns = Columns(layout, labelled=True, asked=self.asked_columns)
        if isinstance(source, InputFile):
            source = source.path if source.sheet is None else source.path / source.sheet
        return record_sources.read(source, columns, self.encoding, self.input_format)


def _examples(task: str, records: list[Record]) -> list[ProbeExample]:
    if task == "tag":
        return _tagged_examples(records)
    roles = LAYOUTS[task].roles(labelled=False)
    texts = [tuple(record.text(role) for role in roles) for record in records]
    if task == "similarity":
        return list(map(ProbeExample, texts, [record.number() for record in records]))
    labels = [record.values[LABEL] for record in records]
    distinct_labels(chain.from_iterable(map(as_list, labels)))  # refuses labels that no probe could learn
    return list(map(ProbeExample, texts, labels))


def _tagged_examples(records: list[Record]) -> list[ProbeExample]:
    unit = tagged.unit_of(records)
    sentences = (tagged.read(record, unit, RULES, True) for record in records)
    examples = [ProbeExample((sentence.words,), sentence.tags) for sentence in sentences if sentence.tags]
    if entities.are_entity_tags(set(all_tags(examples))):
        examples = [ProbeExample(example.texts, entities.as_bio(example.target)) for example in examples]
    distinct_labels(all_tags(examples) or [entities.OUTSIDE])  # refuses tags that no probe could learn
    return examples
