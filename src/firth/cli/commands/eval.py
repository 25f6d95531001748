"""`firth eval`."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

import firth
from firth.base.options import RESTRICT, SPLIT, AnalogyRule, SearchMode
from firth.cli.arguments import Encoding, Files, InputFormatOption, Json, Layer, Model, layer_named
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.option_groups import USUAL_TASK_COLUMNS, Abstain, TaskColumns
from firth.cli.output import print_scores


def eval(
    model: Model,
    benchmarks: Files,
    /,
    *,
    restrict: int = RESTRICT,
    rule: AnalogyRule = "3cosadd",
    subwords: Annotated[bool, Parameter(negative="--no-subwords")] = True,
    layer: Layer = None,
    mode: SearchMode | None = None,
    split: str = SPLIT,
    encoding: Encoding = None,
    input_format: InputFormatOption = None,
    columns: TaskColumns = USUAL_TASK_COLUMNS,
    abstain: Abstain = None,
    loading: Loading = USUAL_LOADING,
    json: Json = False,
) -> None:
    """Score a model on words, or a task model on labelled files; or either, or a collection, on retrieval.

    Args:
        benchmarks: Your own files, a BEIR folder, or google, ws353, simlex, men, rare-words, wic; in Chinese ws240,
            ws297, cwe, ca8-morphological, ca8-semantic.
        restrict: Use only so many of the most frequent words.
        rule: How analogies are answered.
        subwords: Score the similarity of unseen words too, where a model can spell them out.
        mode: The way of searching that is listed first. By default hybrid for a collection, and vectors for a model.
        split: The judgments in a BEIR folder's qrels, such as dev.
    """
    loaded = loading.opened([model])[model]
    scores = []
    for benchmark in benchmarks:
        score = firth.evaluate(
            loaded,
            benchmark,
            restrict=restrict,
            rule=rule,
            subwords=subwords,
            layer=layer_named(layer),
            mode=mode,
            split=split,
            encoding=encoding,
            input_format=input_format,
            abstain=abstain,
            progress=True,
            **vars(columns),
        )
        scores.append(asdict(score))
    print_scores(scores, json)
