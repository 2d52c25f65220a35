"""Check how the sample's design is described, and build the jackknife's replicate weights."""

import numpy as np

from difkit.arrays import Floats, Ints
from difkit.data.responses import Survey
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings

_METHODS = (
    "fay (PISA), brr, jk1 (one unit dropped at a time), jk2 (one replicate a zone: TIMSS before 2015) "
    "or jk2-full (both halves of each zone: TIMSS since 2015)"
)


def check_design(settings: ReadSettings) -> None:
    """Refuse options that describe no design, or two."""
    method, zones = settings.replicate_method, settings.jackknife_zones
    replicated = bool(settings.replicate_weights or zones)
    if replicated and method is None:
        raise InputError(f"Say how the replicates were made with --replicate-method. They may be {_METHODS}.")
    if method and not replicated:
        raise InputError("--replicate-method needs --replicate-weights or --jackknife-zones.")
    if replicated and settings.weights is None:
        raise InputError("Replicates need the full sample's weight too. Name its column with --weights.")
    if bool(settings.replicate_weights) + bool(zones) + (settings.cluster is not None) > 1:
        raise InputError(
            "Give only one of --cluster, --replicate-weights and --jackknife-zones: each is a whole design."
        )
    if zones and (len(zones) != 2 or method not in ("jk2", "jk2-full")):
        raise InputError(
            "--jackknife-zones takes two columns, such as JKZONE and JKREP, and the method jk2 or jk2-full."
        )
    if method != "fay" and settings.fay != (usual := ReadSettings.model_fields["fay"].default):
        leaving = Remedy("If Fay's method was not used, leave out its factor", {"fay": usual})
        raise InputError("--fay belongs to Fay's method, which --replicate-method does not name.", leaving)


def describe(settings: ReadSettings, clusters: int, replicates: int) -> Survey:
    """Return the design. With R replicates, a variance is a factor times their summed squared deviations.

    The factor is 1/(R (1 - k)^2) for Fay's method, 1/R for BRR, (R - 1)/R for JK1, 1 for JK2 with one replicate
    a zone, and 1/2 with two.
    """
    method = settings.replicate_method
    if settings.cluster is not None and clusters < 2:
        raise InputError(f"'{settings.cluster}' holds only one cluster. Name another column with --cluster.")
    if method is None:
        kind = "sampling weights" if settings.weights is not None else "equal weights"
        return Survey(clusters=clusters, description=f"{kind}, {clusters:,} clusters" if clusters else kind)
    if replicates < 2:
        raise InputError(
            "There is only one replicate. --replicate-weights takes a pattern such as W_FSTURWT*."
        )
    factor, name = {
        "fay": (1 / (replicates * (1 - settings.fay) ** 2), f"Fay's BRR with {settings.fay:g}"),
        "brr": (1 / replicates, "balanced repeated replication"),
        "jk1": ((replicates - 1) / replicates, "jackknife (JK1)"),
        "jk2": (1.0, "paired jackknife (JK2), one replicate a zone"),
        "jk2-full": (0.5, "paired jackknife (JK2), both halves of each zone"),
    }[method]
    return Survey(0, replicates, factor, f"{replicates:,} replicate weights, {name}")


def check_replicates(replicates: Floats, settings: ReadSettings) -> None:
    """Refuse replicates that the named method cannot have made: its factor would be wrong several times over."""
    dropped = np.count_nonzero(replicates == 0) / max(replicates.size, 1)
    fay = settings.replicate_method == "fay" and settings.fay > 0
    if len(replicates) >= 100 and (
        (fay and dropped > 0.1) or (settings.replicate_method == "brr" and not dropped)
    ):
        raise InputError(
            f"{dropped:.0%} of the replicate weights are zero, which does not fit the --replicate-method given. "
            "Plain BRR (brr) drops half of the sample, and Fay's method (fay) nobody."
        )


def jackknife_weights(weight: Floats, zone: Ints, half: Floats, zones: int, both: bool) -> Floats:
    """Return (examinee, replicate). In its own zone, a replicate doubles one half and drops the other."""
    replicates = np.repeat(weight[:, None], 2 * zones if both else zones, axis=1)
    rows = np.arange(len(weight))
    replicates[rows, zone] *= 2 * half
    if both:
        replicates[rows, zone.astype(np.intp) + zones] *= 2 * (1 - half)
    return replicates
