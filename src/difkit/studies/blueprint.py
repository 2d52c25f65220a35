"""The true parameters of a simulated test: what is fixed once, and what each replication draws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from difkit.arrays import Floats, Ints
from difkit.errors import InputError, Remedy, suggestion
from difkit.irt.areas import a_for_area, shift_for_area
from difkit.irt.curves import ItemParameters
from difkit.settings.simulation import DataSettings, DifItem, PlantedDif, distribution

MOST_RESPONSES = 10**9
# Between neighbouring steps of a drawn graded item.
STEP_GAP = 0.8
# A symptom scale's items. With seven of them, about two thirds of a group 1 SD below the mean score zero.
FLOOR_SLOPES, FLOOR_FIRST_STEP, FLOOR_YES_NO = "uniform(0.88,1.76)", "uniform(0,1.3)", "uniform(0.5,1.8)"


@dataclass(frozen=True)
class TrueItems:
    """A test as each group meets it."""

    names: tuple[str, ...]
    reference: ItemParameters
    focal: ItemParameters

    def dif_types(self) -> Ints:
        """Return each item's index into DIF_TYPES."""
        return (self.reference.b != self.focal.b).any(axis=1) + 2 * (self.reference.a != self.focal.a)


class Planted(NamedTuple):
    """What is set for the items that have a DifItem. Each array has a value for each, NaN if unset."""

    a: Floats
    b: Floats
    a_ratio: Floats
    shift: Floats
    area: Floats
    # The part of the area that the change in discrimination makes alone, where no ratio is set.
    crossing_share: Floats
    # 1 where a positive shift is against the focal group, else -1.
    sign: Floats
    # The part of the shift that the reference group takes, the other way.
    centring: Floats

    def on(self, items: ItemParameters) -> tuple[ItemParameters, ItemParameters]:
        """Return what becomes of these items in the reference and in the focal group."""
        middle = items.b.mean(axis=1, where=items.b < np.inf)
        moved = np.where(np.isnan(self.b)[:, None], items.b, items.b - middle[:, None] + self.b[:, None])
        items = ItemParameters(np.where(np.isnan(self.a), items.a, self.a), moved, items.c)
        focal_a, shift = self._solve(items)
        centre = items.b - (self.centring * shift)[:, None]
        reference = ItemParameters(items.a, centre, items.c)
        return reference, ItemParameters(focal_a, centre + shift[:, None], items.c)

    def _solve(self, items: ItemParameters) -> tuple[Floats, Floats]:
        """Return the focal discrimination and the shift in difficulty."""
        focal_a, shift = items.a * self.a_ratio, self.shift.copy()
        if (unset := np.isnan(focal_a)).any():
            focal_a[unset] = a_for_area(items, self.area * self.crossing_share)[unset]
        if (unset := np.isnan(shift)).any():
            shift[unset] = shift_for_area(items.take(unset), focal_a[unset], self.area[unset])
        if np.isnan(shift).any():
            raise InputError(
                "A mixed item's a_ratio alone puts more than its area between the curves. "
                "Raise the area, bring a_ratio nearer to 1, or leave a_ratio out."
            )
        return focal_a, shift * self.sign


@dataclass(frozen=True)
class Blueprint:
    """Everything about a test that is the same in all replications."""

    settings: DataSettings
    names: tuple[str, ...]
    # The items of an item file.
    given: TrueItems | None
    # Those of c, categories, shift, a_ratio and area that have an effect.
    uses: frozenset[str]
    # The positions of the planted items.
    at: Ints
    planted: Planted

    @property
    def categories(self) -> int:
        """The most score categories that an item has."""
        if self.given is not None:
            return self.given.reference.b.shape[1] + 1
        return self.settings.categories if self.settings.model == "graded" else 2

    def draw(self, rng: np.random.Generator) -> TrueItems:
        """Return the test of one replication."""
        if self.given is None:
            reference = focal = _draw_items(self.settings, len(self.names), self.categories - 1, rng)
        else:
            reference, focal = self.given.reference, self.given.focal
        if len(self.at):
            for_reference, for_focal = self.planted.on(reference.take(self.at))
            reference = _replaced(reference, self.at, for_reference)
            focal = _replaced(focal, self.at, for_focal)
        return TrueItems(self.names, reference, focal)


def make_blueprint(
    settings: DataSettings, given: TrueItems | None, studied: Sequence[DifItem] = (), *, together: bool = True
) -> Blueprint:
    """Return the blueprint of a test that ends with the `studied` items.

    Unless they are `together`, they are alternatives for the last place, and the blueprint is that much
    longer.
    """
    length = settings.items if given is None else len(given.names)
    if length * sum(settings.sizes) > MOST_RESPONSES:
        raise InputError(
            f"{sum(settings.sizes):,} examinees x {length:,} items is more than the {MOST_RESPONSES:,} "
            "responses that one simulated data set may hold. Lower the group size or the number of items."
        )
    others = length - (len(studied) if together else 1)
    if others < 0:
        raise InputError(f"{len(studied)} studied items do not fit in a test of {length}. Raise 'items'.")
    total = others + len(studied)
    names = tuple(f"Q{j + 1}" for j in range(total))
    if given is not None:
        rows = np.minimum(np.arange(total), length - 1)
        names = tuple(given.names[j] for j in rows)
        given = TrueItems(names, given.reference.take(rows), given.focal.take(rows))
    placed: dict[int, DifItem] = {**_place(settings.dif, names[:others], length)}
    placed.update(enumerate(studied, start=others))
    rows = np.array([_numbers(item, settings) for item in placed.values()], float)
    planted = Planted(*rows.reshape(-1, len(Planted._fields)).T)
    uses = _uses(settings, set(placed.values()))
    return Blueprint(settings, names, given, uses, np.array(list(placed), int), planted)


def refuse_idle_settings(blueprints: Sequence[Blueprint], *, keywords: bool = True) -> None:
    """Raise InputError for a setting that was changed from its default, but would change none of these tests.

    Only settings that came as `keywords`, not in a spec, can be changed by a remedy.
    """
    advice = {
        "c": "Only the 3PL has guessing: set 'model' to 3pl",
        "categories": "Set 'model' to graded",
        "shift": "It sizes uniform and mixed DIF that has no size of its own and no 'area': plant some with 'dif'",
        "a_ratio": "It sizes nonuniform and mixed DIF that has no size of its own and no 'area': plant some with 'dif'",
        "area": "It sizes DIF that has no size of its own: plant some with 'dif'",
    }
    for name, hint in advice.items():
        default = DataSettings.model_fields[name].default
        changed = [blueprint for blueprint in blueprints if getattr(blueprint.settings, name) != default]
        if changed and not any(name in blueprint.uses for blueprint in changed):
            cause = f"'{name}' would have no effect. {hint}, or leave '{name}' out."
            if not keywords:
                raise InputError(cause)
            raise InputError(cause, Remedy(f"Go on without '{name}'", {name: default}))


def _uses(settings: DataSettings, planted: Iterable[DifItem]) -> frozenset[str]:
    """Return which of the settings that apply only to some tests apply to this one."""
    used = {"3pl": {"c"}, "graded": {"categories"}}.get(settings.model, set())
    for item in planted:
        # A setting is used if the item's numbers change with it.
        for name in ("shift", "a_ratio", "area"):
            other = settings.model_copy(update={name: (getattr(settings, name) or 0) + 1})
            if item.type != "none" and _numbers(item, other) != _numbers(item, settings):
                used.add(name)
    return frozenset(used)


def _place(planted: Sequence[PlantedDif], names: Sequence[str], length: int) -> dict[int, PlantedDif]:
    """Return the entry at each position. Entries that name no item are spread evenly through the test."""
    placed: dict[int, PlantedDif] = {}
    for entry in planted:
        if entry.item is None:
            continue
        if entry.item not in names:
            raise InputError(
                f"There is no item '{entry.item}' to plant DIF in. {suggestion(entry.item, names)}"
            )
        if placed.setdefault(names.index(entry.item), entry) is not entry:
            raise InputError(
                f"DIF is planted in {entry.item} twice. Keep one, of type mixed if both are meant."
            )
    loose = [entry for entry in planted if entry.item is None for _ in range(_count(entry, length))]
    free = [j for j in range(len(names)) if j not in placed]
    if len(loose) > len(free):
        raise InputError(
            f"DIF is planted in {len(loose) + len(placed)} items, but the test has room for {len(names)}. "
            "Raise 'items', or plant less with 'dif'."
        )
    middles = (free[(2 * k + 1) * len(free) // (2 * len(loose))] for k in range(len(loose)))
    return placed | dict(zip(middles, loose, strict=True))


def _count(entry: PlantedDif, length: int) -> int:
    if entry.share is not None:
        return int(entry.share * length + 0.5)
    return 1 if entry.count is None else entry.count


def _numbers(item: DifItem, settings: DataSettings) -> list[float | None]:
    """Return the item's value in each of `Planted`'s arrays. `settings` has the default sizes."""
    sized = (item.shift, item.a_ratio, item.area) != (None, None, None)
    area = item.area if sized else settings.area
    a_ratio, shift = item.a_ratio, item.shift
    if area is None:
        a_ratio = settings.a_ratio if a_ratio is None else a_ratio
        shift = settings.shift if shift is None else shift
    if item.type in ("none", "uniform") or area == 0:
        a_ratio = 1
    if item.type in ("none", "nonuniform") or area == 0:
        shift = 0
    crossing_share = 0.5 if item.type == "mixed" else 1
    sign = 1 if item.favors == "reference" else -1
    return [item.a, item.b, a_ratio, shift, area, crossing_share, sign, item.centred / 2]


def _draw_items(settings: DataSettings, count: int, steps: int, rng: np.random.Generator) -> ItemParameters:
    one_slope = settings.model == "1pl"
    slopes, places, first_step = "lognormal(-0.1,0.35)", settings.b, -(steps - 1) / 2
    if settings.floor:
        slopes, first_step = FLOOR_SLOPES, 0
        if places == DataSettings.model_fields["b"].default:
            places = FLOOR_YES_NO if steps == 1 else FLOOR_FIRST_STEP
    a = _draw(settings.a or ("1" if one_slope else slopes), 1 if one_slope else count, rng, positive=True)
    b = _draw(places, count, rng)[:, None] + STEP_GAP * (np.arange(steps) + first_step)
    return ItemParameters.of(a, b, settings.c if settings.model == "3pl" else 0)


def _draw(text: str, count: int, rng: np.random.Generator, *, positive: bool = False) -> Floats:
    family, first, second = distribution(text)
    if family == "normal" and positive and second:
        # The normal distribution cut off at 0, by its inverse.
        return first + second * ndtri(rng.uniform(max(ndtr(-first / second), 1e-16), 1, count))
    return getattr(rng, family)(first, second, count)


def _replaced(items: ItemParameters, at: Ints, new: ItemParameters) -> ItemParameters:
    changed = ItemParameters(items.a.copy(), items.b.copy(), items.c)
    changed.a[at], changed.b[at] = new.a, new.b
    return changed
