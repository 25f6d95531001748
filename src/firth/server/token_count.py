"""The tokens of one request. In a batch, its unknown pieces may be too few for the model to warn of."""

from firth.data.pieces.piece_tokenizer import PieceTokenizer, UnknownTally
from firth.models.encoder import Encoder


class TokenCount:
    """Of a transformer its word pieces, and of any other model its words."""

    def __init__(self, encoder: Encoder, *, own_pooling: bool = True) -> None:
        self.total = 0
        self._encoder = encoder
        self._tokenizer: PieceTokenizer | None = None
        self._lowercase = False
        if encoder.is_contextual:
            from firth.neural.transformer.piece_model import PieceModel  # static vectors need no PyTorch

            if isinstance(encoder, PieceModel):
                self._tokenizer = encoder.parts.tokenizer
                self._lowercase = own_pooling and encoder.parts.pooling.get("lowercase", False)
        self._tally = None if self._tokenizer is None else UnknownTally(self._tokenizer)

    @property
    def are_pieces(self) -> bool:
        return self._tally is not None

    def add(self, texts: list[str]) -> None:
        if self._tokenizer is None or self._tally is None:
            self.total += sum(map(len, map(self._encoder.matcher.tokens, texts)))
            return
        if self._lowercase:
            texts = [text.lower() for text in texts]
        for text, pieced in zip(texts, self._tokenizer.split_quickly(texts), strict=True):
            self.total += len(pieced.ids)
            self._tally.add(text, pieced)

    def warn_of_unknown(self) -> None:
        if self._tally is not None:
            self._tally.report()
