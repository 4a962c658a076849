"""The conditions on the walls."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._fields import Field, field


@dataclass(frozen=True)
class Neumann:
    """A wall with a given inflow `k du/dn` for each unit of area."""

    inflow: Field = 0.0


@dataclass(frozen=True)
class Robin:
    """A wall whose inflow is `transfer (ambient - u)`, as for cooling by convection."""

    transfer: Field
    ambient: Field


Condition = Field | Neumann | Robin
Conditions = Condition | Mapping[str, Condition]


def conditions(bc: Conditions) -> list[tuple[str, Condition]]:
    """The walls' names and their condition, with its arrays converted, for each entry of `bc`."""
    entries = bc.items() if isinstance(bc, Mapping) else [("all", bc)]
    return [(walls, _converted(walls, condition)) for walls, condition in entries]


def _converted(walls: object, condition: Condition) -> Condition:
    if not isinstance(walls, str):
        raise TypeError(f'bc names walls by strings such as "left" or "left,top", not {walls!r}')
    name = f"the condition on {walls}"
    if isinstance(condition, Neumann):
        return Neumann(field(condition.inflow, name))
    if isinstance(condition, Robin):
        return Robin(field(condition.transfer, name), field(condition.ambient, name))
    return field(condition, name)
