"""Settings as the words of a command line, ready to paste."""

import re
import shlex
from collections.abc import Collection, Iterable

from difkit.errors import Remedy
from difkit.settings.base import Settings, flag


def quoted(text: str) -> str:
    """Return `text` as one word of a shell."""
    if re.fullmatch(r"[\w.,:=/+-]+", text):
        return text
    # Every common shell accepts double quotation marks, but a few characters stay active inside them.
    return shlex.quote(text) if re.search(r'["$`\\!]', text) else f'"{text}"'


def typed(value: object) -> str:
    """Return a setting's value as one would type it."""
    if isinstance(value, tuple):
        return ", ".join(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_options(name: str, value: object) -> list[str]:
    """Return the option with its value, once for each if there are several.

    >>> as_options("levels", ["-1", "not at all"])
    ['--levels=-1', '--levels "not at all"']
    """
    if value is True:
        return [flag(name)]
    texts = map(typed, value if isinstance(value, list | tuple) else [value])
    return [flag(name) + ("=" if text.startswith("-") else " ") + quoted(text) for text in texts]


def command_line(words: Iterable[str], settings: Settings) -> str:
    """Return the command that starts with `words` and gives the settings that differ from their defaults."""
    options = []
    for name, value in settings.changed().items():
        is_list = name == "methods" or "," in (type(settings).model_fields[name].title or "")
        options += as_options(name, ",".join(value) if is_list and isinstance(value, tuple) else value)
    return " ".join([*map(quoted, words), *options])


def python_call(function: str, data: Iterable[str], settings: Settings) -> str:
    """Return the call of `difkit.FUNCTION` with the source text `data` and the settings that are not the defaults."""
    changed = settings.changed().items()
    keywords = (f"{k}={v[0] if isinstance(v, tuple) and len(v) == 1 else v!r}" for k, v in changed)
    return f"difkit.{function}({', '.join([*data, *keywords])})"


def remedy_options(remedy: Remedy, settings: type[Settings]) -> list[str]:
    """Return the options that a remedy adds."""
    return [
        option
        for name, value in remedy.settings.items()
        if value is not None and value != settings.model_fields[name].default
        for option in as_options(name, value)
    ]


def worded(remedy: Remedy, settings: type[Settings], given: Collection[str]) -> str:
    """Return a remedy in lines. An option that was `given` must go first, since many add up if repeated."""
    removed = [f"  remove {flag(name)}" for name in remedy.settings if name in given]
    added = [f"  add {option}" for option in remedy_options(remedy, settings)]
    return "\n".join([f"{remedy.label}:", *removed, *added])
