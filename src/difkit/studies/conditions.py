"""Cross a spec's factors into conditions, each with all that its replications need."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from difkit.analysis.verdict.rule import DIF_TYPES
from difkit.arrays import Bools, Ints
from difkit.errors import InputError
from difkit.irt.generate import random_stream
from difkit.settings.base import allowed
from difkit.settings.methods import MethodSettings
from difkit.settings.simulation import DataSettings
from difkit.settings.study import Level, StudiedItem, StudySpec
from difkit.studies.blueprint import MOST_RESPONSES, Blueprint, TrueItems, make_blueprint
from difkit.studies.recorded import methods_for

MOST_CONDITIONS = 5000
MOST_LEVELS = 200
# The names of the result's own columns, which no factor can share.
RESERVED = (
    *("item_type", "dif_type", "test", "stage", "rate", "rates", "se", "n", "failures"),
    *("df", "mean", "sd", "ks", "ks_p", "above_95", "above_99", "probability", "expected", "observed"),
)

ItemReader = Callable[[str], TrueItems]


class Kind(NamedTuple):
    """Items whose results are counted together. Only studied items have an `item_type`."""

    item_type: str | None
    area: float | None
    dif_type: str


@dataclass(frozen=True)
class Condition:
    """One cell of the design."""

    # Its place in the design, which picks its random streams.
    number: int
    levels: dict[str, Level]
    blueprint: Blueprint
    analysis: MethodSettings
    methods: tuple[str, ...]
    # Where a method's purification differs from `analysis.purify`.
    purify: dict[str, str]
    # The blueprint's items whose results are kept.
    recorded: Ints
    kinds: tuple[Kind, ...]
    # (recorded item, kind)
    membership: Bools
    # Analyses in a replication: one for each studied item if they enter the test one at a time, else 1.
    variants: int

    @property
    def length(self) -> int:
        """The number of items in an analysed test."""
        return len(self.blueprint.names) - self.variants + 1

    @property
    def fair_kinds(self) -> list[int]:
        return [k for k, kind in enumerate(self.kinds) if kind.dif_type == "none"]


def cross_factors(spec: StudySpec, read_items: ItemReader) -> list[Condition]:
    """Return the conditions. The last factor's level changes fastest."""
    if spec.one_at_a_time and not spec.studied:
        raise InputError("'one_at_a_time' needs [[studied]] items. Add some, or remove it.")
    factors = {name: _levels(name, levels, spec) for name, levels in spec.factors.items()}
    if (count := math.prod(map(len, factors.values()))) > MOST_CONDITIONS:
        raise InputError(
            f"The factors cross into {count:,} conditions; at most {MOST_CONDITIONS:,} can be run."
        )
    _refuse_overlap(factors)
    conditions = []
    for number, cell in enumerate(product(*factors.values())):
        changes = {key: value for _, settings in cell for key, value in settings.items()}
        levels = {name: level for name, (level, _) in zip(factors, cell, strict=True)}
        conditions.append(_condition(spec, number, levels, changes, read_items))
    return conditions


def _levels(name: str, levels: object, spec: StudySpec) -> list[tuple[Level, Mapping[str, Any]]]:
    """Return a factor's levels, each with the settings that it changes."""
    if name.strip() in ("", "*") or name.startswith("^"):
        raise InputError(f"In [factors], '{name}' cannot name a column. Use a word.")
    if name in RESERVED or (name == "area" and any(item.area is not None for item in spec.studied)):
        hint = "The sample size is 'group_size'." if name == "n" else "Rename it."
        raise InputError(f"In [factors], '{name}' is also the name of a column of the result. {hint}")
    if isinstance(levels, Mapping) and all(isinstance(changes, Mapping) for changes in levels.values()):
        found: list[tuple[Level, Mapping[str, Any]]] = [(str(level), c) for level, c in levels.items()]
    elif isinstance(levels, list | tuple) and all(isinstance(level, Level) for level in levels):
        found = [(level, {name: level}) for level in levels]
    else:
        raise InputError(
            f"In [factors], '{name}' should be a list of numbers or words, as in gap = [0, 1], or a table of "
            f"named levels, as in [factors.{name}] with the line: wide = {{ spread = 1.5 }}."
        )
    if not 0 < len(found) <= MOST_LEVELS or len({level for level, _ in found}) < len(found):
        raise InputError(f"In [factors], '{name}' needs 1 to {MOST_LEVELS} levels, and none twice.")
    settings = [*DataSettings.model_fields, *MethodSettings.model_fields]
    if unknown := [key for _, changes in found for key in changes if key not in settings]:
        raise InputError(f"In [factors] there is no setting '{unknown[0]}'. {allowed(unknown[0], settings)}")
    return found


def _refuse_overlap(factors: Mapping[str, list[tuple[Level, Mapping[str, Any]]]]) -> None:
    owners: dict[str, str] = {}
    for name, levels in factors.items():
        for key in (key for _, changes in levels for key in changes):
            if owners.setdefault(key, name) != name:
                raise InputError(
                    f"The factors '{owners[key]}' and '{name}' both set '{key}'. Merge them into one."
                )


def _condition(
    spec: StudySpec, number: int, levels: dict[str, Level], changes: dict[str, Any], read_items: ItemReader
) -> Condition:
    of_data = {key: value for key, value in changes.items() if key in DataSettings.model_fields}
    of_analysis = {key: value for key, value in changes.items() if key not in of_data}
    data = DataSettings.parse(spec.data | of_data, "[data] or [factors]" if of_data else "[data]")
    where = "[analysis] or [factors]" if of_analysis else "[analysis]"
    analysis, purify = _analysis(spec.analysis | of_analysis, where)
    given = None if data.item_file is None else read_items(data.item_file)
    blueprint = make_blueprint(data, given, spec.studied, together=not spec.one_at_a_time)
    total, variants = len(blueprint.names), len(spec.studied) if spec.one_at_a_time else 1
    if variants * (total - variants + 1) * sum(data.sizes) > MOST_RESPONSES:
        raise InputError(
            f"One replication of {variants} studied items would hold over {MOST_RESPONSES:,} responses. "
            "Study fewer items in a run, or smaller groups."
        )
    example = blueprint.draw(random_stream(0))
    recorded = np.arange(total - len(spec.studied) if spec.studied else 0, total)
    kinds, membership = _kinds(example.dif_types()[recorded], spec.studied)
    methods = methods_for(spec.record.tests, analysis, purify)
    return Condition(
        number, levels, blueprint, analysis, methods, purify, recorded, kinds, membership, variants
    )


def _analysis(table: dict[str, Any], where: str) -> tuple[MethodSettings, dict[str, str]]:
    """Return the settings, and the purification of each method that has its own."""
    if table.get("bundle"):
        raise InputError(f"In {where}, 'bundle' has no use, because a study records single items. Remove it.")
    by_method = table.pop("purify") if isinstance(table.get("purify"), Mapping) else {}
    own = {name: MethodSettings.parse({"purify": rule}, where) for name, rule in by_method.items()}
    return MethodSettings.parse(table, where), {name: one.purify for name, one in own.items()}


def _kinds(types: Ints, studied: tuple[StudiedItem, ...]) -> tuple[tuple[Kind, ...], Bools]:
    if studied:
        each = [Kind(_label(item), item.area, DIF_TYPES[t]) for item, t in zip(studied, types, strict=True)]
        kinds = tuple(dict.fromkeys(each))
    else:
        each = [Kind(None, None, DIF_TYPES[t]) for t in types]
        kinds = tuple(Kind(None, None, DIF_TYPES[t]) for t in sorted(set(types)))
    return kinds, np.array([[own == kind for kind in kinds] for own in each])


def _label(item: StudiedItem) -> str:
    set_keys = item.model_dump(exclude_defaults=True, exclude={"label", "type", "area"})
    return item.label or ", ".join(f"{key} {value}" for key, value in set_keys.items()) or item.type
