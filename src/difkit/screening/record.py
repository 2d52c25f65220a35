"""What a screening found, as plain data: all that a report or a saved result needs, and no examinee's row."""

from dataclasses import dataclass, field

from difkit.cautions import Caution
from difkit.settings.screening import ScreenCommandSettings
from difkit.stored import Frame
from difkit.version import __version__


@dataclass(frozen=True, kw_only=True)
class Dimtest:
    """Stout's test that one ability explains the responses. Where it cannot be had, `reason` says why."""

    p: float | None = None
    # T, which is T_L less the mean T_L of simulated unidimensional data, standardized.
    statistic: float | None = None
    uncorrected: float | None = None
    bias: float | None = None
    # "pooled" or "classic".
    form: str | None = None
    assessment_subtest: tuple[str, ...] = ()
    # Whether the subtest was named beforehand, rather than chosen on other examinees.
    named: bool = False
    # The examinees tested, and the share of them in usable score groups.
    n: int = 0
    share_kept: float | None = None
    warning: str | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class DetectIndices:
    """DETECT's indices for one partition of the items."""

    value: float
    assi: float
    idn: float
    # None if every conditional covariance is 0.
    ratio: float | None
    clusters: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Detect:
    """The size of the departure from one dimension. Where it cannot be had, `reason` says why."""

    # The cross-validated D, which is the one to read against the thresholds.
    value: float | None = None
    # "essentially unidimensional", "weak", "moderate", "strong", or on a short test "inconclusive".
    size: str | None = None
    cross_validated: DetectIndices | None = None
    # The maximum over partitions on all examinees, which noise inflates.
    exploratory: DetectIndices | None = None
    confirmatory: DetectIndices | None = None
    # Each item's place on a map, where items that go together at equal score lie in the same direction.
    places: dict[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    n: int = 0
    # The booklet that was examined, if there are booklets.
    form: str | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ScreeningRecord:
    """The result of `screen`. docs/screening.md describes each table."""

    # Cronbach's alpha; None only where a note says why.
    alpha: float | None
    items: Frame
    items_by_group: Frame
    reliability: Frame
    impact: Frame
    dimtest: Dimtest
    detect: Detect
    # How often each raw answer was chosen; None without --key.
    options: Frame | None = None

    settings: ScreenCommandSettings
    # The data's file names without their folders; empty for a frame or an array.
    source: tuple[str, ...] = ()
    n_examinees: int
    # The file's code for the lowest score. Scores in the tables are counted from 0.
    lowest_code: int = 0
    # The rule for blanks that was applied.
    missing: str = "match"
    # (reason, how many examinees).
    left_out: tuple[tuple[str, int], ...] = ()
    # Items that --min-discrimination dropped, with their correlations. `alpha` is that of the rest.
    dropped: dict[str, float | None] = field(default_factory=dict)
    alpha_before: float | None = None
    # Sentences on how blanks, booklets, ordered items and weights were handled.
    treatment: tuple[str, ...] = ()
    # What looks wrong in the data.
    cautions: tuple[Caution, ...] = ()
    # Sentences from reading the data, such as which columns were skipped.
    notes: tuple[str, ...] = ()
    version: str = __version__
