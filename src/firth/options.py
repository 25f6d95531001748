"""The choices of the options that Python and the command line share."""

from typing import Literal

TokenizerName = Literal["words", "whitespace", "characters"]
Documents = Literal["blank-lines", "lines", "files"]
Format = Literal["firth", "word2vec-text", "word2vec-binary", "glove", "projector"]
Pooling = Literal["mean", "sif"]
AnalogyRule = Literal["3cosadd", "3cosmul"]

MIN_COUNT = 5
SEED = 1
RESTRICT = 300_000  # words that a benchmark looks at, as in gensim
