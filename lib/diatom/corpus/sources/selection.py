"""Which of a source's items are kept."""

from collections.abc import Mapping

from diatom.errors import DiatomError


def check_top_items(top_items: int | None) -> None:
    """Called before the first pass, which may take an hour."""
    if top_items is not None and top_items < 1:
        raise DiatomError(f"top_items must be at least 1, not {top_items}.")


def most_reviewed(sizes: Mapping[str, int], top_items: int | None) -> set[str]:
    """The `top_items` items with the most reviews, or all of them. Ids break a tie."""
    return set(sorted(sizes, key=lambda item: (-sizes[item], item))[:top_items])
