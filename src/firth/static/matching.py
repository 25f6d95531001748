"""`Match` on static vectors: the loss of `Contrastive`, on a user's pairs."""

from dataclasses import dataclass, fields, replace

from firth.methods.applicability import Purpose, refuse_unused
from firth.methods.tasks import Match
from firth.models.tasks.cosine_definition import CosineDefinition
from firth.models.tasks.cosine_training import DevScore, TunedEncoder
from firth.models.tasks.definition import Example
from firth.models.tasks.pair_table import PairTable
from firth.models.vectors.vectors import Vectors
from firth.runtime.run import Run
from firth.static.contrastive.pairs import train_on_pairs

SETTINGS = ("epochs", "batch_size", "learning_rate", "temperature")  # of the task's, those that a table has use for


@dataclass(frozen=True)
class StaticPairTuner:
    task: Match
    run: Run
    start: Vectors

    @classmethod
    def planned(cls, task: Match, run: Run, start: Vectors) -> "StaticPairTuner":
        given = {field.name: getattr(task, field.name) for field in fields(task)} | run.hardware._asdict()
        purposes = {name: Purpose("a transformer", default=getattr(Match, name, None)) for name in given}
        refuse_unused(given, SETTINGS, "static vectors", purposes)
        return cls(task, run, start)

    def tuned(self, definition: CosineDefinition, examples: list[Example], dev_score: DevScore | None) -> TunedEncoder:
        main_score = (lambda vectors: dev_score(vectors).score or 0.0) if dev_score else None
        settings = {name: getattr(self.task, name) for name in SETTINGS}
        vectors = train_on_pairs(self.start, PairTable(examples), self.run, score=main_score, **settings)
        run = vectors.info()["history"][-1]
        history = {
            "stopped": run["stopped"],
            "dev_scores": run["dev_scores"],
            "dev": dev_score(vectors).as_json() if dev_score else None,
        }
        return TunedEncoder(vectors, replace(self.task, **{name: run["settings"][name] for name in SETTINGS}), history)
