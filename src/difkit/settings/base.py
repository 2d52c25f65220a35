"""What every group of settings shares: lenient spelling, and errors that name the option."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from difkit.errors import InputError, did_you_mean, suggestion


def _as_text(value: object) -> object:
    return value if value is None or isinstance(value, str) else str(value)


def listed(value: object) -> list[Any]:
    """Return the entries of a list, or a single value as a list of one."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _as_texts(value: object) -> tuple[str, ...]:
    return () if value is None else tuple(map(str, value if isinstance(value, Mapping) else listed(value)))


def _split_commas(value: object) -> tuple[str, ...]:
    return tuple(part.strip() for text in _as_texts(value) for part in text.split(",") if part.strip())


def _split_if_alone(value: object) -> tuple[str, ...]:
    texts = _as_texts(value)
    return _split_commas(texts) if len(texts) == 1 else texts


def _as_pairs(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    joined = {name: "blank" if given is None else ",".join(_as_texts(given)) for name, given in value.items()}
    return [f"{name}={text}" for name, text in joined.items()]


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


class Takes(str):
    """Put beside a setting's type: the wider type that its keyword accepts, as api/signatures.py shows it."""


# A name or label. Numbers and paths are taken as their text.
Text = Annotated[str | None, BeforeValidator(_as_text), Takes("Label | None")]
File = Annotated[Text, Takes("PathLike | None")]
# One value or several; on the command line the option may be repeated.
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts), Takes("Label | Iterable[Label] | None")]
# The same, and each value may also be a comma-separated list.
CommaList = Annotated[Texts, BeforeValidator(_split_commas)]
# One comma-separated list, or several values that may hold commas.
Phrases = Annotated[Texts, BeforeValidator(_split_if_alone)]
# Texts such as NAME=VALUE, which Python may also give as a mapping.
Pairs = Annotated[Texts, BeforeValidator(_as_pairs), Takes("str | Iterable[str] | Mapping[Any, Any] | None")]
# Put beside a Literal, so that the choice may be typed in any case.
AnyCase = BeforeValidator(_lower)


def option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    """Declare a setting. The description is its --help text, its docstring and its row in the manual."""
    return Field(default, title=metavar, description=description, **limits)


def flag(name: str) -> str:
    """Return the command line's spelling of a setting."""
    return "--" + name.replace("_", "-")


def allowed(name: str, choices: list[str]) -> str:
    """Return the choice nearest to `name`, if one is near, and then all of them."""
    return f"{did_you_mean(name, choices)} Choose from: {', '.join(choices)}.".lstrip()


class Settings(BaseModel):
    """A frozen group of settings. Each field is a keyword argument and a command-line option."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, given: object, where: str = "") -> Self:
        """Validate the options `given`, raising InputError with the option's name and what it accepts.

        `where` names a table of a file, as in "[data]". Messages then speak of its keys, not of options.
        """
        try:
            return cls.model_validate(given)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
        if isinstance(refusal := problem.get("ctx", {}).get("error"), InputError):
            # A remedy changes keywords, which a file's keys are not.
            raise InputError(refusal.cause) if where else refusal
        if problem["type"] == "model_type":
            raise InputError(f"In {where}, {given!r} should be a table of keys and values.")
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should").rstrip(".")
        if not problem["loc"]:
            raise InputError(f"In {where}: {reason}." if where else f"{reason}.")
        name, known = str(problem["loc"][0]), list(cls.model_fields)
        if problem["type"] == "extra_forbidden":
            if where:
                raise InputError(f"In {where} there is no key '{name}'. {allowed(name, known)}")
            raise InputError(f"There is no option '{name}'. {suggestion(name, known)}")
        subject = f"In {where}, '{name}'" if where else flag(name)
        if problem["type"] == "missing":
            raise InputError(f"{subject} is needed.")
        raise InputError(f"{subject} cannot be {problem['input']!r}. {reason}.")

    @classmethod
    @cache
    def file_options(cls) -> list[str]:
        """Return the settings that may name a file."""
        return [name for name, field in cls.model_fields.items() if field.title == "FILE"]

    def files(self) -> list[str | None]:
        return [getattr(self, name) for name in self.file_options()]

    def without_folders(self) -> Self:
        """Return the settings as a result keeps them. It is passed on, and must not show where the files lie."""
        paths = {name: path for name in self.file_options() if (path := getattr(self, name))}
        return self.model_copy(update={name: PurePath(path).name for name, path in paths.items()})

    def changed(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)
