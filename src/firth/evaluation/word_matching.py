"""The way in which a benchmark's words are matched to a model's."""

from firth.data.text.tokenizer import Tokenizer


class Matcher:
    """Matches words without case, preferring the more frequent form."""

    def __init__(self, words: list[str], tokenizer: Tokenizer) -> None:
        self.words, self._tokenizer = words, tokenizer
        self.keys = [word.upper() for word in words]
        self._rows = dict(zip(reversed(self.keys), range(len(words) - 1, -1, -1), strict=True))

    def row(self, word: str) -> int | None:
        row = self._rows.get(word.upper())
        return self._rows.get(self._tokenizer.spelling(word).upper()) if row is None else row
