"""The one bar for effects on the log-odds scale, which the verdict and the latent tests share."""

from difkit.arrays import Floats
from difkit.columns import Columns
from difkit.methods import classes
from difkit.methods.classes import Classes
from difkit.methods.distributions import estimate, two_sided
from difkit.methods.method import PValues

# Crossing is tested at this share of alpha, so that the second chance adds little to the false flags.
CROSSING_SHARE_OF_ALPHA = 0.1


def effect_columns(name: str, stem: str, effect: Floats, se: Floats, df: Floats | None) -> Columns:
    """Return the estimate `name` with its interval, and the p-values `stem` and `stem_min` that its class needs."""
    tests = {f"{stem}_p": two_sided(effect / se, df), f"{stem}_min_p": classes.min_effect_p(effect, se, df)}
    return estimate(name, effect, se, df) | tests


def uniform_and_crossing(
    columns: Columns, p: PValues, alpha: float, prefix: str = ""
) -> tuple[Classes, Classes]:
    """Return the ETS classes of `effect` and of `crossing_effect`. An item's class is the higher."""
    uniform = classes.ets(columns[f"{prefix}effect"], p(f"{prefix}effect"), p(f"{prefix}effect_min"), alpha)
    stricter = p(f"{prefix}crossing") / CROSSING_SHARE_OF_ALPHA
    return uniform, classes.ets(
        columns[f"{prefix}crossing_effect"], stricter, p(f"{prefix}crossing_min"), alpha
    )
