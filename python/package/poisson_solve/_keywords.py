"""Checks the keywords that the solvers share, and answers a slip in the caller's terms."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _native
from ._arrays import Floats, floats
from ._options import Options

# The types that each option takes, and how a message names them.
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(["rtol", "atol"], ((Real, np.ndarray), "a number")),
    **dict.fromkeys(
        ["maxiter", "threads", "block_size"], ((Integral, type(None)), "a whole number or None")
    ),
    **dict.fromkeys(["precond", "method", "storage"], ((str,), 'a name such as "auto"')),
    "balance": ((bool, np.bool_), "True or False"),
}
# What other solvers, and the command line, call our options.
_SYNONYMS = {
    "tol": "rtol",
    "max_iter": "maxiter",
    "max_iterations": "maxiter",
    "preconditioner": "precond",
    "workers": "threads",
    "conductivity": "k",
}


def native_options(given: Mapping[str, Any], kind: type = Options) -> _native.Options:
    check_names(given, kind.__annotations__)
    converted = dict(given)
    for name, value in given.items():
        if name not in _TYPES:
            converted[name] = None if value is None else _table(value, name)
            continue
        types, wanted = _TYPES[name]
        if not isinstance(value, types):
            raise TypeError(f"{name} must be {wanted}, but is {value!r}")
    return _native.Options(**converted)


def _table(values: object, name: str) -> Floats:
    array = floats(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} has the shape {array.shape}; give a table of rows")
    return array[:, None] if array.ndim == 1 else array


def check_names(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            meant = _SYNONYMS.get(name)
            advice = f"use {meant}=" if meant in known else f"the options are {', '.join(known)}"
            raise TypeError(f"there is no option {name}= here; {advice}")


def axis_name(axis: object) -> str:
    """A number is refused, because NumPy's axis 0 is y or z and many a user's is x."""
    if not isinstance(axis, str):
        raise TypeError(
            f'axis must be a name such as "x", but is {axis!r}; '
            "arrays are indexed [y, x] or [z, y, x]"
        )
    return axis
