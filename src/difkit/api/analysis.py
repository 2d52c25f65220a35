"""`difkit.analyze` and its result."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from difkit.analysis import letters
from difkit.analysis.covariates.variables import with_covariates
from difkit.analysis.parts.joining import split, stack
from difkit.analysis.parts.names import PartName
from difkit.analysis.parts.run import analyze_parts
from difkit.analysis.record import AnalysisRecord
from difkit.analysis.trait.person_scores import person_table
from difkit.api import signatures
from difkit.api.result import Result
from difkit.cautions import stop_at
from difkit.checks import checked
from difkit.data import input_paths, load_responses, source_names, split_columns
from difkit.errors import InputError, listing
from difkit.output.files import ANALYSIS_FORMATS
from difkit.output.people import check_person_file, write_person_scores
from difkit.output.recipes import recipe_bytes, recipe_of
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.recipe import Recipe
from difkit.settings.reporting import ReportSettings
from difkit.stored import record_tables
from difkit.threads import one_blas_thread

if TYPE_CHECKING:
    from difkit.analysis.followups.agreement import Agreement


class Analysis(Result, AnalysisRecord):
    """The result of `analyze`. `items` has a row for each comparison and item."""

    kind = "analysis"
    _formats = ANALYSIS_FORMATS
    # With absolute paths, and so no part of the saved result. None unless all that was read came from files.
    _recipe: Recipe | None = None

    def part(self, test: object = None, subset: object = None, scale: object = None) -> Self:
        """Return one test, subset or scale as a result of its own, as if it had been analysed alone."""
        asked = {"test": test, "subset": subset, "scale": scale}
        keys = {key: str(value) for key, value in asked.items() if value is not None}
        parts = split(self)
        found = [record for name, record in parts if keys.items() <= name.keys.items()]
        if len(found) != 1:
            choices = listing(name.keys for name, _ in parts) if self.parts else "none"
            raise InputError(f"{len(found)} parts have {keys}. This result's parts are: {choices}.")
        return self.of(found[0], self._inputs)

    @cached_property
    def agreement(self) -> "Agreement":
        """How the tests and class systems agree: Tables 2 to 4 of Fidalgo et al. (2014), for these data."""
        from difkit.analysis.followups.agreement import Agreement, agreement

        each = [(name, record_tables(agreement(part.items, part.settings))) for name, part in split(self)]
        return Agreement(**stack(each))

    @property
    def letter_counts(self) -> pl.DataFrame:
        """How many items have each signed ETS letter, by part and comparison."""
        return letters.letter_counts(self.items)

    @property
    def item_bank(self) -> pl.DataFrame:
        """The ETS letters, with a row for each item and a column for each comparison."""
        return letters.item_bank(self.items)

    @cached_property
    def person_scores(self) -> pl.DataFrame | None:
        """Under `match_irt`, each row's estimates of the trait. No saved result or report holds them."""
        return person_table(
            [(part.name, part.facts.people) for part in self.parts] or [(PartName(), self.people)]
        )

    def _made_by(self, recipe: Recipe | None) -> Self:
        object.__setattr__(self, "_recipe", recipe)
        return self

    def summary(self, all_items: bool = False, **options: object) -> str:
        """Return the finding as text in 80 columns. `all_items` lists every item; the `options` are `save`'s."""
        return super().summary(all_items, **(self._recipe.report if self._recipe else {}) | options)

    def _annotated(self, settings: ReportSettings) -> Self:
        from difkit.report.analysis.report import annotations

        shown = copy(self)
        vars(shown).update(annotations(self, settings))
        return shown

    def _report_settings(self, options: dict[str, object]) -> ReportSettings:
        return ReportSettings.parse(
            (self._recipe.report if self._recipe else {"title": self.title}) | options
        )

    def _as_bytes(self, path: Path, settings: ReportSettings) -> bytes:
        if path.suffix.lower() != ".toml":
            return super()._as_bytes(path, settings)
        if self._recipe is None:
            raise InputError(
                "A recipe names the files to read, and this result did not come straight from files. "
                "Save the data, and any key or columns, in files, and analyse those."
            )
        return recipe_bytes(replace(self._recipe, report=settings.changed()), path.parent)


@signatures.analyze
def analyze(data: Any, **options: Any) -> Analysis:
    """Find the items that work differently for groups of equal ability.

    Each focal group is compared with the reference, by logistic regression (Swaminathan and Rogers, 1990)
    and Mantel-Haenszel (Holland and Thayer, 1988). A positive effect counts against the focal group.

    `data` is a path, a list or glob of paths, a pandas or polars frame, or an array of examinees by items in
    which NaN is a blank. `group`, or `covariate`, is needed: a column's name, or a value for each examinee.
    Bad input raises `difkit.InputError`.

    >>> exam = difkit.simulate(items=20, dif="uniform,item=Q7,shift=0.8")
    >>> result = difkit.analyze(exam.responses, group="group", reference="reference")
    >>> result.items.filter(item="Q7")["severity", "favors"].row(0)
    ('C', 'reference')

    An item of severity B or C is flagged, and should be reviewed. `result.save("report.html")` writes the
    report for those who review it.
    """
    named, columns = split_columns(options)
    settings = AnalyzeSettings.parse(named)
    if not settings.group and not settings.covariate:
        raise InputError("Name the column that holds each examinee's group with --group.")
    if settings.person_scores:
        check_person_file(settings.person_scores, input_paths(data, settings))
    responses = load_responses(data, settings, columns, keep_answers=True)
    if settings.covariate:
        responses = with_covariates(responses, settings)
    if settings.match_irt:
        from difkit.analysis.trait.estimates import with_trait_score

        responses = with_trait_score(responses, settings)
    # Both steps set this limit. Held here, it is set only once.
    with one_blas_thread:
        responses = checked(responses, settings)
        stop_at(responses.cautions, as_is=settings.as_is)
        record = analyze_parts(responses, settings.without_folders(), source_names(data))
    result = Analysis.of(record, input_paths(data, settings))
    if settings.person_scores and result.person_scores is not None:
        write_person_scores(result.person_scores, settings.person_scores)
    return result._made_by(None if columns else recipe_of(data, settings))
