"""The model that a run begins with: a new one with pieces learnt from the corpus, or a copy of the start."""

import math
from dataclasses import replace
from itertools import islice

from firth.data.corpus.corpus import Corpus
from firth.data.pieces import piece_learning
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import Template
from firth.formats.huggingface import model_config, sentence_modules
from firth.methods.transformers import SIZES, TransformerMethod
from firth.neural.transformer.pretraining import weights
from firth.neural.transformer.pretraining.objective import PretrainingObjective
from firth.neural.transformer.transformer import Architecture
from firth.neural.transformer.transformer_parts import TransformerParts

USUAL_WINDOW = 128
USUAL_HEAD_DIM = 64
HIDDEN_PER_DIM = 4
SEGMENTS = 2
NORM_EPSILON = 1e-5
SAMPLE_WORDS = 4_000_000  # that the pieces are learnt from


def new_model(
    method: TransformerMethod, objective: type[PretrainingObjective], corpus: Corpus, text_rules: int
) -> TransformerParts:
    family = objective.family
    usual_layers, usual_dim = SIZES[method.size or "tiny"]
    dim = method.dim or usual_dim
    heads = method.heads or _usual_heads(dim)
    replace(method, dim=dim, heads=heads)  # refuses heads that do not divide dim
    tokenizer = objective.learn_pieces(_sample(corpus), corpus.tokens, method.pieces, corpus.indexed.tokenizer)
    architecture = Architecture(
        family=family.name,
        pieces=len(tokenizer),
        positions=method.window or USUAL_WINDOW,
        dim=dim,
        hidden=HIDDEN_PER_DIM * dim,
        layers=method.layers or usual_layers,
        heads=heads,
        activation="gelu",
        epsilon=NORM_EPSILON,
        segments=SEGMENTS if family.has_segment_table else 0,
        outputs=objective.heads(method),
    )
    return TransformerParts(
        network=weights.new_network(architecture),
        tokenizer=tokenizer,
        template=Template.usual(tokenizer, family.is_causal, has_segments=family.has_segment_table),
        pooling=sentence_modules.plain(),
        config=model_config.new_config(family.name),
        history=[],
        rules=text_rules,
    )


def continued_model(
    start: TransformerParts,
    method: TransformerMethod,
    objective: type[PretrainingObjective],
    corpus: Corpus,
    text_rules: int,
) -> TransformerParts:
    tokenizer, origins = _with_terms(start.tokenizer, corpus, method.add_terms)
    new_heads = [head for head in objective.heads(method) if head not in start.architecture.outputs]
    network = weights.continued(start.network, start.architecture.outputs + new_heads, len(start.tokenizer), origins)
    template = start.template
    if objective.reads_pairs(method):
        template = replace(template, has_segments=True)
    pooling = sentence_modules.after_training(start.pooling)
    return replace(start, network=network, tokenizer=tokenizer, template=template, pooling=pooling, rules=text_rules)


def _usual_heads(dim: int) -> int:
    """As many heads of the usual width as fit, or the next lower number that divides `dim`."""
    heads = max(dim // USUAL_HEAD_DIM, 1)
    while dim % heads:
        heads -= 1
    return heads


def _sample(corpus: Corpus) -> list[str]:
    stride = math.ceil(corpus.tokens / SAMPLE_WORDS)
    return [line for _, line in islice(corpus.written_lines(), 0, None, stride)]


def _with_terms(tokenizer: PieceTokenizer, corpus: Corpus, count: int) -> tuple[PieceTokenizer, list[list[int]]]:
    """Also returns the old pieces behind each new one. The dictionary's terms come before the frequent words."""
    if not count:
        return tokenizer, []
    frequent_words = corpus.words[: (corpus.counts >= piece_learning.LEAST_TERM_COUNT).sum()]
    candidates = dict.fromkeys([*corpus.indexed.tokenizer.terms, *frequent_words])
    return piece_learning.with_terms(tokenizer, candidates, count)
