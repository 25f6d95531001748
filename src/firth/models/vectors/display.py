"""How vectors show in a notebook."""

from collections.abc import Callable
from html import escape

import numpy as np

from firth.models.vectors.search import Neighbor
from firth.models.vectors.static_model import StaticModel

SHOWN_WORDS = 6
SHOWN_NEIGHBORS = 5
SHOWN_AMONG = 3000  # of the most frequent words
SKIPPED_PART = 15  # the first fifteenth of those is skipped, since it is mostly function words


def summary_html(model: StaticModel, nearest: Callable[[list[str], int], list[list[Neighbor]]]) -> str:
    """A few frequent words with their neighbours, which tell more of the quality than numbers would."""
    words = _shown_words(model)
    caption = f"{len(model.vocabulary):,} words, dim {model.storage.dim}, {model.method or 'imported'}"
    lines = []
    for word, neighbors in zip(words, nearest(words, SHOWN_NEIGHBORS), strict=True):
        listed = ", ".join(neighbor.word for neighbor in neighbors)
        lines.append(f'<tr><th>{escape(word)}</th><td style="text-align:left">{escape(listed)}</td></tr>')
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>{"".join(lines)}</table>'


def _shown_words(model: StaticModel) -> list[str]:
    frequent = model.vocabulary.most_frequent(SHOWN_AMONG)
    evenly_spaced = np.linspace(len(frequent) // SKIPPED_PART, len(frequent) - 1, SHOWN_WORDS)
    rows = frequent[np.unique(evenly_spaced.astype(int))]
    return [model.vocabulary.words[row] for row in rows.tolist()]
