"""The requests that share batches: for vectors, and for a search."""

from collections.abc import Iterable
from http import HTTPStatus

from firth.base.arrays import Float32s
from firth.models.encoder import Encoder
from firth.search.collection import Collection, Hit
from firth.server.batches import SharedJob
from firth.server.refusals import Refusal
from firth.server.request_bodies import EmbedOptions, SearchRequest
from firth.server.token_count import TokenCount


class EmbedJob(SharedJob[Float32s]):
    def __init__(self, encoder: Encoder, texts: list[str], options: EmbedOptions, width: int | None) -> None:
        """`width` is that which the client expects."""
        super().__init__(texts, (options.pooling, options.layer, options.prompt))
        self._encoder = encoder
        self._options = options
        self._width = width
        self.tokens = TokenCount(encoder, own_pooling=options.pooling is None)

    def work(self, texts: list[str]) -> Iterable[Float32s]:
        options = self._options
        return self._encoder.embed(texts, pooling=options.pooling, layer=options.layer, prompt=options.prompt)

    def may_have_warned(self, result: Float32s) -> bool:
        """A text without a known word gets zeros."""
        return not result.any()

    def take(self, texts: list[str], results: list[Float32s], has_warned: bool) -> None:
        self._check_width(len(results[0]) if results else self._width)
        self.tokens.add(texts)
        super().take(texts, results, has_warned)

    def raise_warnings(self) -> None:
        super().raise_warnings()
        self.tokens.warn_of_unknown()

    def _check_width(self, width: int | None) -> None:
        """Only a model that was trained for it keeps its meaning when it is cut short, and its files do not tell."""
        if self._width not in (None, width):
            message = f"This model's vectors have {width} numbers, not {self._width}. Leave out dimensions"
            raise Refusal(HTTPStatus.BAD_REQUEST, f"{message}, or set it to {width}.", field="dimensions")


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
