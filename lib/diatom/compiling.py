"""The one way in which the kit compiles a function."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(**options)`, keeping the machine code for later runs wherever it can be kept."""
    if options.get("fastmath"):
        # A compiled caller links in a copy that is optimised again, and so rounds differently.
        # Which copy runs depends on what came from the cache, so there must be only one.
        options["inline"] = "always"

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # numba may write neither beside the source nor in the user's cache
            return numba.njit(**options)(function)

    return compile_function
