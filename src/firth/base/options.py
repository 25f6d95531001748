"""The choices and defaults of the options that Python and the command line share."""

from typing import Literal

TokenizerName = Literal["words", "whitespace", "characters"]
Documents = Literal["blank-lines", "lines", "files"]
Format = Literal["firth", "word2vec-text", "word2vec-binary", "glove", "fasttext", "projector", "huggingface", "onnx"]
InputFormat = Literal[
    "text", "csv", "tsv", "json", "jsonl", "parquet", "excel", "conll", "conllu", "fasttext", "wikiextractor"
]
Pooling = Literal["mean", "sif", "cls"]
WORD_POOLINGS = ("mean", "sif")
Weighting = Literal["log-entropy", "tf-idf"]
Precision = Literal["float32", "float16", "int8"]
ComputePrecision = Literal["float32", "bfloat16", "int16", "int8"]
Layer = int | list[int] | tuple[int, ...] | range | Literal["mean", "all"]
AnalogyRule = Literal["3cosadd", "3cosmul"]
ProbeTask = Literal["words", "classify", "pair", "similarity", "tag"]
SearchMode = Literal["hybrid", "vectors", "words"]
MapLayout = Literal["pca", "tsne"]

# Versions of the rules in data/text/rules.py.
FIRST_RULES = 1  # of everything that format version 1 stored
RULES = 2  # of new models

MIN_COUNT = 5
PHRASE_THRESHOLD = 0.5
PAIR_MEMORY = 1.0  # gigabytes
SEED = 1
RECALL = 0.97  # of an approximate index
PASSAGE_WORDS = 400
OVERLAP = 0.5  # of the shingles of two near-copies
SPLIT = "test"  # of a BEIR folder
CHECKPOINT_MINUTES = 10.0
MAX_TOKENS = 50  # of a generated text
MOST_USES = 500  # of a word, to find its senses in
RESTRICT = 300_000  # words that a benchmark looks at, as in gensim
DRIFT_RESTRICT = 5_000
MAX_EXAMPLES = 5_000  # of a labelled file, in a comparison
CONTEXTS = 4  # of each word, to distil
