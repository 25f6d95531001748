"""The documents as they were written: their ids, their titles, and their texts cut into passages."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Int64s, bounds_of
from firth.formats.stored import Arrays
from firth.search.passages import passage_ends
from firth.search.ragged import Ragged

LONGEST_REPEATED_TITLE = 200  # characters


class Document(NamedTuple):
    id: str
    title: str
    text: str


@dataclass(frozen=True)
class DocumentTable:
    """Documents are numbered from 0, and so are the passages of all of them. Each document has at least one."""

    ids: Ragged
    titles: Ragged
    passages: Ragged  # without the titles
    first_passages: Int64s  # of each document, and then the number of passages

    @staticmethod
    def of(documents: Iterable[Document], passage_words: int) -> "DocumentTable":
        ids = []
        titles = []
        data = bytearray()
        starts = array("q", [0])
        first_passages = array("q", [0])
        for document in documents:
            ids.append(document.id)
            titles.append(document.title)
            text = document.text.strip().encode(errors="replace")  # JSON may hold half of a surrogate pair
            starts.extend([len(data) + end for end in passage_ends(text, passage_words)])
            first_passages.append(len(starts) - 1)
            data += text
        passages = Ragged(np.frombuffer(data, np.uint8), np.array(starts))
        return DocumentTable(Ragged.of_texts(ids), Ragged.of_texts(titles), passages, np.array(first_passages))

    @staticmethod
    def restore(arrays: Arrays) -> "DocumentTable":
        ids, titles, passages = (Ragged.restore(arrays, name) for name in ("ids", "titles", "passages"))
        return DocumentTable(ids, titles, passages, arrays["first_passages"])

    def stored(self) -> Arrays:
        texts = self.ids.stored("ids") | self.titles.stored("titles") | self.passages.stored("passages")
        return texts | {"first_passages": self.first_passages}

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the documents, by their ids."""
        return dict(zip(self.ids.texts(), count()))

    def owners(self, passages: Int64s) -> Int64s:
        """The document of each passage."""
        return self.first_passages.searchsorted(passages, side="right") - 1

    def whole_text(self, document: int) -> str:
        first, stop = self.first_passages[document : document + 2]
        return _under_title(self.titles.text(document), self.passages.text(first, stop))

    def passage_text(self, document: int, passage: int) -> str:
        place = passage - self.first_passages[document]
        return _titled_passage(self.titles.text(document), self.passages.text(passage), place)

    def passage_texts(self) -> Iterator[str]:
        passages = self.passages.texts()
        for title, passage_count in zip(self.titles.texts(), np.diff(self.first_passages).tolist(), strict=True):
            for place, passage in enumerate(islice(passages, passage_count)):
                yield _titled_passage(title, passage, place)

    def blank_passages(self) -> Flags:
        return (self.passages.lengths == 0) & self.for_each_passage(self.titles.lengths == 0)

    def for_each_passage(self, of_documents: Flags) -> Flags:
        return of_documents.repeat(np.diff(self.first_passages))

    def kept(self, keeps: Flags) -> "DocumentTable":
        return DocumentTable(
            ids=self.ids.kept(keeps),
            titles=self.titles.kept(keeps),
            passages=self.passages.kept(self.for_each_passage(keeps)),
            first_passages=bounds_of(np.diff(self.first_passages)[keeps]),
        )

    def joined(self, more: "DocumentTable") -> "DocumentTable":
        return DocumentTable(
            ids=self.ids.joined(more.ids),
            titles=self.titles.joined(more.titles),
            passages=self.passages.joined(more.passages),
            first_passages=np.concatenate([self.first_passages, len(self.passages) + more.first_passages[1:]]),
        )


def _titled_passage(title: str, passage: str, place: int) -> str:
    """Every passage is read under its document's title, which says what it is about."""
    shown_title = title if place == 0 else title[:LONGEST_REPEATED_TITLE]
    return _under_title(shown_title, passage.strip())


def _under_title(title: str, text: str) -> str:
    return f"{title}\n{text}" if title and text else title or text
