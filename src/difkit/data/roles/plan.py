"""What the options and the item map say of the items, by the names that the data use."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from difkit.data.names import Index, fold, name_and_spec, select
from difkit.data.roles.item_map import Entry
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings


class Plan:
    """`names` are the columns of wide data, or the items of long data."""

    def __init__(self, names: Sequence[str], settings: ReadSettings, entries: Sequence[Entry] = ()) -> None:
        self.names, self.settings = names, settings
        self.entries = _by_name(entries, names)
        listed = [entry for entry in self.entries.values() if entry.role != "skip"]
        self.field_test = set(self._picked(settings.field_test, "field_test"))
        self.field_test |= {entry.item for entry in listed if entry.role == "field-test"}
        self.scales: dict[str, set[str]] = {}
        for text in settings.scale:
            name, spec = name_and_spec(text)
            if not name or not spec:
                raise InputError(f"--scale takes a name and its items, as in 'worry=Q1:Q8', and is '{text}'.")
            self.scales.setdefault(name, set()).update(self._picked([spec], "scale"))
        # The items that the user chose. Unless they are `complete`, the others are chosen by their looks.
        self.chosen = set(self._picked(settings.items, "items") or (entry.item for entry in listed))
        self.chosen = self.chosen.union(self.field_test, *self.scales.values())
        self.complete = bool(settings.items or entries or settings.scale)
        spellings: dict[str, str] = {}
        for entry in () if settings.scale else listed:
            for name in entry.scales:
                # Typed on every row, one name is easily spelled in two ways.
                first = spellings.setdefault(unicodedata.normalize("NFKC", fold(name)).rstrip("."), name)
                self.scales.setdefault(first, set()).add(entry.item)

    def _picked(self, spec: Sequence[str], option: str) -> list[str]:
        return [self.names[i] for i in select(spec, self.names, option)]

    def candidates(self) -> list[int]:
        """Return the places of the names that are chosen, or of all, without those that are left out."""
        out = set(self._picked(self.settings.exclude, "exclude"))
        out |= {name for name, entry in self.entries.items() if entry.role == "skip"}
        wanted = self.chosen if self.complete else set(self.names)
        return [i for i, name in enumerate(self.names) if name in wanted and name not in out]

    def reversed(self, items: Sequence[str]) -> list[int]:
        """Return the places among `items` of those that are worded the other way."""
        mapped = [i for i, item in enumerate(items) if item in self.entries and self.entries[item].reverse]
        return sorted({*mapped, *select(self.settings.reverse, items, "reverse")})

    def sharing_a_scale(self, items: Sequence[str]) -> list[list[int]]:
        """Split the places of `items` into sets that are answered alike: the scales, joined where they overlap."""
        sets: list[set[str]] = []
        for own in self.scales.values():
            sets = [other for other in sets if not other & own] + [own.union(*(o for o in sets if o & own))]
        if not sets:
            return [list(range(len(items)))]
        sets.append(set(items).difference(*sets))
        return [places for own in sets if (places := [i for i, item in enumerate(items) if item in own])]

    def described(self, items: Sequence[str], wording: Mapping[str, str]) -> dict[str, Any]:
        """Return the fields of `Responses` that describe these items. `wording` is the file's own."""
        texts = {**wording, **{name: entry.text for name, entry in self.entries.items() if entry.text}}
        scales = {name: tuple(filter(own.__contains__, items)) for name, own in self.scales.items()}
        field_test = tuple(filter(self.field_test.__contains__, items))
        if len(field_test) == len(items):
            raise InputError(
                "Every item is a field-test item, so none is left to make the score. Name fewer."
            )
        return {
            "texts": {item: texts[item] for item in items if texts.get(item)},
            "scales": {name: own for name, own in scales.items() if own},
            "field_test": field_test,
        }


def _by_name(entries: Sequence[Entry], names: Sequence[str]) -> dict[str, Entry]:
    index, found = Index(names, "item_map"), dict[str, Entry]()
    for entry in entries:
        place = index.find(entry.item)
        if place is None and entry.role != "skip":
            raise index.unknown(entry.item)
        if place is not None:
            if names[place] in found:
                raise InputError(f"The item map has two rows for '{names[place]}'. Keep one.")
            found[names[place]] = replace(entry, item=names[place])
    return found
