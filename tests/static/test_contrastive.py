"""`Contrastive` on static vectors: its mathematics, what it learns, and what the result does."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
import torch
from helpers import refused, warned
from scipy.sparse import csr_array
from static_folders import write_model2vec

import firth
from firth.data.corpus.kernel_choice import KERNEL_CHOICE
from firth.kernels.rows import aligned_zeros
from firth.models.vectors.storage import unit
from firth.runtime.checkpoints import NOT_DUE, Checkpoints
from firth.static.contrastive import spans, training
from firth.static.contrastive.loss import BagBatch, loss_and_gradients
from firth.static.contrastive.table import LearningTable
from firth.static.contrastive.token_lists import TokenLists

TOPICS = 40
WORDS_IN_TOPIC = 30
SMALL = firth.Contrastive(dim=40, batch_size=64)
TICKETS = ["The printer is jamming again", "I was charged twice for my order", "Searching finds no invoices"]


def topic_documents(size=400, length=12):
    """Two documents of one topic share few words, and two of different topics none."""
    random = np.random.default_rng(0)
    words = (random.choice(WORDS_IN_TOPIC, length, replace=False) for _ in range(size))
    return [" ".join(f"t{number % TOPICS}w{word}" for word in drawn) for number, drawn in enumerate(words)]


def share_of_topics_found(vectors):
    """How often half of a topic's words find the other half."""
    halves = np.array_split(range(WORDS_IN_TOPIC), 2)
    texts = ([" ".join(f"t{topic}w{word}" for word in half) for topic in range(TOPICS)] for half in halves)
    return np.mean(best_documents(vectors, *texts) == np.arange(TOPICS))


def best_documents(vectors, queries, documents):
    return (vectors.embed(queries) @ unit(vectors.embed(documents)).T).argmax(axis=1)


def last_run(vectors):
    return vectors.info()["history"][-1]


@pytest.fixture(scope="module")
def vectors():
    return firth.train(topic_documents(), SMALL)


@pytest.mark.parametrize("threads", [1, 3])
def test_two_steps_are_those_of_autograd_and_adagrad(threads, monkeypatch):
    monkeypatch.setattr("firth.static.contrastive.loss.ROWS_AT_ONCE", 16)
    random = np.random.default_rng(0)
    dim = 21
    bags = csr_array(random.random((100, 300), np.float32) * (random.random((100, 300)) < 0.3))
    bags.indices[bags.indices == 7] = 8  # no text has one row, and some have another twice
    targets = random.integers(60, size=40)
    ignored = random.random((40, 60)) < 0.2
    ignored[np.arange(40), targets] = False
    rows = aligned_zeros(300, dim)
    rows[:, :dim] = random.normal(size=(300, dim))

    expected = torch.tensor(rows[:, :dim], dtype=torch.float64, requires_grad=True)
    squares = torch.zeros(300, 1, dtype=torch.float64)
    with ThreadPoolExecutor(threads) as pool:
        table = LearningTable(rows, pool, threads)
        for _ in range(2):
            texts = torch.nn.functional.normalize(torch.tensor(bags.toarray(), dtype=torch.float64) @ expected)
            scores = (texts[:40] @ texts[40:].T / 0.1).masked_fill(torch.tensor(ignored), -torch.inf)
            expected_loss = torch.nn.functional.cross_entropy(scores, torch.tensor(targets))
            (gradient,) = torch.autograd.grad(expected_loss, expected)
            squares += gradient.square().sum(dim=1, keepdim=True)
            expected.data -= 0.3 * gradient / squares.sqrt().clamp(min=1e-30)

            loss, gradients = loss_and_gradients(table.sums(bags), BagBatch(bags, targets, ignored), 0.1, pool)
            table.descend(bags, gradients, 0.3)
            assert loss == pytest.approx(expected_loss.item(), rel=1e-4)
            np.testing.assert_allclose(table.squares, squares[:, 0], rtol=1e-3)
            np.testing.assert_allclose(rows[:, :dim], expected.detach(), atol=1e-4)
    assert not rows[:, dim:].any()


def test_a_span_and_its_rest_make_up_the_passage():
    passages = TokenLists.of(range(1000 * number, 1000 * number + number + 2) for number in range(60))
    cut = spans.cut_spans(passages, np.random.default_rng(0), left_in=0)
    for number in np.arange(60)[:, None]:
        passage, span, rest = (texts.take(number).ids for texts in (passages, *cut))
        assert sorted([*span, *rest]) == passage.tolist()
        assert 1 <= len(span) <= min(len(rest), spans.LONGEST_SPAN)
        assert (np.diff(span) == 1).all()


def test_held_out_spans_are_never_trained_on():
    source = spans.SpanSource(TokenLists.of(np.arange(6000).reshape(200, 30)), seed=1)
    seen = {id for batch in source.batches(0, 64) for texts in batch for id in texts.ids.tolist()}
    held = set(source.held_out.spans.ids.tolist())
    assert seen == set(range(6000)) - held
    assert 200 < len(held) < 900


def test_a_long_document_becomes_equal_passages():
    passages = spans.as_passages(TokenLists.of([range(3), [], range(1200), range(512)]))
    assert passages.lengths().tolist() == [3, 400, 400, 400, 512]


def test_texts_without_a_common_word_find_each_other(vectors):
    assert share_of_topics_found(vectors) == 1
    untrained = firth.train(topic_documents(), firth.Contrastive(dim=40, learning_rate=1e-9, epochs=1))
    assert share_of_topics_found(untrained) < 0.3


def test_it_stops_by_itself_and_keeps_the_best_table():
    method = firth.Contrastive(dim=40, batch_size=64, epochs=1000)
    stopped = firth.train(topic_documents(), method)
    run = last_run(stopped)
    assert run["stopped"] == "early"
    assert 0 < run["best_step"] <= run["steps"] < 1000
    assert run["held_out"]["mrr"] == max(run["dev_scores"]) > run["held_out_before"]["mrr"]

    # The score of the table that it gives, by the way that users take.
    text = firth.Corpus.from_texts(topic_documents(), min_count=1).indexed
    held_out = spans.SpanSource(TokenLists(text.ids, text.document_starts), run["seed"]).held_out
    words = np.array(text.words)
    queries, rests = (stopped.embed(np.split(words[part.ids], part.starts[1:-1])) for part in held_out)
    cosines = queries @ unit(rests).T
    ranks = (cosines >= cosines.diagonal()[:, None]).sum(axis=1)
    assert np.mean(1 / ranks) == pytest.approx(run["held_out"]["mrr"], abs=1e-6)


def test_a_file_of_words_and_vectors_embeds_alike(vectors, tmp_path):
    vectors.export(tmp_path / "out.bin")
    texts = ["t0w0 t0w0 t1w1", *topic_documents(3)]
    np.testing.assert_allclose(firth.load(tmp_path / "out.bin").embed(texts), vectors.embed(texts), atol=1e-6)


def test_a_word_that_stands_everywhere_weighs_little():
    vectors = firth.train([f"the w{number}" for number in range(20)], SMALL)
    assert np.linalg.norm(vectors["the"]) < 0.05 * np.linalg.norm(vectors["w3"])


@pytest.mark.parametrize("in_bulk", [False, True])
def test_an_unseen_form_finds_its_stem_in_every_copy(in_bulk, tmp_path, monkeypatch):
    vectors = firth.train(TICKETS, firth.Contrastive())
    monkeypatch.setattr(type(KERNEL_CHOICE), "is_worth_it", lambda self, texts: in_bulk)
    vectors.save(tmp_path / "saved")
    copies = [firth.load(tmp_path / "saved"), pickle.loads(pickle.dumps(vectors)), vectors.shrink(precision="int8")]
    for model in [vectors, *copies, vectors.shrink(dim=16)]:
        assert "jams" not in model
        assert best_documents(model, ["Jams", "charges zebra", "search invoice"], TICKETS).tolist() == [0, 1, 2]
        cosines = unit(model.embed(TICKETS)) @ unit(model.embed(TICKETS)).T
        np.testing.assert_allclose(cosines, unit(vectors.embed(TICKETS)) @ unit(vectors.embed(TICKETS)).T, atol=0.02)
    with warned("no known word"):
        assert not vectors.embed(["zebra", "zebras"]).any()


def test_words_share_a_vector_by_stem_unless_they_are_prepared_tokens():
    texts = ["jams here", "jamming there"]
    assert firth.train(texts, SMALL).similarity("jams", "jamming") == pytest.approx(1)
    for corpus, method in [(texts, firth.Contrastive(stems=False)), (map(str.split, texts), firth.Contrastive())]:
        apart = firth.train(corpus, method)
        assert apart.similarity("jams", "jamming") < 0.3
        with refused("not in the vocabulary"):
            apart["jammed"]


def test_chinese_texts_are_found():
    documents = ["打印机又卡纸了，无法打印", "我的订单被重复扣款两次", "搜索不到上个月的发票"]
    vectors = firth.train(documents, firth.Contrastive())
    assert best_documents(vectors, ["卡纸怎么办", "订单扣款", "发票在哪里"], documents).tolist() == [0, 1, 2]
    unseen = ["纸张", "款项", "票据"]
    assert not any(word in vectors for word in unseen)
    assert best_documents(vectors, unseen, documents).tolist() == [0, 1, 2]
    with refused("not in the vocabulary"):
        vectors["熊猫"]


def test_words_that_are_spelled_alike_begin_alike_but_numbers_do_not():
    vectors = firth.train(["hypertension antihypertension 打印 打印机 12345678 12345679"], firth.Contrastive())
    assert 0.15 < vectors.similarity("hypertension", "antihypertension") < 0.5
    assert 0.25 < vectors.similarity("打印", "打印机") < 0.6
    assert abs(vectors.similarity("12345678", "12345679")) < 0.15


@pytest.mark.parametrize("documents", [["one"], ["one two"], ["same words"] * 9, ["a", "b", "c"], ["x " * 2000]])
def test_the_smallest_corpora_give_vectors(documents):
    embedded = firth.train(documents, SMALL).embed(documents)
    assert np.isfinite(embedded).all()
    assert embedded.any(axis=1).all()


def test_rare_words_stay_unless_a_limit_is_given(monkeypatch):
    documents = ["common common common common common rare", "common stop"]

    def words(**options):
        return firth.train(firth.Corpus.from_texts(documents, **options), SMALL).words

    assert words() == ["common", "rare", "stop"]
    assert words(min_count=2) == ["common"]
    assert words(stop_words=["stop"]) == ["common", "rare"]
    monkeypatch.setattr(training, "MOST_WORDS", 1)
    assert words() == ["common"]
    assert words(max_words=2) == ["common", "rare"]


def test_the_seed_decides_and_the_threads_do_not():
    documents = topic_documents(length=25)
    method = firth.Contrastive(dim=16, epochs=3)
    first, second = (firth.train(documents, method, threads=threads).matrix for threads in (1, 3))
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, firth.train(documents, method, seed=7).matrix)


def test_minutes_end_a_run():
    run = last_run(firth.train(topic_documents(), SMALL, minutes=1e-9))
    assert (run["stopped"], run["steps"]) == ("minutes", 1)


def test_a_stopped_run_resumes_exactly(vectors, tmp_path, monkeypatch):
    asked = count(1)
    monkeypatch.setattr(Checkpoints, "cause", property(lambda _: NOT_DUE if next(asked) % 17 else signal.SIGTERM))
    options = {"checkpoint": tmp_path / "state", "resume": True}
    for _ in range(2):
        with pytest.raises(SystemExit):
            firth.train(topic_documents(), SMALL, **options)
    with refused("another run: the corpus"):
        firth.train(topic_documents(399), SMALL, **options)
    monkeypatch.undo()
    resumed = firth.train(topic_documents(), SMALL, **options)
    np.testing.assert_array_equal(resumed.matrix, vectors.matrix)
    assert last_run(resumed)["dev_scores"] == last_run(vectors)["dev_scores"]


def test_its_own_vectors_go_on_from_where_they_are(vectors):
    more = firth.train(["t0w0 t1w1 novel", "t2w2 t3w3"], firth.Contrastive(learning_rate=1e-9), start=vectors)
    assert more.words == [*vectors.words, "novel"]
    np.testing.assert_allclose(more.matrix[:-1], vectors.matrix, atol=1e-6)
    assert more["novel"].any()
    assert more.counts.sum() == vectors.counts.sum() + 5
    assert len(more.info()["history"]) == 2


def test_other_vectors_learn_and_keep_their_words():
    words = ["jams", "jammed", "untouched", *(f"t0w{word}" for word in range(WORDS_IN_TOPIC))]
    start = firth.Vectors(words, np.random.default_rng(0).normal(size=(len(words), 40)))
    before = start.matrix.copy()
    trained = firth.train([*topic_documents(), "it jams"], SMALL, start=start)
    assert trained.words[: len(words)] == words
    assert share_of_topics_found(trained) == 1
    assert trained.similarity("jams", "jammed") == pytest.approx(1)
    assert trained.similarity("untouched", start["untouched"]) > 0.8
    np.testing.assert_array_equal(start.matrix, before)


def test_a_model_of_pieces_goes_on_reading_pieces(tmp_path):
    start = firth.load(write_model2vec(tmp_path / "start"))
    documents = ["the cat runs " * 2, "the dog sleeps " * 2, "a fox often eats"]
    unmoved = firth.train(documents, firth.Contrastive(learning_rate=1e-9), start=start)
    np.testing.assert_allclose(unmoved.embed(["catdog runs"]), start.embed(["catdog runs"]), atol=1e-4)
    np.testing.assert_allclose(unmoved.matrix, start.matrix, atol=1e-4)
    assert not np.allclose(firth.train(documents, firth.Contrastive(), start=start)["cat"], start["cat"], atol=0.1)
    with refused("stems .* is for words"):
        firth.train(documents, firth.Contrastive(stems=True), start=start)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (firth.Contrastive(), {"device": "cpu"}, "device .* is for .* Leave it out for static vectors"),
        (firth.Contrastive(), {"dev": TICKETS}, "dev .* is for"),
        (firth.Contrastive(), {"freeze": True}, "freeze .* is for"),
        (firth.Contrastive(dim=10**12), {}, "would need"),
        (firth.Contrastive(dim=3), {"start": firth.Vectors(["a"], [[1.0, 2.0]])}, "The start has dim 2"),
    ],
)
def test_what_cannot_work_is_refused(method, options, message):
    with refused(message):
        firth.train(TICKETS, method, **options)


def test_the_command_takes_the_lines_of_a_file_without_blank_lines(cli, write, tmp_path):
    corpus = write("\n".join([*topic_documents(), "once"]))
    printed = cli("train", "contrastive", corpus, "-o", tmp_path / "out", "--dim", 40, "--batch-size", 64)
    assert "held out" in printed
    vectors = firth.load(tmp_path / "out")
    assert last_run(vectors)["passages"] == 401
    assert "once" in vectors
