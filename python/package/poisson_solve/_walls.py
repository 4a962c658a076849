"""The conditions on walls and on regions."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._fields import Field


@dataclass(frozen=True)
class Neumann:
    """A surface with a given inflow `k du/dn` for each unit of area."""

    inflow: Field = 0.0


@dataclass(frozen=True)
class Robin:
    """A surface whose inflow is `transfer (ambient - u)`, as for cooling by convection."""

    transfer: Field
    ambient: Field


@dataclass(frozen=True)
class Floating:
    """A region that is a conductor of unknown value, from which `flow` comes in all."""

    flow: float = 0.0


Condition = Field | Neumann | Robin | Floating
Conditions = Condition | Mapping[str, Condition]
