"""A tag for each word, from its first piece; or from its last, where a model reads one way."""

from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import brief
from firth.data.labelled import entities, tagged, usual_columns
from firth.data.labelled.entities import OUTSIDE
from firth.data.labelled.records import Record, distinct_labels
from firth.data.labelled.word_offsets import plain_words
from firth.data.scores import Score, Tally
from firth.models.encoder import split_text
from firth.models.task_model import Entity, Tagging
from firth.neural.tasks.backbone import Backbone, Units, has_word
from firth.neural.tasks.problems.labels import Labelled
from firth.neural.tasks.problems.problem import Example, Facts, Item
from firth.neural.transformer.text_windows import cover


class Tags(Labelled):
    """`scheme` is `BIO`; `other` for a published model's entity tags; or None for tags that mark no entities.

    A published model has `first_piece`: transformers' recipes put a word's tag there, in a GPT too.
    """

    layout = usual_columns.TAG
    pools = pairs = False

    @classmethod
    def facts_of(cls, records: list[Record], rules: int) -> Facts:
        unit = tagged.unit_of(records)
        rows = [tagged.read(record, unit, rules, True).tags or [] for record in records]
        if is_entities := entities.are_meant_as_entity_tags([tag for tags in rows for tag in tags]):
            rows = list(map(_as_bio, records, rows))
        labels = distinct_labels([tag for tags in rows for tag in tags] or [OUTSIDE])
        return {"labels": labels, "unit": unit, "scheme": "BIO" if is_entities else None}

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        examples = []
        for record in records:
            found = tagged.read(record, self.facts["unit"], self.rules, labelled)
            tags = found.tags or []
            examples.append(Example((found.words,), _as_bio(record, tags) if self.facts["scheme"] else tags, found))
        if self.facts["scheme"] != "other":
            self.warn_of_unseen(tag for example in examples for tag in example.target)
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        (text,), items = units, []
        firsts, lasts = text.overlapping(split_text(example.texts[0], plain_words(self.rules)).offsets)
        anchors = lasts if backbone.is_causal and not self.facts.get("first_piece") else firsts
        targets = np.array([self.numbers.get(tag, 0) for tag in example.target], np.int64)
        for read, kept in cover(len(text.values), backbone.room(1), backbone.is_causal):
            words = slice(*anchors.searchsorted([kept.start, kept.stop]))
            if len(rows := anchors[words] - read.start):
                items.append(Item([backbone.joined(text.values[read], summary=False, units=rows)], targets[words]))
        return items

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        targets = torch.from_numpy(np.concatenate([item.target for item in items]))
        return functional.cross_entropy(scores, targets.to(scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Tagging:
        (text, offsets, _), scheme = example.extra, self.facts["scheme"]
        if not scores:
            return Tagging([], [], [], [], [])
        logs = log_softmax(np.concatenate(scores), axis=1)
        path = entities.best_valid_path(logs, self.labels) if scheme == "BIO" else logs.argmax(axis=1)
        tags, shares = [self.labels[i] for i in path], np.exp(logs[np.arange(len(path)), path]).tolist()
        found = []
        for first, past, label in entities.chunks_of(tags) if scheme else ():
            start, end = offsets[first][0], offsets[past - 1][1]
            found.append(Entity(text[start:end], start, end, min(shares[first:past]), label))
        return Tagging(example.extra.words, offsets, entities.as_bio(tags) if scheme else tags, shares, found)

    def is_unknown(self, example: Example, units: list[Units]) -> bool:
        """A line without words, such as an empty one or a rule, is no guess."""
        return any(map(has_word, example.extra.words)) and super().is_unknown(example, units)

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        sides = [(example.target, result.tags) for example, result in zip(examples, results, strict=True)]
        words = Tally(pair for true, predicted in sides for pair in zip(true, predicted, strict=True))
        if not self.facts["scheme"]:
            return words.score(name, {"accuracy": words.accuracy}, len(examples))
        pairs = []
        for both in sides:
            true, predicted = ({chunk[:2]: chunk.label for chunk in entities.chunks_of(tags)} for tags in both)
            pairs += [(true.get(span, OUTSIDE), predicted.get(span, OUTSIDE)) for span in true | predicted]
        tally = Tally(pairs, nothing=OUTSIDE)
        return tally.score(name, tally.rates(tally.labels) | {"accuracy": words.accuracy}, len(examples))


def _as_bio(record: Record, tags: list[str]) -> list[str]:
    for tag in tags:
        if not entities.are_entity_tags([tag]):
            cure = "Correct it, remove a title, or check the column."
            raise record.fault(f"the model tags entities, and {brief(tag)} is no such tag. {cure}")
    return entities.as_bio(tags)
