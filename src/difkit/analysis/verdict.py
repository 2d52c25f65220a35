"""The verdict."""

import numpy as np

from difkit.methods import classes
from difkit.methods.method import Columns
from difkit.settings.methods import MethodSettings

DIF_TYPES = ("none", "uniform", "nonuniform", "mixed")
EVIDENCE = ("flagged", "ruled_out", "inconclusive")


def verdict_columns(columns: Columns, corrected: Columns, settings: MethodSettings) -> Columns:
    e, se = corrected["effect"], corrected["effect_se"]
    severity = classes.ets(e, corrected["effect_p"], classes.min_effect_p(e, se), settings.alpha)
    highest = np.max([columns[name] for name in ("ets_lr", "ets_mh", "jodoin_gierl")], axis=0)
    own = {k: v for k, v in corrected.items() if k not in ("status", "n_reference", "n_focal")}
    flagged = severity > 0
    favors = np.where(flagged, e < 0, -1).astype(np.int8)
    return {
        **own,
        "severity": severity,
        "highest": highest,
        "dif_type": np.where(severity < 0, -1, flagged).astype(np.int8),
        "favors": favors,
        "favors_high": favors * 0 - 1,
        "evidence": np.where(severity < 0, -1, 2 * ~flagged).astype(np.int8),
    }
