"""Read a table as far as it goes, and turn each refusal on the way into a doubt."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from difkit.cautions import GO_ON, Caution
from difkit.data.arguments import GIVEN_KEY, GIVEN_MAP, Files, data_paths, source_names
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.inspection import columns
from difkit.data.inspection.draft import draft_map
from difkit.data.inspection.record import InspectedColumn, InspectedDoubt, InspectionRecord, LongRole
from difkit.data.loading import chosen_table, load_responses
from difkit.data.long import items_and_sample
from difkit.data.names import find
from difkit.data.opened import FORMAT_SETTINGS, OpenedTable
from difkit.data.remedies import leaving_out
from difkit.data.responses import Responses
from difkit.data.roles.choosing import propose_roles
from difkit.data.roles.examinees import Examinees
from difkit.data.roles.item_map import read_item_map
from difkit.data.roles.plan import Plan
from difkit.data.roles.proposal import NamedRole, Role
from difkit.data.scoring.keys import Key, read_key
from difkit.data.scoring.rules import Rules, blank_texts, find_rules, recoding
from difkit.data.scoring.sample import Sample
from difkit.data.traits import Traits
from difkit.data.values import BLANK_SPELLINGS, in_natural_order, plain
from difkit.errors import InputError, listing
from difkit.settings.reading import ReadSettings

Check = Callable[[Responses, ReadSettings], Sequence[Caution]]
_LONG_ROLES: tuple[LongRole, ...] = ("person", "item name", "response")
_MOST_VALUES = 20
_QUOTED = re.compile(r"(?<!\w)'(.*?)'(?!\w)")


def inspect_table(
    data: Any, settings: ReadSettings, given: Mapping[str, Any], check: Check
) -> InspectionRecord:
    """Return what is made of the data. `check` finds the cautions, and `given` are as for `load_responses`."""
    if not isinstance(data, Files) and data_paths(data):
        data = OpenedTable(data)
    return _Inspector(data, settings, given).record(check)


def _codes(settings: Mapping[str, Any]) -> set[str]:
    """Return the codes that these keywords score or blank."""
    own = ReadSettings.parse(
        {name: settings[name] for name in ("missing_codes", "recode") if name in settings}
    )
    return {*map(plain, own.missing_codes), *recoding(own.recode)}


class _Inspector:
    def __init__(self, data: Any, settings: ReadSettings, given: Mapping[str, Any]) -> None:
        self.data, self.asked, self.settings, self.given = data, settings, settings, given
        self.doubts: dict[str, InspectedDoubt] = {}
        self.follows_options = True
        self.table, self.key, self.batches = self._read()
        self.names = [name or f"column {i + 1}" for i, name in enumerate(self.table.names)]
        self.roles: list[Role | LongRole] = ["excluded"] * len(self.names)
        self.items: list[str] = []
        self.long_sample: Sample | None = None
        self.plan = Plan(self.table.names, ReadSettings())
        # The columns that the choice of items is in doubt about, and that the other items can do without.
        self.odd: list[str] = []

    @contextmanager
    def _doubting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._doubt(error)

    def _doubt(self, error: InputError) -> None:
        named = tuple(_QUOTED.findall(error.cause.partition("Did you mean")[0]))
        self.doubts.setdefault(error.cause, InspectedDoubt(error.cause, named, error.remedies, stops=True))

    def _read(self) -> tuple[CellTable, Key | None, list[RowBatch]]:
        """Read with all the options, or else with ever fewer. Only what is no table at all is refused."""
        try:
            return self._rows(self.given)
        except InputError as error:
            self._doubt(first := error)
        # Another sheet or encoding may be all that is wanted.
        mend = next((r.settings for r in first.remedies if r.settings.keys() <= set(FORMAT_SETTINGS)), {})
        with suppress(InputError):
            self.settings = ReadSettings.parse(self.asked.changed() | mend)
            return self._rows(self.given)
        self.follows_options = False
        bare = {name: getattr(self.asked, name) for name in FORMAT_SETTINGS} | mend
        for changes in ({}, {"no_header": True}):
            self.settings = ReadSettings.parse(bare | changes)
            with suppress(InputError):
                return self._rows({})
        raise first

    def _rows(self, given: Mapping[str, Any]) -> tuple[CellTable, Key | None, list[RowBatch]]:
        with chosen_table(self.data, self.settings, given) as (people, key):
            table = people.table
            return table, key, list(filter(len, table.batches([], range(len(table.names)))))

    def record(self, check: Check) -> InspectionRecord:
        if self.batches:
            self._choose_items()
        responses = self._load(check) if self.follows_options else None
        described = tuple(map(self._described, range(len(self.names))))
        doubts = tuple(self._placed(doubt, described) for doubt in self.doubts.values())
        wording = {self.names[i]: text for i, text in self.table.wording.items()}
        return InspectionRecord(
            sources=source_names(self.data),
            n_rows=sum(map(len, self.batches)),
            columns=described,
            first_rows=columns.first_rows(self.names, self.batches),
            items=responses.items if responses else tuple(self.items),
            doubts=doubts,
            notes=responses.notes if responses else self.table.notes,
            item_map=draft_map(
                self.plan, self.items, self._rules(), wording, self._values(described), doubts
            ),
            given=tuple(self.asked.changed()),
            groupings=responses.groupings if responses else (),
            traits=Traits.of(responses) if responses else None,
        )

    def _placed(self, doubt: InspectedDoubt, described: Sequence[InspectedColumn]) -> InspectedDoubt:
        """Return the doubt with the columns that it names, and the other items that hold a code that it is about."""
        known = {*self.names, *self.plan.names}
        named = [name for name in doubt.columns if name in known]
        codes = set[str]()
        if doubt.remedies and set(named) & set(self.items):
            codes = _codes(doubt.remedies[0].settings) - _codes(self.settings.changed())
        named += [c.name for c in described if c.role == "item" and codes & {plain(v.text) for v in c.values}]
        return replace(doubt, columns=tuple(dict.fromkeys(named)))

    def _choose_items(self) -> None:
        """Give each column its role. An option that is refused is done without."""
        table, settings, names = self.table, self.settings, self.table.names
        taken: dict[int, NamedRole] = {}
        with self._doubting():
            taken = Examinees(table, settings).taken
        self.roles = [taken.get(i, "excluded") for i in range(len(names))]
        with self._doubting():
            if settings.long:
                names = []
                places = [find(name, table.names, "long") for name in settings.long]
                for place, role in zip(places, _LONG_ROLES, strict=False):
                    self.roles[place] = role
                names, self.long_sample = items_and_sample(table, settings.long)
        self.plan = Plan(names, ReadSettings())
        with self._doubting():
            self.plan = Plan(names, settings, read_item_map(settings, self.given.get(GIVEN_MAP)))
        with self._doubting():
            if self.key is None and settings.key is not None:
                self.key = read_key(settings, self.given.get(GIVEN_KEY), names)
        with self._doubting():
            if settings.long:
                self.items = [names[i] for i in self.plan.candidates()]
            else:
                self._propose(taken)

    def _propose(self, taken: Mapping[int, NamedRole]) -> None:
        proposal = propose_roles(self.table, taken, self.plan, self.key)
        self.roles = list(proposal.roles)
        self.items = [self.names[i] for i in proposal.columns("item")]
        for doubt in proposal.doubts:
            concerned = tuple(self.names[i] for i in doubt.columns)
            self.doubts[doubt.cause] = InspectedDoubt(
                doubt.cause, concerned, tuple(doubt.remedies), stops=True
            )
            self.odd += [
                self.table.names[i] for i in doubt.columns if doubt.remedies and self.roles[i] != "item"
            ]

    def _load(self, check: Check) -> Responses | None:
        """Score the items that are not in doubt, and check the scores."""
        settings = self.settings
        if self.odd:
            settings = ReadSettings.parse(settings.changed() | leaving_out(self.odd, settings).settings)
        with self._doubting():
            responses = load_responses(self.data, settings, self.given)
            for caution in check(responses, settings):
                stops = caution.stops and not settings.as_is
                concerned = caution.items or tuple(_QUOTED.findall(caution.text))
                remedies = (*caution.remedies, GO_ON) if stops else caution.remedies
                self.doubts[caution.text] = InspectedDoubt(caution.text, concerned, remedies, stops)
            return responses
        return None

    def _described(self, index: int) -> InspectedColumn:
        role = self.roles[index]
        blanks = blank_texts(self.settings) if role in ("item", "response") else BLANK_SPELLINGS
        cells, labels = columns.whole_column(self.batches, index), self.table.value_labels.get(index, {})
        column = columns.described(self.names[index], role, cells, blanks, labels)
        entry = self.plan.entries.get(column.name)
        return replace(column, wording=(entry and entry.text) or self.table.wording.get(index, ""))

    def _values(self, described: Sequence[InspectedColumn]) -> dict[str, str]:
        """Say what each name that could be an item holds."""
        if self.long_sample is not None:
            held = (
                sorted(seen.keys() - BLANK_SPELLINGS, key=in_natural_order)
                for seen in self.long_sample.by_item
            )
            return {name: listing(own, _MOST_VALUES) for name, own in zip(self.plan.names, held, strict=True)}
        named = set(self.plan.names)
        return {
            column.name: columns.in_brief(column, _MOST_VALUES)
            for column in described
            if column.name in named
        }

    def _rules(self) -> Rules | None:
        """Return how the items are scored, if that is settled."""
        if not self.items:
            return None
        labels = {self.names[i]: own for i, own in self.table.value_labels.items()}
        with suppress(InputError):
            if self.long_sample is not None:
                sample = self.long_sample.of_items(list(map(self.plan.names.index, self.items)))
            else:
                sample = Sample.of_columns(
                    self.table.head, [i for i, role in enumerate(self.roles) if role == "item"]
                )
            return find_rules(self.items, self.plan.entries, self.key, labels, lambda: sample, self.settings)
        return None
