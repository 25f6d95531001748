"""What each POST route takes. The limits that are options are checked in `limits.py`."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field

from firth.base.options import Pooling, SearchMode

MOST_TRACED_TEXTS = 16
MOST_STUDIED_CHARACTERS = 20_000  # to trace a word in, or with masks; each needs far more memory than its answer
MOST_GUESSES = 100
MOST_HITS = 1000
MOST_LAYERS = 256

Item = TypeVar("Item")
Items = Annotated[list[Item], Field(fail_fast=True)]  # or a million wrong items would make a million errors
Name = Annotated[str, Field(max_length=1000)]
StudiedText = Annotated[str, Field(max_length=MOST_STUDIED_CHARACTERS)]
RequestedLayer = int | Annotated[Items[int], Field(max_length=MOST_LAYERS)] | Literal["mean", "all"]
TaskInput = str | Items[str | Items[str]]  # a text, a pair, or a context with its options


class ModelRequest(BaseModel, extra="forbid"):
    model: Name | None = None


class EncodeRequest(ModelRequest):
    texts: Items[str]
    layer: RequestedLayer | None = None


class EmbedOptions(ModelRequest):
    pooling: Pooling | None = None
    layer: RequestedLayer | None = None
    prompt: Name | None = None


class EmbedRequest(EmbedOptions):
    texts: Items[str]


class OpenAiRequest(EmbedOptions):
    input: str | list[Any]  # the protocol allows the numbers of tokens too, whose refusal must name the cure
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None
    user: Name | None = None  # OpenAI watches for abuse by it


class SearchRequest(ModelRequest):
    query: str
    k: Annotated[int, Field(ge=1, le=MOST_HITS)] = 10
    mode: SearchMode = "hybrid"
    exact: bool = False


class TraceRequest(ModelRequest):
    word: Name
    texts: Annotated[Items[StudiedText], Field(max_length=MOST_TRACED_TEXTS)]


class FillMaskRequest(ModelRequest):
    text: StudiedText
    k: Annotated[int, Field(ge=1, le=MOST_GUESSES)] = 10


class PredictRequest(ModelRequest):
    inputs: Items[TaskInput]
    explain: bool = False
