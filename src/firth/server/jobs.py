"""The requests that share batches: for vectors, and for a search."""

from collections.abc import Iterable

from firth.base.arrays import Float32s
from firth.data.pieces.piece_tokenizer import PieceTokenizer, UnknownTally
from firth.models.encoder import Encoder
from firth.search.collection import Collection, Hit
from firth.server.batches import SharedJob
from firth.server.request_bodies import EmbedOptions, SearchRequest


class EmbedJob(SharedJob[Float32s]):
    def __init__(self, encoder: Encoder, texts: list[str], options: EmbedOptions) -> None:
        super().__init__(texts, (options.pooling, options.layer, options.prompt))
        self._encoder = encoder
        self._options = options
        tokenizer = _piece_tokenizer(encoder)
        # In a batch, one request's unknown pieces may be too few to warn of. So each request counts its own.
        self._tally = None if tokenizer is None else UnknownTally(tokenizer)
        self.tokens = 0

    def work(self, texts: list[str]) -> Iterable[Float32s]:
        options = self._options
        return self._encoder.embed(texts, pooling=options.pooling, layer=options.layer, prompt=options.prompt)

    def may_have_warned(self, result: Float32s) -> bool:
        """A text without a known word gets zeros."""
        return not result.any()

    def take(self, texts: list[str], results: list[Float32s], has_warned: bool) -> None:
        if self._tally is None:
            self.tokens += sum(map(len, map(self._encoder.matcher.tokens, texts)))
        else:
            self.tokens += sum(len(pieced.ids) for pieced in self._tally.split(texts))
        super().take(texts, results, has_warned)

    def raise_warnings(self) -> None:
        super().raise_warnings()
        if self._tally is not None:
            self._tally.report()


class SearchJob(SharedJob[list[Hit]]):
    def __init__(self, collection: Collection, request: SearchRequest) -> None:
        super().__init__([request.query], (request.k, request.mode, request.exact))
        self._collection = collection
        self._request = request

    def work(self, texts: list[str]) -> Iterable[list[Hit]]:
        request = self._request
        return self._collection.search_batch(texts, request.k, mode=request.mode, exact=request.exact)

    def may_have_warned(self, result: list[Hit]) -> bool:
        return True


def _piece_tokenizer(encoder: Encoder) -> PieceTokenizer | None:
    if not encoder.is_contextual:
        return None
    from firth.neural.transformer.piece_model import PieceModel  # static vectors need no PyTorch

    return encoder.parts.tokenizer if isinstance(encoder, PieceModel) else None
