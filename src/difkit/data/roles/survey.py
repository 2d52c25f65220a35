"""Check how the sample's design is described, and build the jackknife's replicate weights."""

from collections.abc import Sequence

import numpy as np

from difkit.arrays import Array, Floats, Ints
from difkit.cautions import Caution
from difkit.data.responses import Survey
from difkit.data.spool import Part
from difkit.errors import InputError, Remedy
from difkit.settings.reading import ReadSettings

FEWEST_CLUSTERS = 8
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
    if replicated and settings.strata is not None:
        leaving = Remedy("Use the replicates alone", {"strata": None})
        raise InputError(
            "Replicate weights carry the strata already, so --strata cannot go with them.", leaving
        )
    if zones and (len(zones) != 2 or method not in ("jk2", "jk2-full")):
        raise InputError(
            "--jackknife-zones takes two columns, such as JKZONE and JKREP, and the method jk2 or jk2-full."
        )
    if method != "fay" and settings.fay != (usual := ReadSettings.model_fields["fay"].default):
        leaving = Remedy("If Fay's method was not used, leave out its factor", {"fay": usual})
        raise InputError("--fay belongs to Fay's method, which --replicate-method does not name.", leaving)


def of_units(settings: ReadSettings, clusters: int, strata: Ints | None = None) -> Survey:
    """Return a design without replicates. `strata` has each cluster's stratum."""
    if settings.cluster is not None and clusters < 2:
        raise InputError(f"'{settings.cluster}' holds only one cluster. Name another column with --cluster.")
    words = "sampling weights" if settings.weights is not None else "equal weights"
    if settings.cluster is not None:
        words += f", {clusters:,} clusters"
    if strata is not None:
        count = int(strata[-1]) + 1
        words += ", " if settings.cluster is None else " in "
        words += "1 stratum" if count == 1 else f"{count:,} strata"
    nested = strata is not None and settings.cluster is not None
    return Survey(clusters=clusters, description=words, strata=strata, nested=nested)


def of_replicates(settings: ReadSettings, replicates: int) -> Survey:
    """Return the design. With R replicates, a variance is a factor times their summed squared deviations.

    The factor is 1/(R (1 - k)^2) for Fay's method, 1/R for BRR, (R - 1)/R for JK1, 1 for JK2 with one replicate
    a zone, and 1/2 with two.
    """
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
    }[str(settings.replicate_method)]
    return Survey(0, replicates, factor, f"{replicates:,} replicate weights, {name}")


class NestedUnits:
    """Numbers the sampling units stratum by stratum. Cluster 1 of one stratum is not cluster 1 of another.

    A cluster whose examinees are all left out was drawn nonetheless, so it stays in its stratum, as a total of 0.
    """

    def __init__(self) -> None:
        self.met: list[Ints] = []
        self.drawn: list[Ints] = []
        self.keys: Ints = np.zeros(0, np.int64)

    @staticmethod
    def _keys(part: Part) -> Ints:
        return part["strata"].astype(np.int64) << 32 | part["cluster" if "cluster" in part else "row"]

    def count(self, part: Part, kept: slice | Array) -> None:
        """Meet the units of the examinees who stay in the analysis."""
        self.met.append(np.unique(self._keys(part)[kept]))
        if "cluster" in part and not isinstance(kept, slice):
            self.note_drawn(part)

    def note_drawn(self, part: Part) -> None:
        """Meet the clusters of examinees who may be left out."""
        self.drawn.append(np.unique(self._keys(part)[(part["strata"] >= 0) & (part["cluster"] >= 0)]))

    def settle(self) -> Ints:
        """Return each unit's stratum."""
        keys = np.unique(np.concatenate(self.met + self.drawn))
        self.keys = keys[np.isin(keys >> 32, np.concatenate(self.met) >> 32)]
        return np.unique(self.keys >> 32, return_inverse=True)[1]

    def final(self, part: Part) -> Ints:
        """Return each examinee's unit."""
        return self.keys.searchsorted(self._keys(part)).astype(np.int32)


def lonely_strata(strata: Ints, settings: ReadSettings) -> list[Caution]:
    """Doubt strata that mostly hold one unit, as when --strata and --cluster are the wrong way round."""
    sizes = np.bincount(strata)
    if not (lonely := np.count_nonzero(sizes == 1)):
        return []
    unit = "examinee" if settings.cluster is None else "cluster"
    text = (
        f"In {lonely:,} of the {len(sizes):,} strata in '{settings.strata}' there is only one {unit}. It is compared "
        "with the whole sample, which makes errors somewhat too large."
    )
    if lonely <= len(sizes) / 2 or settings.cluster is None:
        return [Caution(text)]
    swap = Remedy(
        "If the two columns are the other way round, swap them",
        {"cluster": settings.strata, "strata": settings.cluster},
    )
    return [Caution(text, remedies=(swap,), stops=True)]


def few_clusters(design: Survey, settings: ReadSettings, remedies: Sequence[Remedy]) -> Caution:
    """Return the caution about a handful of clusters."""
    text = f"'{settings.cluster}' holds only {design.clusters} clusters, too few to estimate errors from."
    if settings.strata is None:
        text += " If they are numbered afresh in each stratum, as in NHANES, name the strata with --strata."
    return Caution(text, remedies=tuple(remedies), stops=True)


def misfit(ratios: Floats, design: Survey) -> list[Caution]:
    """Doubt replicates that the named method cannot have made. `ratios` are some examinees' replicates / weight.

    Under every method, an examinee's squared deviations from 1 add up to the inverse of its factor.
    """
    squares = float(np.median(((ratios - 1) ** 2).sum(axis=1)))
    if 0.56 < (inflation := design.replicate_factor * squares) < 1.8:
        return []
    text = f"The replicate weights do not fit the method named ({design.description})"
    if not 0.8 < np.median(ratios.mean(axis=1)) < 1.25 or squares < 0.01:
        text += (
            ": they do not vary about the weights. Each must be a whole weight, on the scale of --weights."
        )
        return [Caution(text, stops=True)]
    times = max(inflation, 1 / inflation) ** 0.5
    text += f", which would make errors about {times:.1f} times too {'large' if inflation > 1 else 'small'}."
    return [Caution(text, remedies=_methods_that_fit(ratios, squares), stops=True)]


def _methods_that_fit(ratios: Floats, squares: float) -> tuple[Remedy, ...]:
    def method(name: str, words: str, fay: float = ReadSettings.model_fields["fay"].default) -> tuple[Remedy]:
        return (Remedy(f"They look like {words}; if so, say that", {"replicate_method": name, "fay": fay}),)

    replicates = ratios.shape[1]
    if np.median((np.abs(ratios - 1) > 0.2).sum(axis=1)) > 2:
        fay = round(1 - (squares / replicates) ** 0.5, 1)
        if fay > 0:
            return method("fay", f"Fay's BRR with {fay:g}", fay)
        return method("brr", "plain BRR") if fay == 0 else ()
    if 1.6 < squares < 2.5:
        return method("jk2-full", "a paired jackknife with both halves of each zone")
    if 0.8 < squares < 1.4:
        paired = (ratios.max(axis=1) > 1.7).mean() > 0.25
        return method("jk2", "a paired jackknife") if paired else method("jk1", "a jackknife of single units")
    return ()


def jackknife_weights(weight: Floats, zone: Ints, half: Floats, zones: int, both: bool) -> Floats:
    """Return (examinee, replicate). In its own zone, a replicate doubles one half and drops the other."""
    replicates = np.repeat(weight[:, None], 2 * zones if both else zones, axis=1)
    rows = np.arange(len(weight))
    replicates[rows, zone] *= 2 * half
    if both:
        replicates[rows, zone.astype(np.intp) + zones] *= 2 * (1 - half)
    return replicates
