"""Show a public function's `**options` as keywords, to editors, `help` and type checkers."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Declaration = TypeVar("Declaration", bound=Callable[..., Any])


def declared_as(declaration: Declaration) -> Callable[[Any], Declaration]:
    """Give a function the signature and docstring that docs/make_options.py wrote for it in `signatures`.

    The function is not wrapped, so it still gets only the keywords that were given, mistyped ones included.
    """

    def declare(function: Any) -> Declaration:
        function.__signature__, function.__doc__ = inspect.signature(declaration), declaration.__doc__
        return function

    return declare
