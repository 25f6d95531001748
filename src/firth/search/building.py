"""The two halves of a new collection: its documents with their words, and its model."""

from collections.abc import Callable
from typing import Any

from firth.base.errors import InvalidValueError, option
from firth.data.corpus.corpus import Corpus, read_texts
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.text.tokenizer import Tokenizer
from firth.methods.applicability import LOADING, Purpose, refuse_unused
from firth.methods.base import Method
from firth.methods.static import Contrastive, StaticMethod
from firth.models.encoder import Encoder
from firth.models.loading import is_loaded, load_encoder
from firth.models.planning import plan_training
from firth.runtime.run import Run
from firth.search.bm25 import Bm25Index
from firth.search.documents import DocumentTable
from firth.search.reading import DocumentReader
from firth.search.wording import CollectionRules, Wording, refuse_unsegmented, split_passages

ModelMaker = Callable[[Wording], Encoder]

_SEED = {"seed": Purpose("a model that is trained on the documents", default=Run.seed)}


def model_maker(model: Any, run: Run) -> ModelMaker:
    """A model is loaded, or a method is checked, before any document is read."""
    hardware = run.hardware._asdict()
    if model is None or isinstance(model, StaticMethod):
        refuse_unused(hardware, (), "static vectors", LOADING)
        training = plan_training(model or Contrastive(), run, start=None, freeze=False, dev=None)
        return lambda wording: training.train(corpus_of(wording, run.progress), None)
    if isinstance(model, Method):
        raise InvalidValueError(f"A collection trains only static vectors. Train {model.name} with firth.train first.")
    refuse_unused({"seed": run.seed}, (), "a model that is trained already", _SEED)
    if is_loaded(model):
        refuse_unused(hardware, (), "a model that is loaded already", LOADING)
    encoder = load_encoder(model, *run.hardware)
    if not encoder.is_contextual:
        refuse_unused(hardware, (), "static vectors", LOADING)
    return lambda wording: encoder


def corpus_of(wording: Wording, progress: bool) -> Corpus:
    """Every word is kept, since the rare ones tell documents apart."""
    tokenizer = wording.rules.tokenizer
    options = ReadingOptions(
        tokenizer=tokenizer.name, dictionary=tokenizer.terms or None, min_count=1, progress=progress
    )
    return read_texts(wording.documents.passage_texts(), options, "the documents")


def read_wording(
    source: Any, reader: DocumentReader, *, tokenizer: Tokenizer, passage_words: int, progress: bool
) -> Wording:
    documents = DocumentTable.of(reader.read(source), passage_words)
    rules = CollectionRules(
        tokenizer=tokenizer, passage_words=passage_words, habits=reader.habits, next_number=reader.next_number
    )
    words = split_passages(documents, tokenizer, progress)
    if not len(words.spellings):
        cure = f"Check the files, and {option('column')} if they are tables."
        raise InvalidValueError(f"There is no word in the {len(documents):,} document(s). {cure}")
    refuse_unsegmented(documents, words, tokenizer)
    return Wording(rules, documents, words, Bm25Index.of(words))
