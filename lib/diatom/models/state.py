"""What a model learns: how it is declared, and how it becomes JSON and arrays and back again.

The annotations say what to do. State is made of np.ndarray, plain JSON values, and any nesting of
dataclass, list, tuple, dict and `X | None`. In the JSON, an array is its name among the arrays.
"""

from dataclasses import MISSING, field, fields, is_dataclass
from functools import cached_property
from types import NoneType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from diatom.errors import DiatomError

Arrays = dict[str, np.ndarray]


def learnt(default: Any = MISSING) -> Any:
    """Declares an attribute that `fit` sets and `save` keeps: `idf_: np.ndarray = learnt()`."""
    return field(default=default, init=False, repr=False, metadata={"learnt": True})


def pack(model: Any) -> tuple[dict[str, Any], Arrays]:
    """The learnt attributes that `model` has, as JSON and the arrays that it names."""
    arrays: Arrays = {}
    held = {name: hint for name, hint in _declared(model).items() if name in vars(model)}
    for name in sorted(vars(model).keys() - held.keys()):
        if name.endswith("_") and not isinstance(getattr(type(model), name, None), cached_property):
            raise DiatomError(
                f"{name} would be lost on saving. Declare it in the dataclass "
                f"{type(model).__name__}, as in `{name}: np.ndarray = learnt()`."
            )
    return {n: _packed(getattr(model, n), hint, n, arrays) for n, hint in held.items()}, arrays


def restore(model: Any, packed: dict[str, Any], arrays: Arrays) -> None:
    """Give `model` the learnt attributes that `pack` took."""
    for name, hint in _declared(model).items():
        if name in packed:
            setattr(model, name, _unpacked(packed[name], hint, arrays))


def _declared(model: Any) -> dict[str, Any]:
    hints = get_type_hints(type(model))
    return {f.name: hints[f.name] for f in fields(model) if f.metadata.get("learnt")}


def _packed(value: Any, hint: Any, name: str, arrays: Arrays) -> Any:
    if value is None:
        return None
    hint = _without_none(hint)
    if hint is np.ndarray:
        while name in arrays:  # a dictionary's keys may hold dots themselves
            name += "+"
        arrays[name] = np.array(value, order="C")
        return name
    if is_dataclass(hint):
        value = {f.name: getattr(value, f.name) for f in fields(hint) if f.init}
    if (parts := _parts(value, hint)) is None:
        return value.item() if isinstance(value, np.generic) else value
    done = {key: _packed(part, of, f"{name}.{key}", arrays) for key, part, of in parts}
    return done if isinstance(value, dict) else list(done.values())


def _unpacked(value: Any, hint: Any, arrays: Arrays) -> Any:
    if value is None:
        return None
    hint = _without_none(hint)
    if hint is np.ndarray:
        return arrays[value]
    if (parts := _parts(value, hint)) is None:
        return value
    done = {key: _unpacked(part, of, arrays) for key, part, of in parts}
    if get_origin(hint) is dict:  # JSON makes every key a string
        return {int(key) if get_args(hint)[0] is int else key: part for key, part in done.items()}
    return hint(**done) if isinstance(value, dict) else get_origin(hint)(done.values())


def _parts(value: Any, hint: Any) -> list[tuple[Any, Any, Any]] | None:
    """The key, value and annotation of each part of a container; None for a plain value."""
    container, inner = get_origin(hint), get_args(hint)
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        return [(key, part, hints[key]) for key, part in value.items()]
    if container is dict:
        return [(key, part, inner[1]) for key, part in value.items()]
    if container in (list, tuple):
        each = inner if container is tuple and ... not in inner else inner[:1] * len(value)
        return list(zip(range(len(value)), value, each, strict=True))
    return None


def _without_none(hint: Any) -> Any:
    """X, from `X | None`. Any wider union is taken for plain JSON."""
    others = [option for option in get_args(hint) if option is not NoneType]
    return others[0] if get_origin(hint) is Union and len(others) == 1 else hint
