"""The half of a collection that needs no model: the documents, their words, and BM25 over those."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from firth.base.arrays import Flags, Float32s
from firth.data.corpus.checks import refuse_unsegmented_scripts
from firth.data.corpus.indexed import count_ids
from firth.data.text.tokenizer import Tokenizer
from firth.formats.stored import Arrays, Stored
from firth.runtime.progress import progress_bar
from firth.search import ranking
from firth.search.bm25 import STEMMER, Bm25Index
from firth.search.documents import DocumentTable
from firth.search.words import PassageWords

SAMPLED_PASSAGES = 200


@dataclass(frozen=True, kw_only=True)
class CollectionRules:
    """How documents are read and cut, now and whenever more are added."""

    tokenizer: Tokenizer  # of BM25 and of the shingles. The model has its own
    passage_words: int
    habits: dict[str, str]  # as `DocumentReader` has them
    next_number: int


@dataclass(frozen=True)
class Wording:
    rules: CollectionRules
    documents: DocumentTable
    words: PassageWords
    bm25: Bm25Index

    @staticmethod
    def restore(stored: Stored) -> "Wording":
        saved = stored.settings["rules"]
        rules = CollectionRules(**saved | {"tokenizer": Tokenizer.from_settings(saved["tokenizer"])})
        words = PassageWords.restore(stored.arrays)
        has_our_stems = stored.settings["stemmer"] == STEMMER
        bm25 = Bm25Index.restore(stored.arrays, len(words.ids)) if has_our_stems else Bm25Index.of(words)
        return Wording(rules, DocumentTable.restore(stored.arrays), words, bm25)

    def settings(self) -> dict[str, Any]:
        return {"rules": vars(self.rules) | {"tokenizer": self.rules.tokenizer.settings()}, "stemmer": STEMMER}

    def arrays(self) -> Arrays:
        return self.documents.stored() | self.words.stored() | self.bm25.stored()

    def changed(self, keeps: Flags, added: DocumentTable | None, progress: bool) -> "Wording":
        """With the documents that `keeps` marks, and then the added ones."""
        documents = self.documents
        words = self.words
        if not keeps.all():
            words = words.kept(documents.for_each_passage(keeps))
            documents = documents.kept(keeps)
        if added:
            words = words.joined(split_passages(added, self.rules.tokenizer, progress))
            documents = documents.joined(added)
            refuse_unsegmented(documents, words, self.rules.tokenizer)
        # BM25 is made afresh, since each weight depends on the number of passages and on their mean length.
        return Wording(self.rules, documents, words, Bm25Index.of(words))

    def scores(self, query: str) -> Float32s:
        return self.bm25.scores(self.rules.tokenizer.split(query))

    def ranked(self, query: str, k: int) -> list[ranking.RankedDocument]:
        return ranking.by_words(self.documents, self.scores(query), k)


def split_passages(documents: DocumentTable, tokenizer: Tokenizer, progress: bool) -> PassageWords:
    with progress_bar("Splitting", len(documents.passages), progress) as report:
        return PassageWords.of(documents.passage_texts(), tokenizer, report)


def refuse_unsegmented(documents: DocumentTable, words: PassageWords, tokenizer: Tokenizer) -> None:
    """BM25 would match whole clauses of Japanese or Thai, whatever the model makes of them."""
    if tokenizer.name == "words":
        spellings = list(words.spellings.texts())
        counts = count_ids(words.ids.values, len(spellings))
        sample = "\n".join(islice(documents.passage_texts(), SAMPLED_PASSAGES))
        refuse_unsegmented_scripts(spellings, counts, sample=sample, tokenizer=tokenizer, source="the documents")
