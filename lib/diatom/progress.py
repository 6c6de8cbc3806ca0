"""The bar that a long step shows, with the time that it has left."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any

_DELAY = 3  # seconds; a quicker step shows none


def bar(name: str, total: int | None, unit: str, things: Iterable[Any] | None = None) -> Any:
    """A tqdm bar, which is drawn only in a terminal or a notebook, and goes when it is done."""
    from tqdm.auto import tqdm

    options = {"delay": _DELAY, "leave": False, "disable": None, "smoothing": 0.1}
    return tqdm(things, desc=name, total=total, unit=unit, **options)


def over[T](things: Iterable[T], name: str, unit: str, few: int) -> Iterator[T]:
    """`things`, with a bar if they are known to be more than `few`."""
    if isinstance(things, Sized) and len(things) > few:
        return iter(bar(name, len(things), unit, things))
    return iter(things)
