"""Tiny static models, written by model2vec and by sentence-transformers."""

import numpy as np
import tokenizers
from grammar import SENTENCES
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

DIM = 8


def tokenizer_of(kind="word pieces"):
    specials = {"special_tokens": ["[PAD]", "[UNK]", "[CLS]"], "show_progress": False}
    if kind == "unigram":
        words = sorted(set(" ".join(SENTENCES).split()))
        pieces = ["[PAD]", "[UNK]", "▁", *(f"▁{word}" for word in words), *"abcdefghijklmnopqrstuvwxyz"]
        library = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=1))
        library.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
        return library
    maker = tokenizers.ByteLevelBPETokenizer() if kind == "byte pairs" else tokenizers.BertWordPieceTokenizer()
    maker.train_from_iterator(SENTENCES, 400, **specials)
    return tokenizers.Tokenizer.from_str(maker.to_str())


def table(rows):
    return np.random.default_rng(0).normal(size=(rows, DIM)).astype(np.float32)


def write_model2vec(folder, kind="word pieces", dtype=np.float32, is_quantized=False, **options):
    tokenizer = tokenizer_of(kind)
    pieces = tokenizer.get_vocab_size()
    if is_quantized:
        options |= {"token_mapping": np.arange(pieces) % 7, "weights": np.linspace(0.1, 1, pieces)}
    vectors = (table(7 if is_quantized else pieces) * 20).astype(dtype)
    StaticModel(vectors, tokenizer, **options).save_pretrained(folder)
    return folder


def write_sentence_model(folder, after=(), **options):
    tokenizer = tokenizer_of()
    first = modules.StaticEmbedding(tokenizer, table(tokenizer.get_vocab_size()))
    SentenceTransformer(modules=[first, *after], device="cpu", **options).save(str(folder), create_model_card=False)
    return folder
