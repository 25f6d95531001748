"""The way in which a benchmark's words are matched to a model's."""

from firth.data.text.tokenizer import Tokenizer


class CaselessMatcher:
    """Matches words without case. `words` stand by falling frequency, and the more frequent form wins."""

    def __init__(self, words: list[str], tokenizer: Tokenizer) -> None:
        self.words = words
        self.keys = [word.upper() for word in words]
        self._tokenizer = tokenizer
        last_row_first = reversed(range(len(words)))  # so that an earlier row replaces a later one
        self._rows = dict(zip(reversed(self.keys), last_row_first, strict=True))

    def row(self, word: str) -> int | None:
        row = self._rows.get(word.upper())
        if row is None:
            return self._rows.get(self._tokenizer.spelling(word).upper())
        return row
