"""The families of transformers that firth runs. All that differs between two families stands in their records.

To add a family that is shaped like BERT or GPT, write its `Family` and put it in `FAMILIES`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any


class TaskHead(StrEnum):
    """Each is the end of a class's name in transformers, as in `BertForMultipleChoice`."""

    SEQUENCE = "SequenceClassification"
    CHOICE = "MultipleChoice"
    TOKEN = "TokenClassification"
    ANSWER = "QuestionAnswering"


WeightNames = Mapping[str, str | tuple[str, ...]]
"""From a module's name in firth to its published name. The weights of several published modules are concatenated."""

# From transformers' names to firth's.
_ACTIVATIONS = {
    "gelu": "gelu",
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_accurate": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "gelu_python_tanh": "gelu_tanh",
    "relu": "relu",
}
_USUAL_TASK_HEADS = {
    TaskHead.SEQUENCE: "classifier",
    TaskHead.CHOICE: "classifier",
    TaskHead.TOKEN: "classifier",
    TaskHead.ANSWER: "qa_outputs",
}


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str  # the `model_type` of config.json

    # The network.
    is_causal: bool  # a causal family runs as `Gpt`, and any other as `Bert`
    norm_first: bool  # whether a norm begins each branch and ends the stack, or else follows each residual sum
    first_position: int = 0  # the row of the published table of positions that the first token gets
    positions_follow_pad: bool = False  # whether that row is the one after `pad_token_id` instead
    has_segment_table: bool
    distance_buckets: int = 0  # if any, each head of attention has a bias for each bucket of distances
    masked_word_activation: str | None = None  # if it is not that of the blocks
    pooler_activation: str = "tanh"
    keeps_vectors_in_int8: bool = True  # to a cosine of 0.99

    # The tokenizer, where a folder does not say otherwise.
    tokenizer_class: str
    special_tokens: Mapping[str, str]  # by transformers' roles

    # config.json.
    config_keys: Mapping[str, str]  # by the field of `Architecture` that each one states
    config_aliases: Mapping[str, str] = field(default_factory=dict)  # other keys that transformers takes for those
    config_defaults: Mapping[str, Any]  # transformers' own, for the sizes that the weights do not tell
    required_config: Mapping[str, Any]  # with any other value, transformers builds another network
    new_config: Mapping[str, Any] = field(default_factory=dict)  # of a network that firth makes
    activation_key: str
    activations: Mapping[str, str]
    default_activation: str
    default_epsilon: float

    # The weights.
    weight_prefix: str  # begins the names of the network's weights in a model that also has a head
    network_weights: WeightNames
    block_prefix: str  # is followed by the number of the block
    block_weights: WeightNames
    transposes_block_weights: bool  # whether the published matrices are inputs by outputs
    head_weights: Mapping[str, str]  # of the heads of pretraining

    # transformers' classes.
    class_prefix: str
    pretraining_classes: Mapping[str, tuple[str, ...]]  # with the heads that each needs; the first that fits is taken
    task_heads: Mapping[TaskHead, str]  # those that transformers has a class for, with the name of their weights
    task_poolers: Mapping[TaskHead, str] = field(default_factory=dict)  # where a head brings a pooler of its own

    @property
    def bare_class(self) -> str:
        """The class of the network without a head. Its weights have no prefix."""
        return f"{self.class_prefix}Model"

    def first_position_row(self, config: Mapping[str, Any]) -> int:
        return config["pad_token_id"] + 1 if self.positions_follow_pad else self.first_position

    def task_class(self, head: TaskHead) -> str:
        return f"{self.class_prefix}For{head}"

    def task_weights(self, head: TaskHead) -> str:
        """A class that someone wrote outside transformers is expected to use the usual name."""
        return self.task_heads.get(head, _USUAL_TASK_HEADS[head])


BERT = Family(
    name="bert",
    is_causal=False,
    norm_first=False,
    has_segment_table=True,
    tokenizer_class="BertTokenizer",
    special_tokens={
        "unk_token": "[UNK]",
        "sep_token": "[SEP]",
        "pad_token": "[PAD]",
        "cls_token": "[CLS]",
        "mask_token": "[MASK]",
    },
    config_keys={
        "pieces": "vocab_size",
        "positions": "max_position_embeddings",
        "dim": "hidden_size",
        "hidden": "intermediate_size",
        "layers": "num_hidden_layers",
        "heads": "num_attention_heads",
        "epsilon": "layer_norm_eps",
        "segments": "type_vocab_size",
    },
    config_defaults={"num_attention_heads": 12, "num_hidden_layers": 12},
    required_config={
        "position_embedding_type": "absolute",
        "is_decoder": False,
        "is_causal": False,
        "add_cross_attention": False,
    },
    new_config={"hidden_act": "gelu"},
    activation_key="hidden_act",
    activations=_ACTIVATIONS,
    default_activation="gelu",
    default_epsilon=1e-12,
    weight_prefix="bert",
    network_weights={
        "table": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "segments": "embeddings.token_type_embeddings",
        "input_norm": "embeddings.LayerNorm",
        "pooler": "pooler.dense",
    },
    block_prefix="encoder.layer",
    block_weights={
        "attention_in": ("attention.self.query", "attention.self.key", "attention.self.value"),
        "attention_out": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "expand": "intermediate.dense",
        "contract": "output.dense",
        "output_norm": "output.LayerNorm",
    },
    transposes_block_weights=False,
    head_weights={
        "masked_word": "cls.predictions",
        "masked_word.transform": "cls.predictions.transform.dense",
        "masked_word.norm": "cls.predictions.transform.LayerNorm",
        "next_sentence": "cls.seq_relationship",
        "decoder": "cls.predictions.decoder",
    },
    class_prefix="Bert",
    pretraining_classes={
        "BertForPreTraining": ("masked_word", "next_sentence"),
        "BertForMaskedLM": ("masked_word",),
        "BertForNextSentencePrediction": ("next_sentence",),
    },
    task_heads=_USUAL_TASK_HEADS,
)

ROBERTA = replace(
    BERT,
    name="roberta",
    positions_follow_pad=True,
    masked_word_activation="gelu",
    tokenizer_class="RobertaTokenizer",
    special_tokens={
        "bos_token": "<s>",
        "eos_token": "</s>",
        "unk_token": "<unk>",
        "sep_token": "</s>",
        "pad_token": "<pad>",
        "cls_token": "<s>",
        "mask_token": "<mask>",
    },
    config_defaults={**BERT.config_defaults, "pad_token_id": 1},
    weight_prefix="roberta",
    head_weights={
        "masked_word": "lm_head",
        "masked_word.transform": "lm_head.dense",
        "masked_word.norm": "lm_head.layer_norm",
        "decoder": "lm_head.decoder",
    },
    class_prefix="Roberta",
    pretraining_classes={"RobertaForMaskedLM": ("masked_word",)},
    task_heads=_USUAL_TASK_HEADS | {TaskHead.SEQUENCE: "classifier.out_proj"},
    task_poolers={TaskHead.SEQUENCE: "classifier.dense"},
)

XLM_ROBERTA = replace(
    ROBERTA,
    name="xlm-roberta",
    tokenizer_class="XLMRobertaTokenizer",
    class_prefix="XLMRoberta",
    pretraining_classes={"XLMRobertaForMaskedLM": ("masked_word",)},
)

MPNET = replace(
    ROBERTA,
    name="mpnet",
    first_position=2,
    positions_follow_pad=False,
    has_segment_table=False,
    distance_buckets=32,
    tokenizer_class="MPNetTokenizer",
    special_tokens={**ROBERTA.special_tokens, "unk_token": "[UNK]"},
    config_keys={field: key for field, key in BERT.config_keys.items() if field != "segments"},
    config_defaults=BERT.config_defaults,
    required_config={**BERT.required_config, "relative_attention_num_buckets": 32},
    weight_prefix="mpnet",
    network_weights={
        "table": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "input_norm": "embeddings.LayerNorm",
        "distances": "encoder.relative_attention_bias",
        "pooler": "pooler.dense",
    },
    block_weights={
        **BERT.block_weights,
        "attention_in": ("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        "attention_out": "attention.attn.o",
        "attention_norm": "attention.LayerNorm",
    },
    class_prefix="MPNet",
    pretraining_classes={"MPNetForMaskedLM": ("masked_word",)},
)

DISTILBERT = replace(
    BERT,
    name="distilbert",
    has_segment_table=False,
    pooler_activation="relu",
    tokenizer_class="DistilBertTokenizer",
    config_keys={
        "pieces": "vocab_size",
        "positions": "max_position_embeddings",
        "dim": "dim",
        "hidden": "hidden_dim",
        "layers": "n_layers",
        "heads": "n_heads",
    },
    config_aliases={"hidden_size": "dim", "num_attention_heads": "n_heads", "num_hidden_layers": "n_layers"},
    config_defaults={"n_heads": 12, "n_layers": 6},
    new_config={"activation": "gelu"},
    activation_key="activation",
    weight_prefix="distilbert",
    network_weights={
        "table": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "input_norm": "embeddings.LayerNorm",
    },
    block_prefix="transformer.layer",
    block_weights={
        "attention_in": ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        "attention_out": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "expand": "ffn.lin1",
        "contract": "ffn.lin2",
        "output_norm": "output_layer_norm",
    },
    head_weights={
        "masked_word": "vocab_projector",
        "masked_word.transform": "vocab_transform",
        "masked_word.norm": "vocab_layer_norm",
        "decoder": "vocab_projector",
    },
    class_prefix="DistilBert",
    pretraining_classes={"DistilBertForMaskedLM": ("masked_word",)},
    task_poolers={TaskHead.SEQUENCE: "pre_classifier", TaskHead.CHOICE: "pre_classifier"},
)

GPT2 = Family(
    name="gpt2",
    is_causal=True,
    norm_first=True,
    has_segment_table=False,
    tokenizer_class="GPT2Tokenizer",
    special_tokens={"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>"},
    config_keys={
        "pieces": "vocab_size",
        "positions": "n_positions",
        "dim": "n_embd",
        "hidden": "n_inner",
        "layers": "n_layer",
        "heads": "n_head",
        "epsilon": "layer_norm_epsilon",
    },
    config_aliases={
        "hidden_size": "n_embd",
        "max_position_embeddings": "n_positions",
        "num_attention_heads": "n_head",
        "num_hidden_layers": "n_layer",
    },
    config_defaults={"n_head": 12, "n_layer": 12},
    required_config={
        "is_causal": True,
        "add_cross_attention": False,
        "scale_attn_weights": True,
        "scale_attn_by_inverse_layer_idx": False,
    },
    new_config={"activation_function": "gelu", "bos_token_id": None, "eos_token_id": None},
    activation_key="activation_function",
    activations=_ACTIVATIONS,
    default_activation="gelu_new",
    default_epsilon=1e-5,
    weight_prefix="transformer",
    network_weights={"table": "wte", "positions": "wpe", "final_norm": "ln_f"},
    block_prefix="h",
    block_weights={
        "attention_in": "attn.c_attn",
        "attention_out": "attn.c_proj",
        "attention_norm": "ln_1",
        "expand": "mlp.c_fc",
        "contract": "mlp.c_proj",
        "output_norm": "ln_2",
    },
    transposes_block_weights=True,
    head_weights={"decoder": "lm_head"},
    class_prefix="GPT2",
    pretraining_classes={"GPT2LMHeadModel": ()},
    task_heads={TaskHead.SEQUENCE: "score", TaskHead.TOKEN: "classifier", TaskHead.ANSWER: "qa_outputs"},
)

OPENAI_GPT = replace(
    GPT2,
    name="openai-gpt",
    norm_first=False,
    keeps_vectors_in_int8=False,
    tokenizer_class="OpenAIGPTTokenizer",
    special_tokens={"unk_token": "<unk>"},
    required_config={},
    new_config={},
    activation_key="afn",
    activations={"gelu": "gelu_tanh", "relu": "relu"},
    default_activation="gelu",
    network_weights={"table": "tokens_embed", "positions": "positions_embed"},
    class_prefix="OpenAIGPT",
    pretraining_classes={"OpenAIGPTLMHeadModel": ()},
    task_heads={TaskHead.SEQUENCE: "score"},
)

FAMILIES = {family.name: family for family in (BERT, ROBERTA, XLM_ROBERTA, DISTILBERT, MPNET, OPENAI_GPT, GPT2)}
