"""What word2vec, fastText and GloVe do to their vectors after training: `center` and `whitening`.

Their losses see only dot products of words with contexts. Those stay the same if an axis is stretched for the words
and shrunk for the contexts; and in GloVe, whose biases make up for it, if the origin moves. Cosines between words do
change, and training leaves both the axes and the origin as they happen to fall.
"""

from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from firth.base.arrays import Float32s, Float64s
from firth.data.text.chinese import is_mostly_chinese
from firth.methods.static import PLAIN_GEOMETRY, StaticMethod
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import in_blocks
from firth.models.vectors.whitening import Whitening
from firth.static.training.static_run import StaticRun

COUNT_EXPONENT = 0.625  # for a word's weight in the mean and the variances: most words are rare, and so noisy
LEAST_WORDS_PER_AXIS = 10  # for the defaults: with fewer words, the strongest axes are the few topics that they have


def with_geometry(model: StaticModel, method: StaticMethod, run: StaticRun) -> StaticModel:
    """The model that has just been trained, with its arrays changed in place. A start's space is kept."""
    if not method.usual_geometry:
        return model
    chosen = _chosen_geometry(model, method, run)
    with threadpool_limits(run.threads, "blas"):
        whitening = run.start.model.whitening if run.start else _fit(model, **chosen)
        if whitening:
            _whiten(model, whitening)
    return replace(model, settings=model.settings | chosen, whitening=whitening)


def _chosen_geometry(model: StaticModel, method: StaticMethod, run: StaticRun) -> dict[str, Any]:
    defaults = PLAIN_GEOMETRY
    if run.start:
        defaults = run.start.geometry
    elif _suits_usual_geometry(model, method):
        defaults = method.usual_geometry
    asked = {name: getattr(method, name) for name in method.usual_geometry}
    return {name: defaults[name] if value is None else value for name, value in asked.items()}


def _suits_usual_geometry(model: StaticModel, method: StaticMethod) -> bool:
    if len(model.storage) < LEAST_WORDS_PER_AXIS * model.storage.dim:
        return False
    assert model.vocabulary.counts is not None
    return method.has_geometry_for_chinese or not is_mostly_chinese(model.vocabulary.words, model.vocabulary.counts)


def _fit(model: StaticModel, *, whitening: float, center: bool = False) -> Whitening | None:
    """Centres the vectors if that is asked for, and then fits their whitening."""
    assert model.vocabulary.counts is not None
    weights = model.vocabulary.counts**COUNT_EXPONENT
    shares = weights / weights.sum()
    matrix = model.storage.matrix()
    if center:
        _center(matrix, shares)
    return Whitening.fit(matrix, shares, power=whitening) if whitening else None


def _center(matrix: Float32s, shares: Float64s) -> None:
    matrix -= sum(shares[block] @ matrix[block] for block in in_blocks(*matrix.shape))


def _whiten(model: StaticModel, whitening: Whitening) -> None:
    whitening.apply(model.storage.matrix())
    if model.subwords:
        whitening.apply(model.subwords.storage.matrix())
    if model.output:
        whitening.inverse.apply(model.output.weights)
