"""What a model offers so that it can be mixed: its likelihood under any weights on the ballots."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

from stagewise._data.rankings import Rankings
from stagewise._estimator.serialization import Document
from stagewise._models.base import RankingModel, Section
from stagewise._runtime.budget import Budget
from stagewise._runtime.status import Status
from stagewise._runtime.typing import Floats

if TYPE_CHECKING:
    from stagewise._models.utility.existence import Cause


@dataclass(frozen=True)
class Component(ABC):
    """A model's parameters, bound to some ballots. ``shares`` gives each ballot a weight."""

    limits: ClassVar[tuple[float, float]]
    """Lower and upper bounds on the continuous parameters."""

    data: Rankings
    threads: int
    free: Floats
    """The continuous parameters."""
    status: Status | None = field(default=None, kw_only=True)
    """How the M step that gave it ended."""

    @classmethod
    @abstractmethod
    def uniform(cls, data: Rankings, threads: int) -> Self:
        """The component under which every ordering is equally likely."""

    @abstractmethod
    def scores(self) -> Floats:
        """Each ballot's log-probability."""

    @abstractmethod
    def gradient(self, shares: Floats) -> Floats:
        """Gradient of the weighted log-likelihood in the continuous parameters."""

    @abstractmethod
    def curvature(self) -> Floats:
        """A rough second derivative per ballot, for each continuous parameter."""

    @abstractmethod
    def refitted(self, shares: Floats, alpha: float, budget: Budget) -> Self:
        """The M step, for shares that add up to 1. It never lowers the weighted likelihood."""

    def neighbours(self, shares: Floats) -> list[Self]:
        """Nearby components that no M step would reach."""
        return []


class Mixable(RankingModel):
    _component: ClassVar[type[Component]]

    @classmethod
    @abstractmethod
    def _from_component(cls, component: Any) -> Self:
        """Build a fitted model from an instance of ``_component``."""

    @classmethod
    def _usable_in_mixture(cls, data: Rankings) -> Rankings:
        cls._check_size(len(data.items))
        return cls._usable(data)

    @classmethod
    def _why_unbounded_in_mixture(
        cls, components: list[Self], data: Rankings, budget: Budget
    ) -> "Cause | None":
        """Why a mixture without a prior has no finite maximum, if it has none."""
        return None

    def _is_at_maximum(self, data: Rankings, alpha: float) -> bool:
        """Whether an M step on these weighted ballots would leave the model unchanged."""
        return True

    def _component_section(self, heading: str, appearances: list[float] | None) -> Section:
        return [heading, *self._item_table(appearances)]

    def _component_figures(self) -> Document:
        return {field.name: field.shown(self) for field in self._parameters}
