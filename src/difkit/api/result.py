"""What every result can do: print, save and plot itself."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from difkit.api import signatures
from difkit.errors import InputError
from difkit.output.files import RESULT_FORMATS, PathLike, check_outputs, pinned, replacing
from difkit.settings.reporting import ReportSettings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from difkit.report.kinds import Reporter
    from difkit.report.model.document import Document


class Result:
    """A mixin for a record. `kind` names its saved form and its module `difkit.report.KIND.report`."""

    kind: ClassVar[str]
    _formats: ClassVar[tuple[str, ...]] = RESULT_FORMATS
    # The files that were read, which `save` will not write over. They are no part of the saved result.
    _inputs: tuple[Path, ...] = ()
    # What to say if a result that was read from a file turns out to be damaged.
    _damaged: str | None = None

    @classmethod
    def of(cls, record: Any, inputs: Iterable[PathLike | None] = ()) -> Self:
        """Return the plain `record` as a result that was made from the files `inputs`."""
        result = cls(**{name: vars(record)[name] for name in record.__dataclass_fields__})
        paths = tuple(pinned(path) for path in inputs if path is not None)
        object.__setattr__(result, "_inputs", paths)
        return result

    def summary(self, all_items: bool = False, **options: object) -> str:
        """Return the finding as text in 80 columns. `all_items` lists every item; the `options` are `save`'s."""
        from difkit.report.render import terminal

        with self._guarded():
            shown = self._annotated(self._report_settings(options)) if options else self
            return terminal.render(self._reporter().summary(shown, all_items))

    @signatures.save
    def save(self, *paths: PathLike, **options: object) -> None:
        """Write each path, in the format that its extension names.

        .html, .docx and .xlsx are reports; .csv and .parquet hold the main table; .json holds everything,
        for `difkit.load`; .png, .svg and .pdf are a plot; .toml is an analysis's recipe, for `difkit.run`. A file is
        written whole or not at all, and never over an input.

        >>> result = difkit.analyze(difkit.simulate().responses, group="group")
        >>> result.save("report.html", "items.csv", title="Mathematics, June")
        """
        settings = self._report_settings(options)
        check_outputs(paths, [*self._inputs, *settings.files()], self._formats)
        # All are made before any is written, so that a bad option writes nothing.
        with self._guarded():
            shown = self._annotated(settings)
            contents = [shown._as_bytes(Path(path).expanduser(), settings) for path in paths]
        for path, content in zip(paths, contents, strict=True):
            with replacing(path) as draft:
                draft.write_bytes(content)

    def plot(self, name: str | None = None) -> "Figure":
        """Return the overview, or the plot of the named item, as a matplotlib figure."""
        from difkit.report.render import drawing

        with self._guarded():
            return drawing.draw(self._reporter().figure(self, None if name is None else str(name)))

    def to_pandas(self) -> "pd.DataFrame":
        """Return the main table as a pandas frame."""
        try:
            import pandas as pd
        except ImportError:
            raise InputError("to_pandas needs pandas. Install it with: pip install pandas") from None

        # polars' own conversion needs pyarrow.
        types = {"Float64": "float64", "Int64": "Int64", "Boolean": "boolean"}
        table = self._reporter().main_table(self)
        return pd.DataFrame({c.name: pd.Series(c.to_list(), dtype=types.get(str(c.dtype))) for c in table})

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from difkit.report.render import page

        with self._guarded():
            return page.fragment(self._reporter().summary(self, False))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """A record's types do not say what its tables must hold, so damage to a file shows only in its outputs."""
        try:
            yield
        except Exception as error:
            if self._damaged is None or isinstance(error, InputError):
                raise
            raise InputError(self._damaged) from error

    def _annotated(self, settings: ReportSettings) -> Self:
        """Return the result with what the settings add to it."""
        if settings.decisions:
            raise InputError(f"--decisions is for an analysis, and this is a {self.kind} result.")
        return self

    def _report_settings(self, options: dict[str, object]) -> ReportSettings:
        return ReportSettings.parse(options)

    def _document(self, options: dict[str, object]) -> "Document":
        """Return the report that `save` would render with these options."""
        from difkit.output.formats import as_document

        settings = self._report_settings(options)
        with self._guarded():
            return as_document(self._annotated(settings), self.kind, settings)

    def _as_bytes(self, path: Path, settings: ReportSettings) -> bytes:
        from difkit.output.formats import as_bytes

        return as_bytes(self, self.kind, path.suffix.lower(), settings)

    def _reporter(self) -> "Reporter":
        from difkit.report.kinds import reporter

        return reporter(self.kind)
