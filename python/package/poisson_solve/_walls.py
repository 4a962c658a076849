"""The conditions on the walls."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._fields import Field, NativeField, field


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
NativeCondition = tuple[str, str, list[NativeField]]


def conditions(bc: Conditions) -> list[NativeCondition]:
    """The walls' names, the kind of condition and its fields, for each entry of `bc`."""
    entries = bc.items() if isinstance(bc, Mapping) else [("all", bc)]
    native = []
    for walls, condition in entries:
        kind, parts = _split(condition)
        native.append((walls, kind, [field(part, f"the condition on {walls}") for part in parts]))
    return native


def _split(condition: Condition) -> tuple[str, list[Field]]:
    if isinstance(condition, Neumann):
        return "neumann", [condition.inflow]
    if isinstance(condition, Robin):
        return "robin", [condition.transfer, condition.ambient]
    if isinstance(condition, str):
        kind, *parts = condition.strip().split(":")
        if kind in ("neumann", "robin", "periodic", "dirichlet"):
            return kind, [*parts]
    return "value", [condition]
