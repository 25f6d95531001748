"""Reading a corpus with a mark wherever the tokenizer drops something, so that no term spans it."""

from dataclasses import dataclass, fields
from typing import Any

import regex

from firth.data.corpus.reading_options import ReadingOptions
from firth.data.text.chinese import HAN
from firth.data.text.tokenizer import Tokenizer, spaced_tokens

BREAK = "."  # stands between two things
LINK = "-"  # stands within one, as in "Anglo-Saxon" or "John F. Kennedy"

_LINKS = regex.compile(r"[-‐–·•・&/']")


class MarkingTokenizer(Tokenizer):
    """The reader gives it each stretch between spaces as a line."""

    def choices(self) -> dict[str, Any]:
        return super().choices() | {"marks": True}  # so a prepared corpus is split again

    def split(self, text: str) -> list[str]:
        """Without marks, for the reader's checks."""
        return [token for token in self.split_normalized(self.normalize(text)) if token != "\n"]

    def split_lines(self, text: str) -> list[str]:
        normal = self.normalize(text)
        marked = []
        before = "\n"
        end = 0
        for token in self.split_normalized(normal):
            start = normal.index(token, end)
            if start > end or before == "\n" or token == "\n":
                marked += self._marks(before, normal[end:start], token)
            marked.append(token)
            before = token
            end = start + len(token)
        return marked

    def space_lines(self, text: str) -> str:
        return spaced_tokens(self.split_lines(text))

    def byte_rules(self) -> None:
        """They would drop the punctuation without a mark."""

    def _marks(self, before: str, gap: str, after: str) -> list[str]:
        if not gap.strip():
            is_unspaced = self.name == "characters" or HAN.match(before[-1]) or HAN.match(after)
            return [BREAK] if is_unspaced and self.name != "whitespace" else []
        is_initial = gap == "." and len(before) == 1 and before.isascii() and before.isalpha()
        is_within = "\n" not in (before, after) and _LINKS.fullmatch(gap)
        return [LINK if is_initial or is_within else BREAK]


@dataclass(frozen=True, kw_only=True)
class MarkingOptions(ReadingOptions):
    def new_tokenizer(self, usual: Tokenizer | None = None) -> Tokenizer:
        plain = super().new_tokenizer(usual)
        return MarkingTokenizer(**{field.name: getattr(plain, field.name) for field in fields(plain)})
