"""What an analysis found, as plain data: all that a report or a saved result needs. No examinee's row is saved."""

from dataclasses import dataclass, field

from difkit.analysis.decision import Decision
from difkit.analysis.parts.names import Failure, PartName
from difkit.analysis.procedure import Procedure
from difkit.analysis.trait.person_scores import Unsaved
from difkit.cautions import Caution
from difkit.screening.record import ScreeningRecord
from difkit.settings.analysis import AnalyzeSettings
from difkit.stored import Frame
from difkit.version import __version__


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AnalysisRecord:
    """The result of `analyze`. docs/columns.md describes each table.

    Every table but `omnibus` starts its rows with `group`, `reference` and `focal`, after `item` if it has one.
    A table that was not asked for, or does not apply, is None.

    In a result with `parts`, the columns `test`, `subset` and `scale` come first, where they apply. The other
    fields then only sum the parts up, and `parts.joining.split` gives each part's own.
    """

    items: Frame
    comparisons: Frame
    purification: Frame
    curves: Frame
    steps: Frame | None = None
    omnibus: Frame | None = None
    bundles: Frame | None = None
    distractors: Frame | None = None
    score_effects: Frame | None = None
    test_curves: Frame | None = None
    cutoffs: Frame | None = None
    person_effects: Frame | None = None
    person_bands: Frame | None = None
    # Under --match-irt, for each group column.
    people: Unsaved = ()
    # The tables of any further method that declares its own, by name.
    method_tables: dict[str, Frame] = field(default_factory=dict)
    screening: ScreeningRecord | None = None

    settings: AnalyzeSettings
    procedure: Procedure
    # The data's file names without their folders; empty for a frame or an array.
    source: tuple[str, ...] = ()
    n_examinees: int
    # The file's code for the lowest score. Scores in the tables are counted from 0.
    lowest_code: int = 0
    # The items' wording.
    texts: dict[str, str] = field(default_factory=dict)
    # The items that were turned round.
    reversed_items: tuple[str, ...] = ()
    # A committee's decisions, if the result was saved with them.
    decisions: tuple[Decision, ...] = ()
    # The rule for blanks that was applied.
    missing: str = "match"
    # The sampling design in words, if standard errors are design-based.
    survey: str | None = None
    # (reason, how many examinees).
    left_out: tuple[tuple[str, int], ...] = ()
    # Items that --min-discrimination dropped, with their correlations, and alpha before and after.
    dropped: dict[str, float | None] = field(default_factory=dict)
    alpha_before: float | None = None
    alpha_after: float | None = None
    # What looks wrong in the data. Notes are lesser.
    cautions: tuple[Caution, ...] = ()
    notes: tuple[str, ...] = ()
    version: str = __version__

    parts: tuple["Part", ...] = ()
    # The tests and subsets that could not be analysed.
    failures: tuple[Failure, ...] = ()
    # The title and file name of the recipe that was run.
    title: str | None = None
    recipe: str | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """One test, subset or scale. Its `facts` have tables without rows: the rows are in the whole's tables."""

    name: PartName
    facts: AnalysisRecord
