"""Holds requests to the limits that the server was started with."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from firth.server.refusals import Refusal, too_much


@dataclass(frozen=True, kw_only=True)
class Limits:
    texts: int  # of a request
    characters: int  # of one text
    body_bytes: int
    numbers: int  # of an answer
    waiting: int  # requests for one model

    def check_texts(self, texts: Sequence[Any], field: str) -> None:
        """Each is a string, or nested lists of strings."""
        if len(texts) > self.texts:
            message = f"A request holds up to {self.texts:,} texts, not {len(texts):,}. Send them in parts"
            raise too_much(f"{message}, or raise --max-texts.", self.texts, "texts", field)
        for index, text in enumerate(texts):
            if characters_of(text) > self.characters:
                message = f"A text holds up to {self.characters:,} characters, and that at index {index} has more"
                cure = "Cut it into passages, or raise --max-characters."
                raise too_much(f"{message}. {cure}", self.characters, "characters", field)
            if not _is_unicode(text):
                message = f"The text at index {index} holds half a surrogate pair. Was it cut within a character?"
                raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, message, field=field)

    def check_answer(self, numbers: int, field: str) -> None:
        if numbers > self.numbers:
            cure = "Send fewer or shorter texts, or raise --max-numbers."
            raise too_much(f"An answer holds up to {self.numbers:,} numbers. {cure}", self.numbers, "numbers", field)


def characters_of(texts: Any) -> int:
    """Of a text, or of nested lists of texts. In a list an empty text counts for one."""
    if isinstance(texts, str):
        return len(texts)
    return sum(max(characters_of(text), 1) for text in texts)


def _is_unicode(texts: Any) -> bool:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    if not isinstance(texts, str):
        return all(map(_is_unicode, texts))
    try:
        texts.encode()
    except UnicodeEncodeError:
        return False
    return True
