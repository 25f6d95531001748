"""What every method's dataclass has."""

from dataclasses import dataclass, fields
from types import ModuleType
from typing import Annotated, Any, ClassVar

from firth.methods.bounds import Bounds, checked

MOST_WINDOW = 10_000

Window = Annotated[int, Bounds(most=MOST_WINDOW)]
Epochs = Annotated[int, Bounds(most=100_000)]


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to turn a corpus into a model."""

    name: ClassVar[str]  # on the command line and in saved models
    implementation: ClassVar[str]  # "module:name", imported when it is needed
    trainer: ClassVar[str]  # "module:class", which carries out its runs
    options: ClassVar[frozenset[str]]  # of those that only some methods take
    needs_pytorch: ClassVar[bool] = False
    reads_pieces: ClassVar[bool] = False  # from the text as it was written, and not a corpus's words

    @classmethod
    def learns_in_steps(cls) -> bool:
        """For firth's own use: such a method has checkpoints, and can go on from an earlier model."""
        return "start" in cls.options

    def __post_init__(self) -> None:
        for field in fields(self):
            value = checked(field.name, getattr(self, field.name), field.type)
            object.__setattr__(self, field.name, value)  # the dataclass is frozen


def named_in(module: ModuleType) -> dict[str, Any]:
    """The methods or tasks of a module, by their names, in the order in which it defines them."""
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Method)]
    return {kind.name: kind for kind in classes if "name" in vars(kind)}
