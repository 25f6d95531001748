"""What all ways to train a transformer's text vectors share: the copy, its prompts, the defaults and the trainer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from firth.base.arrays import Flags, Int64s
from firth.base.errors import InvalidValueError, option
from firth.data.scores import Score
from firth.formats.huggingface import sentence_modules
from firth.methods.neural import TrainerSettings
from firth.models.encoder import Encoder
from firth.models.prompts import prompt_text
from firth.neural.engines.hardware import Hardware
from firth.neural.sentence.losses import matching_loss
from firth.neural.sentence.sentence_network import FramedText, SentenceNetwork
from firth.neural.training.batch_queue import EpochBatches
from firth.neural.training.job import Job
from firth.neural.training.trainer import Trainer
from firth.neural.transformer.pooling import TextPooling
from firth.neural.transformer.pretraining import weights
from firth.neural.transformer.projection import Projection
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.run import Run

USUAL_WINDOW = 512
LEAST_DIM = 16  # a narrower model gets no higher rate
TEMPERATURE = 0.05  # sentence-transformers' scale of 20, with which most encoders were trained
BATCH_SIZE = 32


class SentenceBatch(NamedTuple):
    texts: list[FramedText]
    loss: Callable[[Tensor], Tensor]  # the mean loss, from the vectors of the texts
    tokens: int  # its share of the epoch's

    def to(self, device: torch.device) -> Self:
        """Nothing moves, since the network and the loss make their tensors where the weights are."""
        return self


def matching_batch(
    questions: list[FramedText],
    candidates: list[FramedText],
    *,
    targets: Int64s,
    ignored: Flags,
    temperature: float,
    tokens: int,
) -> SentenceBatch:
    def loss(vectors: Tensor) -> Tensor:
        of_questions, of_candidates = vectors.split([len(questions), len(candidates)])
        target_tensor = torch.from_numpy(targets).to(vectors.device)
        is_ignored = torch.from_numpy(ignored).to(vectors.device)
        return matching_loss(of_questions, of_candidates, target_tensor, is_ignored, temperature)

    return SentenceBatch([*questions, *candidates], loss, tokens)


@dataclass(frozen=True)
class EncoderTuning:
    start: TransformerParts
    window: int  # the longest sequence in training
    hardware: Hardware
    run: Run

    @staticmethod
    def planned(start: Encoder, run: Run, *, window: int | None, subject: str) -> "EncoderTuning":
        """By default the window is the one that a sentence encoder states."""
        if not isinstance(start, TransformerModel):
            name = start.info()["method"] or "imported vectors"
            raise InvalidValueError(
                f"{subject} trains a copy of the model, and firth cannot train {name} so. Start from a BERT, one of "
                "its relatives such as all-MiniLM-L6-v2, or a GPT."
            )
        parts = start.parts
        if "lacks" in parts.pooling:
            cause = f"This model's own pooling needs {parts.pooling['lacks']}, which firth does not have"
            raise InvalidValueError(f"{cause}. Train it with sentence-transformers, or start from another.")
        positions = parts.architecture.positions
        if window and window > positions:
            raise InvalidValueError(f"The model reads {positions} pieces at once. Lower {option('window')}.")
        usual_window = min(parts.pooling.get("max_seq_length", USUAL_WINDOW), USUAL_WINDOW, positions)
        hardware = Hardware.choose(*run.hardware)
        if run.hardware.precision is None:
            hardware = hardware.for_fine_tuning(run.threads)
        return EncoderTuning(parts, window or usual_window, hardware, run)

    @property
    def room(self) -> int:
        """The pieces that fit into the window, with those of a prompt."""
        return self.window - self.start.template.single.size

    def rate(self, times_dim: float) -> float:
        return times_dim / max(self.start.architecture.dim, LEAST_DIM)

    def pooling(self, prompt: str | None) -> TextPooling:
        """The start's way to read a text with the prompt of that name, or with its default one."""
        start = self.start
        own = start.pooling
        text = prompt_text(own.get("prompts", {}), prompt, own.get("default_prompt"))
        return TextPooling(start, own, Projection(own, start.pooling_weights, start.architecture.dim), text)

    def fit(
        self,
        settings: TrainerSettings,
        batches: EpochBatches,
        *,
        tokens: int,
        dev_score: Callable[[Encoder], Score] | None,
        layer_decay: float = 1.0,
    ) -> tuple[TransformerModel, dict[str, Any]]:
        """The copy as it was after its best epoch, and the history of the run. `tokens` are those of an epoch."""
        with self.hardware.reserved(self.run):
            network = SentenceNetwork(self._copy(), self.hardware)
            network.transformer.set_dropout(settings.dropout)

            def summed_loss(batch: SentenceBatch, carried: None) -> tuple[Tensor, None]:
                return batch.loss(network(batch.texts)) * batch.tokens, None

            job = Job(
                network=network,
                loss=summed_loss,
                batches=batches,
                tokens=tokens,
                dev_score=(lambda report: dev_score(network.as_model()).as_json()) if dev_score else None,
                rate_shares={weight: layer_decay**depth for weight, depth in network.transformer.depths().items()},
            )
            history = Trainer(job, settings, self.hardware, self.run).fit()
        del history["dev_losses"]  # they only repeat the scores
        return network.requires_grad_(False).as_model(), history

    def _copy(self) -> TransformerParts:
        """It lacks BERT's heads of pretraining, which this training would spoil."""
        start = self.start
        architecture = start.architecture
        outputs = [name for name in architecture.outputs if architecture.is_causal or name == "pooler"]
        pooling = start.pooling.copy()
        pooling.pop("similarity", None)  # it is the cosine from now on
        pooling["max_seq_length"] = max(pooling.get("max_seq_length", 0), self.window)
        return replace(
            start, network=weights.continued(start.network, outputs, len(start.tokenizer), []), pooling=pooling
        )


def is_sentence_encoder(model: Encoder) -> bool:
    """Whether it is a transformer that firth can train, and that was trained to embed texts."""
    if not isinstance(model, TransformerModel):
        return False
    pooling = model.parts.pooling
    return "lacks" not in pooling and pooling != sentence_modules.plain()
