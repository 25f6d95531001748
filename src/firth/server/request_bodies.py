"""What each POST route takes."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

MOST_TEXTS = 256
MOST_TRACED_TEXTS = 16
MOST_CHARACTERS = 20_000  # of all texts of a request
MOST_GUESSES = 100

BoundedText = Annotated[str, Field(max_length=MOST_CHARACTERS)]
TaskInput = BoundedText | list[BoundedText | list[BoundedText]]  # a text, a pair, or a context with its options


class ModelRequest(BaseModel, extra="forbid"):
    model: BoundedText | None = None


class TextsRequest(ModelRequest):
    texts: Annotated[list[BoundedText], Field(max_length=MOST_TEXTS)]
    layer: int | list[int] | Literal["mean", "all"] | None = None


class TraceRequest(ModelRequest):
    word: BoundedText
    texts: Annotated[list[BoundedText], Field(max_length=MOST_TRACED_TEXTS)]


class FillMaskRequest(ModelRequest):
    text: BoundedText
    k: Annotated[int, Field(ge=1, le=MOST_GUESSES)] = 10


class PredictRequest(ModelRequest):
    inputs: Annotated[list[TaskInput], Field(max_length=MOST_TEXTS)]
    explain: bool = False
