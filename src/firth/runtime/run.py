"""How a run is carried out, whatever its method."""

from dataclasses import dataclass, field
from typing import NamedTuple

from firth.base.errors import check_flag, check_integer, check_number
from firth.base.options import SEED, ComputePrecision
from firth.runtime.checkpoints import Checkpoints
from firth.runtime.cluster import Cluster
from firth.runtime.machine import thread_count


class HardwareRequest(NamedTuple):
    """What the user asked for. None leaves the choice to whoever runs a network."""

    device: str | None = None
    precision: ComputePrecision | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    threads: int
    seed: int = SEED
    minutes: float | None = None
    hardware: HardwareRequest = field(default_factory=HardwareRequest)
    deterministic: bool = False
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    progress: bool = False

    @staticmethod
    def checked(
        *,
        threads: int | None = None,
        seed: int = SEED,
        minutes: float | None = None,
        device: str | None = None,
        precision: ComputePrecision | None = None,
        deterministic: bool = False,
        checkpoints: Checkpoints | None = None,
        progress: bool = False,
    ) -> "Run":
        """A run from a user's options, which are checked and given their defaults."""
        return Run(
            threads=thread_count(threads),
            seed=check_integer("seed", seed, least=0),
            minutes=None if minutes is None else check_number("minutes", minutes),
            hardware=HardwareRequest(device, precision),
            deterministic=check_flag("deterministic", deterministic),
            checkpoints=checkpoints or Checkpoints(),
            progress=progress,
        )

    @property
    def cluster(self) -> Cluster:
        """The processes that share the run. Under torchrun, their first exchange waits for all of them."""
        return Cluster.current()

    def options(self) -> dict[str, object]:
        """The options that only some methods take, by their keywords."""
        return {"minutes": self.minutes, "deterministic": self.deterministic, **self.hardware._asdict()}
