"""The requests that share batches: for vectors, and for a search."""

from collections.abc import Iterable
from http import HTTPStatus

from firth.base.arrays import Float32s
from firth.models.encoder import Encoder
from firth.search.collection import Collection, Hit
from firth.server.batches import SharedJob
from firth.server.refusals import Refusal
from firth.server.request_bodies import EmbedOptions, OpenAiRequest, SearchRequest
from firth.server.token_count import TokenCount


class EmbedJob(SharedJob[Float32s]):
    def __init__(self, encoder: Encoder, texts: list[str], options: EmbedOptions) -> None:
        super().__init__(texts, (options.pooling, options.layer, options.prompt))
        self._encoder = encoder
        self._options = options
        self.tokens = TokenCount(encoder, own_pooling=options.pooling is None)
        # Counting words takes longer than embedding them, and only OpenAI's answer tells their number.
        self._counts_tokens = isinstance(options, OpenAiRequest) or self.tokens.are_pieces

    def work(self, texts: list[str]) -> Iterable[Float32s]:
        options = self._options
        return self._encoder.embed(texts, pooling=options.pooling, layer=options.layer, prompt=options.prompt)

    def may_have_warned(self, result: Float32s) -> bool:
        """A text without a known word gets zeros."""
        return not result.any()

    def take(self, texts: list[str], results: list[Float32s], has_warned: bool) -> None:
        if isinstance(self._options, OpenAiRequest):
            _check_dimensions(self._options.dimensions, width=len(results[0]))
        if self._counts_tokens:
            self.tokens.add(texts)
        super().take(texts, results, has_warned)

    def raise_warnings(self) -> None:
        super().raise_warnings()
        self.tokens.warn_of_unknown()


class SearchJob(SharedJob[list[Hit]]):
    def __init__(self, collection: Collection, request: SearchRequest) -> None:
        super().__init__([request.query], (request.k, request.mode, request.exact))
        self._collection = collection
        self._request = request
        self._tokens = TokenCount(collection.model)

    def work(self, texts: list[str]) -> Iterable[list[Hit]]:
        request = self._request
        return self._collection.search_batch(texts, request.k, mode=request.mode, exact=request.exact)

    def may_have_warned(self, result: list[Hit]) -> bool:
        """A model of pieces warns only of unknown ones, which are counted here."""
        return not self._tokens.are_pieces

    def raise_warnings(self) -> None:
        super().raise_warnings()
        if self._tokens.are_pieces and self._request.mode != "words":
            self._tokens.add(self.texts)
            self._tokens.warn_of_unknown()


def _check_dimensions(dimensions: int | None, width: int) -> None:
    """Only a model that was trained for it keeps its meaning when it is cut short, and its files do not tell."""
    if dimensions not in (None, width):
        message = f"This model's vectors have {width} numbers, not {dimensions}."
        raise Refusal(HTTPStatus.BAD_REQUEST, f"{message} Leave out dimensions, or set it to {width}.", "dimensions")
