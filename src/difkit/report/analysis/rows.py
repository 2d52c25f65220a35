"""A table's rows by comparison. A summary reads few of the columns, so each is converted when it is first read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from difkit.analysis.followups.agreement import KEYS

Row = Mapping[str, Any]


class Rows(dict[str, list[Any]]):
    """The columns that have been read, and the places of each comparison's rows."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table, self.names = table, dict.fromkeys(table.columns)
        self.places: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for place, key in enumerate(zip(*(self[name] for name in KEYS), strict=True)):
            self.places[key].append(place)

    def __missing__(self, name: str) -> list[Any]:
        if name not in self.names:
            raise KeyError(name)
        return self.setdefault(name, self.table.get_column(name).to_list())

    def of(self, key: tuple[Any, ...]) -> list[Row]:
        return [_Row(self, place) for place in self.places[key]]


class _Row(Row):
    __slots__ = ("_place", "_rows")

    def __init__(self, rows: Rows, place: int) -> None:
        self._rows, self._place = rows, place

    def __getitem__(self, name: str) -> Any:
        return self._rows[name][self._place]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows.names)

    def __len__(self) -> int:
        return len(self._rows.names)
