"""The contrastive loss on a user's pairs: a question must find its answer among the others of its batch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, option
from firth.data.corpus.indexed import LONGEST_TOKEN, count_ids, numbering, places_in
from firth.data.text.vocabulary import Vocabulary
from firth.methods.static import Contrastive
from firth.models.prompts import document_prompt, query_prompt
from firth.models.tasks.pair_table import PairTable
from firth.models.vectors.storage import require_dense
from firth.models.vectors.vectors import Vectors
from firth.runtime.run import Run
from firth.static.contrastive.fitting import Lesson, fit, require_room_for_batch
from firth.static.contrastive.loss import BagBatch
from firth.static.contrastive.piece_rows import ContinuedPieceRows
from firth.static.contrastive.rows import TrainableRows
from firth.static.contrastive.token_lists import TokenLists
from firth.static.contrastive.training import recorded
from firth.static.contrastive.word_rows import MOST_WORDS, ContinuedWordRows, WordRows, uses_stems

BATCH_SIZE = 256
LEARNING_RATE = 0.15
TEMPERATURE = 0.08
MOST_EPOCHS = 30
EPOCHS_UNWATCHED = 5  # if no pairs are held out
LEAST_STEPS_BETWEEN_SCORES = 5


def train_on_pairs(
    start: Vectors,
    pairs: PairTable,
    run: Run,
    *,
    score: Callable[[Vectors], float] | None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    temperature: float | None = None,
) -> Vectors:
    """The vectors of the epoch that has the highest `score`; without that, of the last. The start stays as it is."""
    require_dense(start.parts.storage, "to go on from")
    start.parts.verify()
    size = batch_size or BATCH_SIZE
    require_room_for_batch(min(size, len(pairs)), f"Lower {option('batch_size')}.")
    trained, questions, answers = _tokenized(start, pairs.texts, run.seed)

    def batches(epoch: int) -> Iterator[BagBatch]:
        for batch in pairs.batches(size, np.random.default_rng([run.seed, 1, epoch])):
            texts = questions.take(batch.questions).followed_by(answers.take(batch.candidates))
            yield BagBatch(trained.row_map.bags(texts), batch.targets, batch.ignored)

    def vectors_of(rows: Float32s) -> Vectors:
        return Vectors.from_parts(trained.model(rows))

    steps_in_epoch = math.ceil(len(pairs) / size)
    lesson = Lesson(
        batches=batches,
        steps_in_epoch=steps_in_epoch,
        epochs=epochs or (MOST_EPOCHS if score else EPOCHS_UNWATCHED),
        score=(lambda table: score(vectors_of(table.rows))) if score else None,
        steps_between_scores=max(steps_in_epoch, LEAST_STEPS_BETWEEN_SCORES),
        learning_rate=learning_rate or LEARNING_RATE,
        temperature=temperature or TEMPERATURE,
    )
    rows, record = fit(trained, lesson, run)
    method = Contrastive(
        dim=trained.dim,
        epochs=lesson.epochs,
        batch_size=size,
        learning_rate=lesson.learning_rate,
        temperature=lesson.temperature,
    )
    record = {"pairs": len(pairs), "settings": asdict(method), **record}
    return Vectors.from_parts(recorded(trained.model(rows), method, run, record, start.parts))


def _tokenized(start: Vectors, texts: list[str], seed: int) -> tuple[TrainableRows, TokenLists, TokenLists]:
    """What is trained; and all texts as questions and as answers, which differ by a model's prompts."""
    if start.parts.piece_means:
        pieces = ContinuedPieceRows(start.parts)
        questions = TokenLists.of(pieces.split(texts, query_prompt(start.prompts)))
        answers = TokenLists.of(pieces.split(texts, document_prompt(start.prompts)))
        return pieces, questions, answers
    vocabulary, tokens = _words_of(start, texts)
    stems = uses_stems(None, start.tokenizer, start.parts)
    words = WordRows(vocabulary, tokens, start.tokenizer, dim=start.dim, stems=stems, seed=seed)
    return ContinuedWordRows(words, start.parts), tokens, tokens


def _words_of(start: Vectors, texts: list[str]) -> tuple[Vocabulary, TokenLists]:
    """The texts as `embed` splits them. Their words come by falling count, and those that the start lacks are new."""
    stop_set = start.tokenizer.stop_set
    id_of_word = numbering()

    def ids_in(text: str) -> list[int]:
        tokens = start.matcher.tokens(text)
        return [id_of_word[token] for token in tokens if token not in stop_set and len(token) <= LONGEST_TOKEN]

    tokens = TokenLists.of(map(ids_in, texts))
    if not id_of_word:
        raise InvalidValueError(f"The pairs have no words for these vectors to learn. Check {option('column')}.")
    counts = count_ids(tokens.ids, len(id_of_word))
    order = np.argsort(-counts, kind="stable")
    kept = order[:MOST_WORDS]
    words = list(id_of_word)
    vocabulary = Vocabulary([words[id] for id in kept.tolist()], counts[kept])
    return vocabulary, TokenLists(places_in(order)[tokens.ids], tokens.starts)
