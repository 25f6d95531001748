"""Tiny BERTs and GPTs with random weights, written by transformers, and transformers' results for them."""

import json
import string

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from grammar import CHINESE, SENTENCES

from firth.neural.transformer.attention import Packed

KINDS = ["bert", "openai-gpt", "gpt2"]
RELATIVES = ["roberta", "xlm-roberta", "distilbert", "mpnet"]  # of BERT
POSITIONS = 24
DIM = 16
LAYERS = 2
TEXTS = ["The cat often runs.", "dogs never, ever run", "foxes", "北京 Café!", "the dog never runs"]
HARD_TEXT = "Naïve Zoë's GPU costs $1,299.99 — 北京很大 🙂\tisn't it?  Antidisestablishmentarianism"
SIZES = {"hidden_size": DIM, "num_hidden_layers": LAYERS, "num_attention_heads": 2, "intermediate_size": 24}
BERT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
WORDS = sorted({*" ".join(SENTENCES).split(), *"".join(CHINESE), *string.ascii_lowercase, *"[].,!"})


def write_word_pieces(folder, specials):
    pieces = [*specials, *WORDS, *(f"##{c}" for c in string.ascii_lowercase)]
    (folder / "vocab.txt").write_text("\n".join(pieces), "utf-8")
    return len(pieces)


def write_byte_pairs(folder):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([*SENTENCES, *TEXTS], 300, show_progress=False, special_tokens=ROBERTA_SPECIALS)
    tokenizer.save_model(str(folder))
    return tokenizer.get_vocab_size()


def write_unigrams(folder):
    pieces = ["▁", "北京", *"<>/", *(word if len(word) == 1 else f"▁{word}" for word in WORDS)]
    vocabulary = [(piece, 0.0) for piece in ROBERTA_SPECIALS] + [(piece, -5.0) for piece in pieces]
    transformers.XLMRobertaTokenizer(vocab=vocabulary).save_pretrained(folder)
    return len(vocabulary)


def relatives_config(kind, folder):
    """It also writes the tokenizer."""
    if kind == "distilbert":
        sizes = {"dim": DIM, "n_layers": LAYERS, "n_heads": 2, "hidden_dim": 24, "max_position_embeddings": POSITIONS}
        return transformers.DistilBertConfig(vocab_size=write_word_pieces(folder, BERT_SPECIALS), **sizes)
    sizes = SIZES | {"max_position_embeddings": POSITIONS + 2}
    if kind == "mpnet":
        return transformers.MPNetConfig(vocab_size=write_word_pieces(folder, [*ROBERTA_SPECIALS, "[UNK]"]), **sizes)
    pieces = write_byte_pairs(folder) if kind == "roberta" else write_unigrams(folder)
    return transformers.AutoConfig.for_model(kind, vocab_size=pieces, type_vocab_size=1, **sizes)


def write_model(kind, folder):
    torch.manual_seed(0)
    if kind == "bert":
        pieces = write_word_pieces(folder, BERT_SPECIALS)
        config = transformers.BertConfig(vocab_size=pieces, max_position_embeddings=POSITIONS, **SIZES)
        model = transformers.BertForPreTraining(config)
    elif kind in RELATIVES:
        model = transformers.AutoModelForMaskedLM.from_config(relatives_config(kind, folder))
    else:
        is_first = kind == "openai-gpt"
        tokenizer = tokenizers.CharBPETokenizer(lowercase=True) if is_first else tokenizers.ByteLevelBPETokenizer()
        special = ["<unk>", "\n</w>"] if is_first else ["<|endoftext|>"]
        tokenizer.train_from_iterator([*SENTENCES, *TEXTS, *CHINESE], 300, show_progress=False, special_tokens=special)
        tokenizer.save_model(str(folder))
        sizes = {"n_embd": DIM, "n_layer": LAYERS, "n_head": 2, "n_positions": POSITIONS}
        ends = {} if is_first else {"bos_token_id": 0, "eos_token_id": 0}
        config = transformers.AutoConfig.for_model(kind, vocab_size=tokenizer.get_vocab_size(), **sizes, **ends)
        model = transformers.AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():
        weight.data += torch.randn_like(weight) * 0.2  # so that no bias is zero and no two norms are equal
    model.save_pretrained(folder)
    return folder


def edit_json(path, **changes):
    path.parent.mkdir(exist_ok=True)
    content = json.loads(path.read_text("utf-8")) if path.exists() else {}
    path.write_text(json.dumps(content | changes))


class Oracle:
    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        kinds = {"bert": transformers.BertForPreTraining} | dict.fromkeys(RELATIVES, transformers.AutoModelForMaskedLM)
        kind = kinds.get(transformers.AutoConfig.from_pretrained(name).model_type, transformers.AutoModelForCausalLM)
        self.model = kind.from_pretrained(name)

    @torch.no_grad()
    def __call__(self, *texts):
        inputs = self.tokenizer(*texts, return_tensors="pt")
        return inputs, self.model(**inputs, output_hidden_states=True)

    def generate(self, prompt, tokens):
        ids = self(prompt)[0]["input_ids"]
        written = self.model.generate(ids, max_new_tokens=tokens, do_sample=False)[0, ids.shape[1] :]
        return self.tokenizer.decode(written, skip_special_tokens=True)

    def states(self, text):
        return torch.cat(self(text)[1].hidden_states).numpy()


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-5 * max(abs(np.asarray(expected)).max(), 5))


def assert_parity(model, oracle, texts):
    parts = model.parts
    for text in texts:
        inputs, outputs = oracle(text)
        ids = parts.template.single.ids(parts.tokenizer.split([text])[0].ids).tolist()
        assert ids == inputs["input_ids"][0].tolist()
        attention = Packed([len(ids)], parts.architecture, "cpu")
        states = parts.network.cpu()(torch.tensor(ids), attention, range(parts.architecture.layers + 1))
        for found, expected in zip(states, outputs.hidden_states, strict=True):
            assert_close(found, expected[0])
        if parts.architecture.is_causal or "masked_word" in parts.architecture.outputs:
            assert_close(parts.network.piece_logits(states[-1]), outputs[0][0])
    if "next_sentence" in parts.architecture.outputs:
        expected = oracle(*texts[:2])[1].seq_relationship_logits.softmax(1)[0, 0]
        assert model.next_sentence(*texts[:2]) == pytest.approx(float(expected), abs=1e-4)
