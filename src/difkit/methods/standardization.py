"""Standardized P-DIF (Dorans and Kulick, 1986): the difference in proportion correct at equal score.

    STD P-DIF = sum over strata of w (P_focal - P_reference),    w = the stratum's share of the focal group

It keeps its published sign, which is that of MH delta: a negative value counts against the focal group.
"""

import numpy as np

from difkit.columns import Columns, ColumnSpec, Kind, chi2_columns, estimate_columns
from difkit.methods import classes
from difkit.methods.distributions import chi2_test, estimate
from difkit.methods.method import Method, PValues
from difkit.methods.strata import Strata
from difkit.settings.methods import MethodSettings
from difkit.tables.table import FOCAL, REFERENCE, CountTable

# Dorans and Holland's (1993) limits for a standardized difference in proportions.
MODERATE, LARGE = 0.05, 0.10


def standardization(table: CountTable, _: MethodSettings) -> Columns:
    """Return STD P-DIF with the hypergeometric standard error of Zwick and Thayer (1996)."""
    strata = Strata(table)
    both = (strata.sizes > 0).all(1)
    weight = strata.sizes[:, FOCAL] * both
    weight /= weight.sum(1, keepdims=True)
    # With a stratum's margins fixed, one more right answer in one group is one fewer in the other.
    leverage = weight * strata.size / np.where(both, strata.sizes[:, REFERENCE] * strata.sizes[:, FOCAL], 1)
    share = strata.pooled[1] * strata.inverse
    variance = np.vecdot(leverage**2 * strata.balance, share * strata.pooled[0])
    value = -strata.mean_difference()
    if table.sampling is not None:
        fitted = share[:, None] - value[:, None, None] * strata.group_residual
        influence = (strata.scores[:, None, None, None] - fitted) * leverage[:, None] * strata.group_residual
        variance *= strata.design_effect(influence)
    se = np.where(variance > 0, np.sqrt(variance), np.nan)
    return estimate("std_p_dif", value, se, table.df) | chi2_test("std", (value / se) ** 2, 1, table.df)


def _classify(columns: Columns, _: PValues, __: MethodSettings) -> Columns:
    size = np.abs(columns["std_p_dif"])
    return {"std_class": classes.graded(size >= MODERATE, size > LARGE, size)}


COLUMNS = (
    *estimate_columns("std_p_dif", "P-DIF"),
    *chi2_columns("std", "P-DIF"),
    ColumnSpec("std_class", Kind.CLASS, "P-DIF class"),
)
METHOD = Method(
    name="std",
    title="standardized P-DIF",
    citation=(
        "Dorans, N. J., & Kulick, E. (1986). Demonstrating the utility of the standardization approach to "
        "assessing unexpected differential item performance on the Scholastic Aptitude Test. Journal of "
        "Educational Measurement, 23(4), 355-368."
    ),
    in_text="Dorans & Kulick, 1986",
    columns=COLUMNS,
    from_tables=standardization,
    own_cells=True,
    tests=("std",),
    classify=_classify,
    weights=True,
)
