"""The peers' side of each benchmark: `peers.py JOB '[arguments as JSON]'`. A job imports only what it needs."""

import json
import sys
import time
from pathlib import Path


def gensim_word2vec(corpus, output, settings):
    from gensim.models import Word2Vec

    Word2Vec(corpus_file=corpus, **settings).wv.save(output)


def keyed_vectors(model):
    from gensim.models import KeyedVectors

    if model.endswith(".kv"):
        return KeyedVectors.load(model)  # written by gensim_word2vec, in this run
    import firth

    vectors = firth.load(model)
    (converted := KeyedVectors(vectors.dim)).add_vectors(vectors.words, vectors.matrix)
    return converted


def quality(model, words):
    vectors, words = keyed_vectors(model), Path(words)
    analogies, _ = vectors.evaluate_word_analogies(words / "questions-words.txt", restrict_vocab=30_000)
    pairs = [vectors.evaluate_word_pairs(words / name)[1][0] for name in ("wordsim353.tsv", "simlex999.txt")]
    return [analogies, *pairs]


def _measured(call, summary):
    started = time.perf_counter()
    result = call()
    return {"seconds": time.perf_counter() - started, "result": summary(result)}


def _digest(words, matrix):
    import hashlib

    return hashlib.sha256("\n".join(words).encode() + matrix.tobytes()).hexdigest()


def gensim_load(path):
    from gensim.models import KeyedVectors

    return _measured(lambda: KeyedVectors.load_word2vec_format(path), lambda v: _digest(v.index_to_key, v.vectors))


def firth_load(path):
    from firth import load

    return _measured(lambda: load(path), lambda vectors: _digest(vectors.words, vectors.matrix))


def gensim_analogies(model, questions):
    vectors = keyed_vectors(model)
    return _measured(
        lambda: vectors.evaluate_word_analogies(questions, restrict_vocab=30_000)[1][:-1],
        lambda sections: [len(section["correct"]) for section in sections],
    )


def firth_analogies(model, questions):
    import firth

    vectors = firth.load(model)
    return _measured(
        lambda: firth.evaluate(vectors, questions, restrict=30_000).details,
        lambda sections: [round((section.score or 0) * section.covered) for section in sections],
    )


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
