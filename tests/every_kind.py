"""A small model of every kind and precision, what each one puts out, and a way to ask for that in another process."""

import json
import multiprocessing
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from helpers import random_vectors

import firth

SAVED = Path(__file__).parent / "fixtures/v1"
DEADLINE = 120  # seconds
TEXTS = ["the cat never runs", "New York dogs [SEP] often run <|endoftext|>", "北京 river bank foxy"] * 3


def _indexed():
    return random_vectors(2000, 8).indexed(recall=0.5)


def _with_dictionary():
    corpus = firth.Corpus.from_texts(TEXTS, dictionary=["new york", "river bank"], min_count=1)
    return firth.train(corpus, firth.OneHot())


def _with_phrases():
    corpus = firth.Corpus.from_texts(TEXTS * 10, phrases=True, min_count=1)
    return firth.train(corpus, firth.OneHot())


def _of_token_lists():
    corpus = firth.Corpus.from_texts([text.split() for text in TEXTS], min_count=1)
    return firth.train(corpus, firth.OneHot())


def _contrastive():
    return firth.train(["cats run to New York", "京城 rivers"], firth.Contrastive(dim=8))


def _with_long_words():
    return firth.Vectors(["New_York", "river bank", "北京", "cat"], np.eye(4))


def _saved(name, precision=None):
    model = firth.load(SAVED / name, precision=precision)
    if isinstance(model, firth.TaskModel):
        model.inputs = json.loads((SAVED / f"{name}.json").read_text("utf-8"))["inputs"]
    return model


KINDS = {folder.name: partial(_saved, folder.name) for folder in sorted(SAVED.glob("*/"))}
KINDS |= {
    "indexed": _indexed,
    "contrastive": _contrastive,
    "dictionary": _with_dictionary,
    "phrases": _with_phrases,
    "token lists": _of_token_lists,
    "long words": _with_long_words,
}
for name in ("nnlm", "rnnlm", "elmo", "bert", "gpt2", "task-classify", "task-tag"):
    for precision in ("float32", "bfloat16", "int16"):
        KINDS[f"{name} in {precision}"] = partial(_saved, name, precision)
for name in ("bert", "gpt2"):
    KINDS[f"{name} in int8"] = partial(_saved, name, "int8")


def outputs(model):
    """Comparable by `==`. Asking for them fills every cache."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", firth.FirthWarning)  # the models know few words
        if isinstance(model, firth.TaskModel):
            return [model.info(), model.predict(model.inputs), *map(outputs, model.encoders)]
        found = [model.info(), model.embed(TEXTS).tolist(), model.encode(TEXTS)[1].matrix.tolist()]
        if isinstance(model, firth.Vectors):
            return [*found, model.embed(TEXTS, pooling="sif").tolist(), model.most_similar_batch(model.words[:50])]
        method = model.info()["method"]
        if method in ("nnlm", "rnnlm", "gpt"):
            found += [model.generate("the cat", max_tokens=3, seed=1), model.perplexity(TEXTS)]
        if method in ("nnlm", "rnnlm", "elmo"):
            found += [model.embed(TEXTS, pooling="sif").tolist(), model.vectors.most_similar("cat")]
        return found


def outputs_of_all(models):
    return {name: outputs(model) for name, model in models.items()}


def large_vectors():
    """Larger than the megabyte above which joblib maps an array."""
    return firth.Vectors(range(3000), np.random.default_rng(0).normal(size=(3000, 100)))


def in_process(start_method, function, *arguments):
    """The result, or the error, after the process has ended. With `fork`, the arguments are not pickled."""
    context = multiprocessing.get_context(start_method)
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_result, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        assert receiver.poll(DEADLINE), "the process hangs"
        message = receiver.recv_bytes()
        process.join(DEADLINE)
        assert process.exitcode == 0
    finally:
        process.kill()
        process.join()
    return multiprocessing.reduction.ForkingPickler.loads(message)


def _send_result(sender, function, arguments):
    try:
        sender.send(function(*arguments))
    except firth.FirthError as error:
        sender.send(error)
