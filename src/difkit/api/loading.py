"""Read a saved result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polars.exceptions import PolarsError
from pydantic import TypeAdapter, ValidationError

import difkit
from difkit.errors import InputError
from difkit.output.exports import FORMAT_VERSION, record_type
from difkit.output.files import PathLike

if TYPE_CHECKING:
    from difkit import Analysis, Screening, Study

_CLASSES = {"analysis": "Analysis", "screening": "Screening", "study": "Study", "power": "Power"}
_REMEDY = "Save one with --out result.json."


def load(path: PathLike) -> "Analysis | Screening | Study":
    """Return the analysis, screening or study that was saved as JSON. The data are not needed.

    >>> difkit.load("result.json").save("report.html")  # doctest: +SKIP
    """
    file = Path(path).expanduser()
    saved = _read(file)
    result_type = getattr(difkit, _CLASSES[saved["kind"]])
    try:
        record: Any = TypeAdapter(record_type(result_type)).validate_python(saved.get("result"))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "result"
        raise InputError(
            f"'{path}' is damaged at {place}: {problem['msg']}. Save the result again."
        ) from None
    # Only the names of the data files are saved. They most likely lie here or beside the result.
    source = getattr(record, "source", ())
    data = [folder / name for name in source for folder in (file.parent, Path())]
    result = result_type.of(record, [file, *data])
    try:
        result.summary()
    except (LookupError, TypeError, ValueError, PolarsError):
        # The types above do not say which columns a table needs. Its summary reads the chief ones.
        raise InputError(f"'{path}' is damaged: its tables are incomplete. Save the result again.") from None
    return result


def _read(file: Path) -> dict[str, Any]:
    if file.suffix.lower() != ".json":
        raise InputError(f"'{file}' is not a saved result, which is a .json file. {_REMEDY}")
    try:
        saved = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read '{file}': {error.strerror}. {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"'{file}' is not complete JSON ({error}). Save the result again.") from None
    if not isinstance(saved, dict) or saved.get("format") != "difkit":
        raise InputError(f"'{file}' is not a result that difkit saved. {_REMEDY}")
    if saved.get("format_version") != FORMAT_VERSION or str(saved.get("kind")) not in _CLASSES:
        raise InputError(
            f"'{file}' has format version {saved.get('format_version')} and kind '{saved.get('kind')}', "
            f"which difkit {difkit.__version__} cannot read. Upgrade difkit."
        )
    return saved
