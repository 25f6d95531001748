"""How vectors show in a notebook."""

from collections.abc import Callable
from html import escape

import numpy as np

from firth.models.vectors.search import Neighbor
from firth.models.vectors.static_model import StaticModel

SHOWN_WORDS, SHOWN_NEIGHBORS, SHOWN_AMONG = 6, 5, 3000


def summary_html(model: StaticModel, nearest: Callable[[list[str], int], list[list[Neighbor]]]) -> str:
    """A few frequent words with their neighbours, which tell more of the quality than numbers would."""
    frequent = model.vocabulary.most_frequent(SHOWN_AMONG)
    rows = frequent[np.unique(np.linspace(len(frequent) // 15, len(frequent) - 1, SHOWN_WORDS).astype(int))]
    words = [model.vocabulary.words[row] for row in rows.tolist()]
    caption = f"{len(model.vocabulary):,} words, dim {model.storage.dim}, {model.method or 'imported'}"
    lines = (
        f'<tr><th>{escape(word)}</th><td style="text-align:left">{escape(", ".join(n.word for n in near))}</td></tr>'
        for word, near in zip(words, nearest(words, SHOWN_NEIGHBORS), strict=True)
    )
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>{"".join(lines)}</table>'
