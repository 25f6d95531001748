"""What an ONNX export holds beside its graph, so that it can be used alone. docs/onnx.md has the keys."""

import json
from dataclasses import replace

from firth.data.pieces import tokenizer_export
from firth.neural.engines.onnx_heads import TaskLogits
from firth.neural.engines.onnx_pooling import PROMPT_TOKENS
from firth.neural.transformer.pooling import TextPooling
from firth.neural.transformer.transformer_parts import TransformerParts


def of_task(parts: TransformerParts, head: TaskLogits) -> dict[str, str]:
    tokenizer = tokenizer_export.standalone(parts.tokenizer, parts.template, longest=head.window, lowercases=False)
    return {"tokenizer": tokenizer, **head.metadata}


def of_encoder(pooling: TextPooling) -> dict[str, str]:
    parts = pooling.parts
    settings = pooling.settings
    tokenizer = tokenizer_export.standalone(
        parts.tokenizer,
        parts.template,
        longest=settings.get("max_seq_length", parts.architecture.positions),
        lowercases=settings.get("lowercase", False),
    )
    metadata = {"tokenizer": tokenizer, "prompt": pooling.prompt}
    prompts = settings.get("prompts", {})
    if prompts:
        metadata["prompts"] = json.dumps(prompts, ensure_ascii=False)
    if prompts and settings.get("skips_prompt"):
        skipped = {name: replace(pooling, prompt=text).skipped_tokens() for name, text in prompts.items()}
        metadata[PROMPT_TOKENS] = json.dumps(skipped, ensure_ascii=False)
    return metadata
