"""sentence-transformers' files around a tiny network."""

import json
from functools import partial

import torch
from sentence_transformers.sentence_transformer import modules
from tiny_transformers import DIM, edit_json

PROMPT = {"prompts": {"query": "The fox, ", "other": "x"}, "default_prompt_name": "query"}


def dense(inputs, outputs, activation="Tanh", **settings):
    return partial(modules.Dense, inputs, outputs, activation_function=getattr(torch.nn, activation)(), **settings)


def layer_norm(width):
    return partial(modules.LayerNorm, width)


def add_modules(folder, after=(), pooling=None, reader=None, model=None):
    """`after` has the modules that follow the pooling: each is a name, or makes a module with weights."""
    torch.manual_seed(0)
    paths = [("Transformer", ""), ("Pooling", "pool")]
    for number, step in enumerate(after, start=2):
        kind = step if isinstance(step, str) else step.func.__name__
        path = folder / f"{number}_{kind}"
        paths.append((kind, path.name))
        if kind == "Dropout":
            edit_json(path / "config.json", dropout=0.5)
        elif callable(step):
            path.mkdir()
            module = step()
            for weight in module.parameters():
                weight.data += torch.randn_like(weight) * 0.2
            module.save(str(path), safe_serialization=number % 2 == 0)
    entries = [
        {"name": path or kind, "path": path, "type": f"sentence_transformers.models.{kind}"} for kind, path in paths
    ]
    (folder / "modules.json").write_text(json.dumps(entries))
    edit_json(folder / "pool/config.json", word_embedding_dimension=DIM, **pooling or {})
    edit_json(folder / "sentence_bert_config.json", **reader or {})
    edit_json(folder / "config_sentence_transformers.json", **model or {})
    return folder
