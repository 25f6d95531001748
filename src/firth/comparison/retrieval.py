"""A BEIR folder as trials, one for each measure. They share one search of the folder by each model."""

import weakref
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from firth.base.digests import digest
from firth.base.options import Layer, SearchMode
from firth.comparison.bootstrap import Outcome
from firth.comparison.trials import Trial
from firth.data import beir
from firth.data.corpus.corpus import Corpus
from firth.evaluation.retrieval import METRICS, Measures, folder_wording, measure_bm25, measure_queries
from firth.models.encoder import Encoder
from firth.search.building import corpus_of
from firth.search.contents import Contents

# By each column's metric: the mode of searching, and the place of the measure.
_COLUMNS: dict[str, tuple[SearchMode, int]] = {
    **{metric: ("vectors", place) for place, metric in enumerate(METRICS)},
    f"{METRICS[0]}/hybrid": ("hybrid", 0),
}


class SearchBenchmark:
    def __init__(self, folder: Path, split: str, encoding: str | None) -> None:
        self._queries = beir.read_queries(folder, split, encoding)
        self._wording = folder_wording(folder, self._queries, encoding, progress=False)
        self._measured: weakref.WeakKeyDictionary[Encoder, dict[SearchMode, list[Measures]]]
        self._measured = weakref.WeakKeyDictionary()

    def corpus(self, progress: bool) -> Corpus:
        """The documents, as `collect` would train on them."""
        return corpus_of(self._wording, progress)

    def trials(self, name: str, seed: int) -> list[Trial]:
        of_documents = digest(list(self._wording.documents.stored().values()))
        return [
            Trial(
                name=name,
                task="search",
                metric=metric,
                items=[metric, of_documents, self._queries],
                size=len(self._queries),
                seed=seed,
                run=partial(self._outcome_of_model, mode, place),
                bm25=partial(self._outcome_of_bm25, place),
            )
            for metric, (mode, place) in _COLUMNS.items()
        ]

    def _outcome_of_model(self, mode: SearchMode, place: int, model: Encoder, layer: Layer | None) -> Outcome:
        if model not in self._measured:
            contents = Contents.of(self._wording, model, progress=False, layer=layer)
            self._measured[model] = measure_queries(contents, self._queries, ["vectors", "hybrid"], layer)
        return _outcome(self._measured[model][mode], place)

    def _outcome_of_bm25(self, place: int) -> Outcome:
        return _outcome(self._measured_by_bm25, place)

    @cached_property
    def _measured_by_bm25(self) -> list[Measures]:
        return measure_bm25(self._wording, self._queries)


def _outcome(measured: list[Measures], place: int) -> Outcome:
    return Outcome(np.array([query[place] for query in measured]), np.array([query.has_hits for query in measured]))
