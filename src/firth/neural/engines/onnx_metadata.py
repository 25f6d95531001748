"""What an ONNX export holds beside its graph, so that it can be used alone."""

from firth.data.pieces import tokenizer_export
from firth.neural.engines.onnx_heads import TaskLogits
from firth.neural.transformer.transformer_parts import TransformerParts


def of(parts: TransformerParts, head: TaskLogits | None) -> dict[str, str]:
    longest = head.window if head else parts.pooling.get("max_seq_length", parts.architecture.positions)
    tokenizer = tokenizer_export.standalone(parts.tokenizer, parts.template, longest=longest)
    return {"tokenizer": tokenizer, **(head.metadata if head else {})}
