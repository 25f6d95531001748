"""fastText (Bojanowski et al. 2017, "Enriching Word Vectors with Subword Information").

It is word2vec with one change: a word's input vector is the mean of a row of its own and the rows of its
character n-grams, which are hashed into buckets. Rows that always change together are trained as one: see
`sgd/ngram_groups.py`.
"""

from dataclasses import replace

from firth.data.corpus.indexed import IndexedText
from firth.data.text.chinese import is_mostly_chinese
from firth.data.text.ngrams import NGrams
from firth.methods.static import FastText
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.models.vectors.subwords import Subwords
from firth.static.sgd.ngram_groups import NGramGroups
from firth.static.training.static_run import StaticRun
from firth.static.word2vec import Word2VecTrainer, with_defaults

ALPHABETIC = NGrams(min_n=3, max_n=6, buckets=2_000_000)
# Most Chinese words have two characters, each with a meaning. N-grams of three would be shared by few.
CHINESE = NGrams(min_n=1, max_n=2, buckets=2_000_000)
FACEBOOK_RATE = 0.05
ALPHABETIC_SKIPGRAM_RATE = 0.035  # at Facebook's, rare words come out worse, and frequent ones no better
HOT_INPUTS = 2048  # rows


def train(corpus: IndexedText, method: FastText, run: StaticRun) -> StaticModel:
    old = run.start.model.subwords if run.start else None
    is_chinese = is_mostly_chinese(corpus.words, corpus.counts)
    usual_ngrams = CHINESE if is_chinese else ALPHABETIC
    ngrams = _chosen_ngrams(method, usual=old.ngrams if old else usual_ngrams)
    usual_rate = FACEBOOK_RATE if is_chinese or method.averages_window else ALPHABETIC_SKIPGRAM_RATE
    method = with_defaults(corpus, method, run)
    method = replace(method, min_n=ngrams.min_n, max_n=ngrams.max_n, buckets=ngrams.buckets)
    method = replace(method, learning_rate=method.learning_rate or usual_rate)

    trainer = Word2VecTrainer(corpus, method, run)
    groups = NGramGroups(ngrams, corpus.words, corpus.counts)
    rows_for_frozen_words = len(corpus.words) if run.start else 0
    inputs = trainer.random_inputs(groups.size + rows_for_frozen_words, hot=HOT_INPUTS)
    earlier = trainer.earlier
    bucket_offsets = None
    if earlier and run.start:
        old = run.start.subwords_for(ngrams, groups.buckets)
        bucket_offsets = groups.fill_from(
            inputs.values, vectors=earlier.vectors, has_vector=earlier.has_vector, subwords=old, scale=trainer.scale
        )

    record, output = trainer.fit(inputs, compose=groups.composition)

    table = inputs.finish(1 / trainer.scale)
    matrix = groups.word_vectors(table)
    bucket_rows = table.take(groups.group_of_bucket, axis=0)
    if bucket_offsets is not None:
        bucket_rows += bucket_offsets / trainer.scale
    new = Subwords(ngrams, groups.buckets, Dense(bucket_rows), groups.seen) if len(bucket_rows) else None
    return run.result(corpus, method, Dense(matrix), record, output=output, subwords=new)


def _chosen_ngrams(method: FastText, usual: NGrams) -> NGrams:
    """What the method sets, and otherwise the usual. A usual length gives way, so that `min_n <= max_n`."""
    min_n = method.min_n or usual.min_n
    if method.max_n:
        min_n = min(min_n, method.max_n)
    max_n = method.max_n or max(usual.max_n, min_n)
    return NGrams(min_n, max_n, method.buckets or usual.buckets, usual.encoding)
