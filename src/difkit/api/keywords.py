"""Show a public function's `**options` as keywords, to editors, `help` and type checkers."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Declared = TypeVar("Declared", bound=Callable[..., Any])


def declaration(declared: Declared) -> Callable[[Any], Declared]:
    """Return a decorator that gives a function the signature and docstring of `declared`.

    The function is not wrapped, so it still gets only the keywords that were given, mistyped ones included.
    """

    def declare(function: Any) -> Declared:
        function.__signature__, function.__doc__ = inspect.signature(declared), declared.__doc__
        return function

    return declare
