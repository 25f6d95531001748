"""How well documents are found for judged queries. The measures are trec_eval's, as ir-measures gives them."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, get_args

from firth.base.errors import InvalidValueError, brief, check_choice, option, warn
from firth.base.files import as_path
from firth.base.options import PASSAGE_WORDS, Layer, SearchMode
from firth.data import beir
from firth.data.beir import JudgedQuery
from firth.data.scores import Score
from firth.data.text.tokenizer import Tokenizer
from firth.evaluation.words import require_one_layer
from firth.methods.applicability import COMPARING, refuse_unused
from firth.models.encoder import Encoder
from firth.models.loading import load_encoder
from firth.models.searchable import Searchable
from firth.models.task_model import TaskModel
from firth.search.building import read_wording
from firth.search.collection import Collection
from firth.search.contents import Contents
from firth.search.documents import DocumentTable
from firth.search.ranking import RankedDocument
from firth.search.reading import DocumentReader, SourceOptions
from firth.search.wording import Wording

METRICS = ("ndcg@10", "recall@100", "mrr@10")
TOP = 10
DEPTH = 100
LEAST_SHARE_HELD = 0.5  # of the relevant documents. With fewer, these are other documents
ROW_NAMES = {"hybrid": "hybrid", "vectors": "vectors", "words": "bm25"}


class Measures(NamedTuple):
    """Of one query, in the order of `METRICS`."""

    ndcg: float
    recall: float
    reciprocal_rank: float
    has_hits: bool


def measures(ranking: Sequence[str], query: JudgedQuery) -> Measures:
    """`ranking` holds the ids of the first `DEPTH` documents. A document's gain is its grade."""
    gains = [max(query.grades.get(document, 0), 0) for document in ranking]
    ranks_found = [rank for rank, gain in enumerate(gains, start=1) if gain]
    if not ranks_found:
        return Measures(0.0, 0.0, 0.0, has_hits=bool(ranking))
    best_gains = sorted((query.grades[document] for document in query.relevant), reverse=True)
    return Measures(
        ndcg=_discounted(gains) / _discounted(best_gains),
        recall=len(ranks_found) / len(best_gains),
        reciprocal_rank=1 / ranks_found[0] if ranks_found[0] <= TOP else 0.0,
        has_hits=True,
    )


def _discounted(gains: list[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:TOP], start=1))


def measure_queries(
    contents: Contents, queries: list[JudgedQuery], modes: Sequence[SearchMode], layer: Layer | None = None
) -> dict[SearchMode, list[Measures]]:
    """Each query is embedded once, for all modes."""
    texts = [query.text for query in queries]
    found: dict[SearchMode, list[Measures]] = {mode: [] for mode in modes}
    for query, vector in zip(queries, contents.query_vectors(texts, layer), strict=True):
        for mode in modes:
            ranked = contents.ranked(query.text, vector, DEPTH + 1, mode, exact=False)
            found[mode].append(measures(_ranking(contents.wording.documents, ranked, query), query))
    return found


def measure_bm25(wording: Wording, queries: list[JudgedQuery]) -> list[Measures]:
    rankings = (_ranking(wording.documents, wording.ranked(query.text, DEPTH + 1), query) for query in queries)
    return list(map(measures, rankings, queries))


def _ranking(documents: DocumentTable, ranked: list[RankedDocument], query: JudgedQuery) -> list[str]:
    """Equal scores are ordered as by trec_eval. A query that is one of the documents does not find itself."""
    best_first = sorted(((score, documents.ids.text(number)) for number, _, score in ranked), reverse=True)
    ids = [document for _, document in best_first]
    may_be_itself = query.id in ids and query.id not in query.grades
    if may_be_itself and documents.whole_text(documents.numbers[query.id]).endswith(query.text.strip()):
        ids.remove(query.id)
    return ids[:DEPTH]


def folder_wording(folder: Path, queries: list[JudgedQuery], encoding: str | None, progress: bool) -> Wording:
    reader = DocumentReader(options=SourceOptions(column=beir.TEXT, id_column=beir.ID, encoding=encoding))
    wording = read_wording(folder, reader, tokenizer=Tokenizer(), passage_words=PASSAGE_WORDS, progress=progress)
    cure = "Check the ids in its corpus and in its qrels."
    _require_judged_documents(wording.documents, queries, folder, holder="its corpus", cure=cure)
    return wording


def score_retrieval(
    name: str,
    searcher: Searchable | Encoder | TaskModel,
    *,
    mode: SearchMode | None,
    split: str,
    layer: Layer | None,
    encoding: str | None,
    progress: bool,
) -> Score:
    """A collection searches its own documents, and a model those of the folder."""
    if mode is not None:
        check_choice("mode", mode, get_args(SearchMode))
    require_one_layer(layer)
    folder = as_path(name)
    queries = beir.read_queries(folder, split, encoding)
    if isinstance(searcher, Collection):
        refuse_unused({"layer": layer}, (), "a collection, whose vectors are made already", COMPARING)
        contents = searcher.contents
        cure = f"Collect that folder's documents, with the {option('id_column')} that its qrels use."
        _require_judged_documents(contents.wording.documents, queries, folder, holder="the collection", cure=cure)
        main_mode = mode or "hybrid"
    else:
        model = load_encoder(searcher, device=None)
        contents = Contents.of(folder_wording(folder, queries, encoding, progress), model, progress, layer)
        main_mode = mode or "vectors"
    other_modes = [other for other in get_args(SearchMode) if other != main_mode]
    found = measure_queries(contents, queries, [main_mode, *other_modes], layer)
    main, *details = _scores(name, found[main_mode], suffix="")
    for other in other_modes:
        details += _scores(name, found[other], suffix=f"/{ROW_NAMES[other]}")
    return Score(main.benchmark, main.metric, main.score, main.covered, main.total, tuple(details))


def _scores(name: str, measured: list[Measures], suffix: str) -> list[Score]:
    """Over all queries: one that finds nothing counts as 0."""
    *columns, have_hits = zip(*measured, strict=True)
    covered = have_hits.count(True)
    return [
        Score(name, metric + suffix, fmean(column), covered, len(measured))
        for metric, column in zip(METRICS, columns, strict=True)
    ]


def _require_judged_documents(
    documents: DocumentTable, queries: list[JudgedQuery], folder: Path, *, holder: str, cure: str
) -> None:
    relevant = dict.fromkeys(document for query in queries for document in query.relevant)
    missing = [document for document in relevant if document not in documents.numbers]
    if not missing:
        return
    cause = f"{folder} judges {len(relevant):,} documents relevant, and {holder} lacks {len(missing):,} of them"
    cause += f", such as {brief(missing[0])}"
    if len(relevant) - len(missing) < LEAST_SHARE_HELD * len(relevant):
        raise InvalidValueError(f"{cause}. {cure}")
    warn(f"{cause}. They count as not found.")
