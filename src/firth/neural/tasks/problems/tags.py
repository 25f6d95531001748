"""A tag for each word, from its first piece; or from its last, where a model reads one way."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import brief
from firth.data.labelled import entities, tagged, usual_columns
from firth.data.labelled.entities import OUTSIDE
from firth.data.labelled.records import Record, distinct_labels
from firth.data.labelled.tagged import Tagged, TaggedUnit
from firth.data.labelled.word_offsets import plain_words
from firth.data.scores import ConfusionMatrix, Score
from firth.models.encoder import split_text
from firth.models.task_model import Entity, Tagging
from firth.models.tasks.labels import share_of_commonest
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.labels import LabelProblem
from firth.neural.tasks.problems.problem import Example, Item
from firth.neural.tasks.units import Segment, Units, has_word
from firth.neural.transformer.text_windows import cover

TagScheme = Literal["BIO", "other"] | None
"""`other` is for a published model's entity tags, and None for tags that mark no entities."""

LineBreak = Literal["ends_text", "ends_entity", "space"]
"""What a line break is to a tagger. The network never sees one, so it would read two lines as one sentence."""

EVERY_WORD = slice(None)


@dataclass(frozen=True, kw_only=True)
class Tags(LabelProblem):
    """An example's one text is its words, its target is their tags, and `extra` is its `Tagged`."""

    layout = usual_columns.TAG
    pools = False
    pairs = False

    unit: TaggedUnit
    scheme: TagScheme
    first_piece: bool = False  # transformers' recipes put a word's tag on its first piece, in a GPT too
    line_break: LineBreak = "ends_text"

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        unit = tagged.unit_of(records)
        texts = [tagged.read(record, unit, rules, labelled=True) for record in records]
        rows = [text.tags or [] for text in texts]
        scheme: TagScheme = None
        if entities.are_meant_as_entity_tags(list(chain.from_iterable(rows))):
            scheme = "BIO"
            rows = [_checked_bio(record, tags) for record, tags in zip(records, rows, strict=True)]
        labels = distinct_labels(list(chain.from_iterable(rows)) or [OUTSIDE])
        return cls(labels=labels, unit=unit, scheme=scheme, line_break=_line_break_in(texts, rows), rules=rules)

    def facts(self) -> dict[str, Any]:
        return super().own_facts() | {"rules": self.rules}

    def own_facts(self) -> dict[str, Any]:
        """`line_break` follows from the examples, and older checkpoints were digested without it."""
        return {name: value for name, value in super().own_facts().items() if name != "line_break"}

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        examples = []
        for record in records:
            text = tagged.read(record, self.unit, self.rules, labelled)
            tags = text.tags or []
            if self.scheme:
                tags = _checked_bio(record, tags)
            examples.append(Example((text.words,), tags, text))
        if self.scheme != "other":
            self.warn_of_unseen(tag for example in examples for tag in example.target)
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        """Each word is scored at one of its units, in the window where that unit has its best context."""
        (text,) = units
        word_offsets = split_text(example.texts[0], plain_words(self.rules)).offsets
        first_units, last_units = text.overlapping(word_offsets)
        scored_units = last_units if backbone.is_causal and not self.first_piece else first_units
        targets = np.array([self.label_ids.get(tag, 0) for tag in example.target], np.int64)

        lines = example.extra.lines
        if len(lines) == 1 or self.line_break != "ends_text":
            return _windows(text.values, scored_units, targets, backbone)
        items = []
        for line in lines:
            start = first_units[line.start]
            stop = last_units[line.stop - 1] + 1
            items += _windows(text.values[start:stop], scored_units[line] - start, targets[line], backbone)
        return items

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        targets = torch.from_numpy(np.concatenate([item.target for item in items]))
        return functional.cross_entropy(scores, targets.to(scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Tagging:
        if not scores:
            return Tagging(words=[], offsets=[], tags=[], probabilities=[], entities=[])
        log_probabilities = log_softmax(np.concatenate(scores), axis=1)
        text: Tagged = example.extra
        tags: list[str] = []
        probabilities: list[float] = []
        for words in [EVERY_WORD] if self.line_break == "space" else text.lines:
            own_tags, own_probabilities = self._best_tags(log_probabilities[words])
            tags += own_tags
            probabilities += own_probabilities
        found = _entities_in(text, tags, probabilities) if self.scheme else []
        return Tagging(text.words, text.offsets, tags, probabilities, found)

    def _best_tags(self, log_probabilities: Float32s) -> tuple[list[str], list[float]]:
        """With their probabilities. The first tag continues no entity."""
        if self.scheme == "BIO":
            path = entities.best_valid_path(log_probabilities, self.labels)
        else:
            path = log_probabilities.argmax(axis=1)
        tags = [self.labels[number] for number in path]
        probabilities = np.exp(log_probabilities[np.arange(len(path)), path]).tolist()
        return entities.as_bio(tags) if self.scheme else tags, probabilities

    def is_guess(self, example: Example, units: list[Units]) -> bool:
        """A line without words, such as an empty one or a rule, is no guess."""
        return any(map(has_word, example.extra.words)) and super().is_guess(example, units)

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        tag_pairs: list[tuple[str, str]] = []
        entity_pairs: list[tuple[str, str]] = []
        for example, result in zip(examples, results, strict=True):
            tag_pairs += zip(example.target, result.tags, strict=True)
            if self.scheme:
                entity_pairs += _entity_pairs(example.target, result.tags)
        by_word = ConfusionMatrix(tag_pairs)
        if not self.scheme:
            return by_word.score(name, {"accuracy": by_word.accuracy}, len(examples))
        by_entity = ConfusionMatrix(entity_pairs, nothing=OUTSIDE)
        metrics = by_entity.rates(by_entity.labels) | {"accuracy": by_word.accuracy}
        return by_entity.score(name, metrics, len(examples))

    def guessing_score(self, examples: list[Example]) -> float:
        """The commonest tag finds no entity."""
        return 0.0 if self.scheme else share_of_commonest(tag for example in examples for tag in example.target)


def _line_break_in(texts: list[Tagged], rows: list[list[str]]) -> LineBreak:
    """A model reads across lines only if it has learnt to, and so it is with entities that go on in the next line."""
    after_breaks = [tags[line.start] for text, tags in zip(texts, rows, strict=True) for line in text.lines[1:]]
    if not after_breaks:
        return "ends_text"
    return "space" if any(tag.startswith("I") for tag in after_breaks) else "ends_entity"


def _windows(values: Segment, scored_units: Int64s, targets: Int64s, backbone: Backbone) -> list[Item]:
    items = []
    for window in cover(len(values), backbone.room(1), backbone.is_causal):
        first_word, past_words = scored_units.searchsorted([window.kept.start, window.kept.stop])
        if first_word < past_words:
            rows = scored_units[first_word:past_words] - window.read.start
            sequence = backbone.joined(values[window.read], summary=False, units=rows)
            items.append(Item([sequence], targets[first_word:past_words]))
    return items


def _checked_bio(record: Record, tags: list[str]) -> list[str]:
    for tag in tags:
        if not entities.are_entity_tags([tag]):
            cure = "Correct it, remove a title, or check the column."
            raise record.fault(f"the model tags entities, and {brief(tag)} is no such tag. {cure}")
    return entities.as_bio(tags)


def _entities_in(text: Tagged, tags: list[str], probabilities: list[float]) -> list[Entity]:
    """An entity is as probable as its least probable tag."""
    found = []
    for chunk in entities.chunks_of(tags):
        start, _ = text.offsets[chunk.first]
        _, end = text.offsets[chunk.end - 1]
        probability = min(probabilities[chunk.first : chunk.end])
        found.append(Entity(text.text[start:end], start, end, probability, chunk.label))
    return found


def _entity_pairs(true_tags: list[str], predicted_tags: list[str]) -> list[tuple[str, str]]:
    """The true and the predicted label of each span that is an entity on either side."""
    true = _labels_by_span(true_tags)
    predicted = _labels_by_span(predicted_tags)
    return [(true.get(span, OUTSIDE), predicted.get(span, OUTSIDE)) for span in true | predicted]


def _labels_by_span(tags: list[str]) -> dict[tuple[int, int], str]:
    return {(chunk.first, chunk.end): chunk.label for chunk in entities.chunks_of(tags)}
