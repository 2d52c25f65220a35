"""What every group of settings shares: lenient spelling, and errors that name the option."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from difkit.errors import InputError, suggestion


def _as_text(value: object) -> object:
    return value if value is None or isinstance(value, str) else str(value)


def _as_texts(value: object) -> object:
    if value is None:
        return ()
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value)) if several else (str(value),)  # type: ignore[call-overload]


def _split_commas(value: object) -> object:
    texts: Any = _as_texts(value)
    return tuple(part.strip() for text in texts for part in text.split(",") if part.strip())


def _split_if_alone(value: object) -> object:
    texts: Any = _as_texts(value)
    return _split_commas(texts) if len(texts) == 1 else texts


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


# A name or label. Numbers and paths are taken as their text.
Text = Annotated[str | None, BeforeValidator(_as_text)]
# One value or several; on the command line the option may be repeated.
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
# The same, and each value may also be a comma-separated list.
CommaList = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
# One comma-separated list, or several values that may hold commas.
Phrases = Annotated[tuple[str, ...], BeforeValidator(_split_if_alone)]
# Put beside a Literal, so that the choice may be typed in any case.
AnyCase = BeforeValidator(_lower)


def option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    """Declare a setting. The description is its --help text, its docstring and its row in the manual."""
    return Field(default, title=metavar, description=description, **limits)


def flag(name: str) -> str:
    """Return the command line's spelling of a setting."""
    return "--" + name.replace("_", "-")


class Settings(BaseModel):
    """A frozen group of settings. Each field is a keyword argument and a command-line option."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, options: Mapping[str, object]) -> Self:
        """Validate `options`, raising InputError with the option's name and what it accepts."""
        try:
            return cls.model_validate(options)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        if not problem["loc"]:
            raise InputError(reason)
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise InputError(f"There is no option '{name}'. {suggestion(name, cls.model_fields)}")
        if problem["type"] == "missing":
            raise InputError(f"{flag(name)} is needed. {cls.model_fields[name].description}")
        reason = reason.replace("Input should", "It should").rstrip(".")
        raise InputError(f"{flag(name)} cannot be {problem['input']!r}. {reason}" + "." * (reason[-1] != "?"))

    def changed(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)
