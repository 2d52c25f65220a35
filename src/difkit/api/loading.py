"""Read a saved result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

import difkit
from difkit.errors import InputError
from difkit.output.exports import FORMAT_VERSION
from difkit.output.files import PathLike
from difkit.output.migrations import from_json

if TYPE_CHECKING:
    from difkit import Analysis, Power, Screening, Study

_KINDS = ("analysis", "screening", "study", "power")
_SAVE_AGAIN = "Save the result again."
_REMEDY = "Save one by giving --out a name that ends in .json."


def load(path: PathLike) -> "Analysis | Screening | Study | Power":
    """Return the analysis, screening, study or power analysis that was saved as JSON. No data are needed.

    >>> exam = difkit.simulate(items=10, seed=1).responses
    >>> difkit.analyze(exam, group="group").save("result.json")
    >>> difkit.load("result.json").items.height
    10
    """
    file = Path(path).expanduser()
    saved = _read(file)
    result_type = getattr(difkit, saved["kind"].capitalize())
    damaged = f"'{path}' is damaged: its parts do not fit together. {_SAVE_AGAIN}"
    try:
        record = from_json(saved, result_type)
        # Only the names of the data files are saved. They most likely lie here or beside the result.
        data = [folder / name for name in getattr(record, "source", ()) for folder in (file.parent, Path())]
        result = result_type.of(record, [file, *data])
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "result"
        raise InputError(f"'{path}' is damaged at {place}: {problem['msg']}. {_SAVE_AGAIN}") from None
    except Exception as error:
        raise InputError(damaged) from error
    object.__setattr__(result, "_damaged", damaged)
    return result


def _read(file: Path) -> dict[str, Any]:
    if file.suffix.lower() != ".json":
        raise InputError(f"'{file}' is not a saved result, which is a .json file. {_REMEDY}")
    try:
        saved = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read '{file}': {error.strerror}. {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"'{file}' is not complete JSON ({error}). {_SAVE_AGAIN}") from None
    if not isinstance(saved, dict) or saved.get("format") != "difkit":
        raise InputError(f"'{file}' is not a result that difkit saved. {_REMEDY}")
    if saved.get("format_version") not in range(1, FORMAT_VERSION + 1) or saved.get("kind") not in _KINDS:
        raise InputError(
            f"'{file}' has format version {saved.get('format_version')} and kind '{saved.get('kind')}', "
            f"which difkit {difkit.__version__} cannot read. Upgrade difkit."
        )
    return saved
