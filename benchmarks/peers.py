"""The peers' side of each benchmark: `peers.py JOB '[arguments as JSON]'`. A job imports only what it needs."""

import json
import os
import sys
import time
from pathlib import Path


def gensim_word2vec(corpus, output, settings):
    from gensim.models import Word2Vec

    Word2Vec(corpus_file=corpus, **settings).wv.save(output)


def facebook_fasttext(corpus, output, settings):
    import fasttext

    fasttext.train_unsupervised(corpus, **settings, verbose=0).save_model(output)


def stanford_glove(programs, corpus, output, window, settings):
    import subprocess

    vocabulary, counts, shuffled = (Path(output).with_suffix(suffix) for suffix in (".vocab", ".counts", ".shuffled"))

    def run(program, source, target, *options):
        with open(source, "rb") as stdin, open(target, "wb") as stdout:
            command = [Path(programs) / program, "-verbose", "0", *map(str, options)]
            subprocess.run(command, stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, check=True)

    run("vocab_count", corpus, vocabulary, "-min-count", 5)
    run("cooccur", corpus, counts, "-vocab-file", vocabulary, "-window-size", window, "-memory", 4)
    run("shuffle", counts, shuffled, "-memory", 4)
    files = "-input-file", shuffled, "-vocab-file", vocabulary, "-save-file", Path(output).with_suffix("")
    run("glove", os.devnull, os.devnull, *files, *(part for name in settings for part in (f"-{name}", settings[name])))


def _documents(corpus):
    return [text for text in Path(corpus).read_text().split("\n\n") if text.strip()]


def _gensim_weights(corpus):
    from gensim.corpora import Dictionary
    from gensim.models import LogEntropyModel

    documents = _documents(corpus)
    dictionary = Dictionary()
    dictionary.add_documents(map(str.split, documents), prune_at=None)
    dictionary.filter_tokens([word for word, count in dictionary.cfs.items() if count < 5])
    bags = [dictionary.doc2bow(document.split()) for document in documents]
    return dictionary, LogEntropyModel(bags)[bags]


def _sklearn_weights(corpus):
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

    vectorizer = CountVectorizer(analyzer=str.split, dtype="float32")
    counts = vectorizer.fit_transform(_documents(corpus))
    kept = counts.sum(axis=0).A1 >= 5
    return vectorizer.get_feature_names_out()[kept], TfidfTransformer().fit_transform(counts[:, kept])


def gensim_lsa(corpus, output):
    import numpy as np
    from gensim.models import LsiModel

    dictionary, weighted = _gensim_weights(corpus)
    svd = LsiModel(weighted, 100, dictionary).projection
    np.savez(output, words=[dictionary[i] for i in range(len(dictionary))], matrix=svd.u[:, :100])
    return svd.s[:100].tolist()


def sklearn_lsa(corpus, output):
    import numpy as np
    from sklearn.decomposition import TruncatedSVD

    words, weighted = _sklearn_weights(corpus)
    svd = TruncatedSVD(100, random_state=1).fit(weighted)
    np.savez(output, words=words.tolist(), matrix=svd.components_.T)
    return svd.singular_values_.tolist()


def exact_singular_values(corpus, weighting):
    """By ARPACK, of the matrix that the peer builds."""
    from gensim.matutils import corpus2csc
    from scipy.sparse.linalg import svds

    matrix = _sklearn_weights(corpus)[1] if weighting == "tf-idf" else corpus2csc(_gensim_weights(corpus)[1])
    return sorted(svds(matrix.astype(float), 100, return_singular_vectors=False), reverse=True)


def keyed_vectors(model):
    """A peer's result from this run, or a firth model."""
    import numpy as np
    from gensim.models import KeyedVectors

    if model.endswith(".kv"):
        return KeyedVectors.load(model)
    if model.endswith(".txt"):
        return KeyedVectors.load_word2vec_format(model, no_header=True)
    if model.endswith(".npz"):
        words = np.load(model)["words"].tolist()
        matrix = np.load(model)["matrix"]
    elif model.endswith(".bin"):
        import fasttext

        facebook = fasttext.load_model(model)
        words = facebook.words
        matrix = np.array([facebook[word] for word in words])
    else:
        import firth

        vectors = firth.load(model)
        words = vectors.words
        matrix = vectors.matrix
    converted = KeyedVectors(matrix.shape[1])
    converted.add_vectors(words, matrix)
    return converted


def rare_words(model, words):
    """Every pair, unknown words included, by the vectors that the fasttext package gives."""
    import fasttext
    import numpy as np
    from scipy.stats import spearmanr

    facebook = fasttext.load_model(model)
    *sides, ratings = zip(*map(str.split, (Path(words) / "EN-RW-STANFORD.txt").read_text().splitlines()), strict=True)
    first, second = (np.array([facebook[word.lower()] for word in side]) for side in sides)
    cosines = (first * second).sum(axis=1) / (np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1) + 1e-30)
    return spearmanr(list(map(float, ratings)), cosines).statistic


def quality(model, words):
    vectors = keyed_vectors(model)
    words = Path(words)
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
