"""Tiny models with random weights, of architectures that firth runs through transformers."""

import tokenizers
import torch
import transformers
from tiny_transformers import DIM, POSITIONS, SIZES, WORDS

SPECIALS = {"pad_token": "<pad>", "unk_token": "<unk>", "cls_token": "<s>", "sep_token": "</s>"}
WINDOWED = SIZES | {"max_position_embeddings": POSITIONS}
# Each with its template, and its settings.
ARCHITECTURES = {
    "modernbert": ("<s> $A </s>", WINDOWED | {"local_attention": 4, "cls_token_id": 2, "sep_token_id": 3}),
    "llama": ("<s> $A", WINDOWED | {"num_key_value_heads": 1}),
    "t5": ("$A </s>", {"d_model": DIM, "d_kv": 8, "d_ff": 24, "num_layers": 2, "num_heads": 2}),
    "bart": ("<s> $A </s>", {"d_model": DIM, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8}),
    "camembert": ("<s> $A </s>", WINDOWED),
    "albert": ("<s> $A </s>", WINDOWED | {"embedding_size": 8}),
    "convbert": ("<s> $A </s>", WINDOWED | {"embedding_size": DIM}),
    "xlnet": ("$A </s> <s>:2", {"d_model": DIM, "n_layer": 2, "n_head": 2, "d_inner": 24, "d_head": 8}),
}


def write_wrapped(kind, folder):
    template, settings = ARCHITECTURES[kind]
    pieces = [*SPECIALS.values(), *WORDS, *(f"##{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")]
    library = tokenizers.Tokenizer(
        tokenizers.models.WordPiece({piece: id for id, piece in enumerate(pieces)}, unk_token="<unk>")
    )
    library.normalizer = tokenizers.normalizers.BertNormalizer()
    library.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    library.post_processor = tokenizers.processors.TemplateProcessing(
        template, special_tokens=[("<s>", 2), ("</s>", 3)]
    )
    inputs = ["input_ids", "attention_mask", *["token_type_ids"] * (kind == "xlnet")]
    tokenizer = transformers.TokenizersBackend(tokenizer_object=library, model_input_names=inputs, **SPECIALS)
    tokenizer.save_pretrained(folder)

    torch.manual_seed(0)
    ids = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(pieces), **ids, **settings)
    makers = {"llama": transformers.AutoModelForCausalLM, "modernbert": transformers.AutoModelForMaskedLM}
    model = makers.get(kind, transformers.AutoModel).from_config(config)
    for weight in model.parameters():
        weight.data += torch.randn_like(weight) * 0.2
    model.save_pretrained(folder)
    return folder
