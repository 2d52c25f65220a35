"""What the user has opened and chosen. Each change makes a new step with an address of its own.

No step is ever altered, and so Back, reload and a second tab all find what they left.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.base import Settings
from difkit.settings.power import PowerSettings
from difkit.settings.reading import ReadSettings
from difkit.settings.recipe import Options, Recipe
from difkit.settings.reporting import ReportSettings
from difkit.settings.screening import ScreenSettings

OPEN, DATA, REPORT, SCREENING, SAMPLE_SIZE = "open", "data", "report", "screening", "sample-size"
PAGES = {OPEN: "Open", DATA: "Data", REPORT: "Report", SCREENING: "Screening", SAMPLE_SIZE: "Sample size"}


class _ReportPageSettings(ReportSettings, AnalyzeSettings):
    pass


# The settings that each page keeps. One that several have is the first's, unless it is changed on the other.
SETTINGS: dict[str, type[Settings]] = {
    DATA: ReadSettings,
    REPORT: _ReportPageSettings,
    SCREENING: ScreenSettings,
    SAMPLE_SIZE: PowerSettings,
}
# These name a file to write, or another computer, or are chosen at the download.
NOT_OFFERED = ("person_scores", "scheduler", "workers", "plot")


def keeper(name: str, page: str) -> str | None:
    """Return the page that keeps a setting which is named on `page`, or None if there is no such setting."""
    pages = [page] if page == SAMPLE_SIZE else [DATA, *([page] if page in SETTINGS else []), REPORT]
    return next((p for p in pages if name in SETTINGS[p].model_fields and name not in NOT_OFFERED), None)


@dataclass(frozen=True, eq=False)
class Step:
    """It holds response `files`, or a `saved` result, or a `recipe`, or nothing yet."""

    files: tuple[Path, ...] = ()
    saved: Path | None = None
    # As it is written, with its own file, and the uploads that stand for the paths in it so far.
    recipe: Recipe | None = None
    recipe_file: Path | None = None
    supplied: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)
    # By page, as keywords.
    options: Mapping[str, Options] = field(default_factory=dict)
    # The step that this one was made from, unless a new file was opened.
    before: "Step | None" = None

    def of(self, page: str) -> Options:
        return dict(self.options.get(page, {}))

    def changed(self, page: str, changes: Options) -> Self:
        """Return the step with settings that were changed on `page`. A default is not kept."""
        options = {own: self.of(own) for own in SETTINGS}
        for name, value in changes.items():
            if own := keeper(name, page):
                default = SETTINGS[own].model_fields[name].default
                options[own][name] = value
                # A page sends a number as text.
                typed = str(default) if isinstance(default, int | float) else default
                if value in (None, "", [], (), default, typed):
                    del options[own][name]
        return replace(self, options=options)

    def history(self) -> Iterator["Step"]:
        """Yield this step and those before it, latest first."""
        step: Step | None = self
        while step:
            yield step
            step = step.before

    @property
    def source(self) -> Path | None:
        """The file that was opened."""
        return self.saved or self.recipe_file or next(iter(self.files), None)
