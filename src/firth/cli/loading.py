"""The options by which a command loads its model, and the narrowing of that model to the kind that it needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError, option
from firth.cli.arguments import Device, Precision
from firth.methods.applicability import LOADING, refuse_unused

if TYPE_CHECKING:
    from firth.models.encoder import Encoder
    from firth.models.searchable import Searchable

AnyModel: TypeAlias = "firth.Vectors | firth.LanguageModel | firth.TaskModel"


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class HubOptions:
    revision: str | None = None
    """The branch, tag or commit of a Hugging Face id. The same as ID@REVISION."""
    subfolder: str | None = None
    """The folder within the id that holds the model. The same as ID/SUBFOLDER."""

    def named(self, model: str) -> str:
        """A name of the model that needs neither option."""
        if self.revision is None and self.subfolder is None:
            return model
        from firth.formats.huggingface.hub_names import located

        return str(located(model, self.revision, self.subfolder))

    def named_if_given(self, model: str | None) -> str | None:
        names = self.all_named([] if model is None else [model])
        return names[0] if names else None

    def all_named(self, models: list[str]) -> list[str]:
        if len(models) != 1:
            cure = "Write each as ID/SUBFOLDER@REVISION." if models else "Name the model, or leave it out."
            for keyword in ("revision", "subfolder"):
                if getattr(self, keyword) is not None:
                    raise InvalidValueError(f"{option(keyword)} is for one model, not {len(models)}. {cure}")
        return list(map(self.named, models))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Loading(HubOptions):
    device: Device = None
    precision: Precision = None
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """Whether a published model reads text in lower case. By default as it was published."""

    def opened(self, names: list[str]) -> "dict[str, AnyModel | Searchable]":
        from firth.models.loading import model_of

        loaded = {
            name: firth.load(full_name, device=self.device, precision=self.precision, lowercase=self.lowercase)
            for name, full_name in zip(names, self.all_named(names), strict=True)
        }
        models = list(map(model_of, loaded.values()))
        if not any(map(_has_network, models)):
            are_vectors = all(isinstance(model, firth.Vectors) for model in models)
            subject = "static vectors" if are_vectors else "a linear classifier"
            refuse_unused({"device": self.device, "precision": self.precision}, (), subject, LOADING)
        return loaded

    def models(self, names: list[str]) -> dict[str, AnyModel]:
        """Of a collection, its model."""
        from firth.models.loading import model_of

        return {name: model_of(loaded) for name, loaded in self.opened(names).items()}

    def model(self, name: str) -> AnyModel:
        return self.models([name])[name]

    def encoder(self, name: str) -> "Encoder":
        """Of a task model, its first encoder."""
        from firth.models.task_model import encoder_of

        return encoder_of(self.model(name))

    def table(self, name: str) -> "firth.Vectors":
        """Static vectors, or a language model's table of words."""
        from firth.models.lookup_tables import table_of

        return table_of(self.encoder(name))

    def language_model(self, name: str) -> "firth.LanguageModel":
        encoder = self.encoder(name)
        if not isinstance(encoder, firth.LanguageModel):
            raise InvalidValueError(
                f"{name} holds static vectors, and this needs a language model. Try rnnlm, or a BERT or GPT."
            )
        return encoder

    def task_model(self, name: str) -> "firth.TaskModel":
        model = self.model(name)
        if not isinstance(model, firth.TaskModel):
            raise InvalidValueError(f"{name} has no task. Train it on one with firth finetune.")
        return model


def _has_network(model: AnyModel) -> bool:
    if isinstance(model, firth.TaskModel):
        return model.info()["head"] == "bilstm" or any(encoder.is_contextual for encoder in model.encoders)
    return not isinstance(model, firth.Vectors)


USUAL_LOADING = Loading()
USUAL_HUB = HubOptions()
