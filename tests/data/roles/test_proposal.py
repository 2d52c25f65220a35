"""The columns' roles and the doubts about them come as data, and nothing is raised."""

import numpy as np

from difkit.data.formats.memory import read_memory
from difkit.data.roles.choosing import propose_roles
from difkit.data.roles.examinees import Examinees
from difkit.data.roles.plan import Plan
from difkit.settings.reading import ReadSettings


def proposed(frame, **options):
    table, settings = read_memory(frame), ReadSettings.parse(options)
    return propose_roles(table, Examinees(table, settings).taken, Plan(table.names, settings), None)


def test_every_column_has_a_role_and_every_doubt_its_columns(frame):
    row = np.arange(120)
    columns = frame.with_columns(id=row, w=1.5, old=1, total=row % 13).to_dict() | {"": row % 2}
    proposal = proposed(columns, group="group", weights="w", exclude="old")
    assert proposal.roles == [*["item"] * 12, "group", "identifier", "weights", *["excluded"] * 3]
    unnamed, odd = proposal.doubts
    assert (unnamed.columns, unnamed.remedies) == ([17], ())
    assert (odd.columns, odd.remedies[0].settings) == ([16], {"exclude": "old,total"})


def test_a_clean_table_has_no_doubt(frame):
    assert proposed(frame, group="group").doubts == []


def test_a_table_without_items_is_a_doubt_about_no_column(frame):
    (doubt,) = proposed(frame.select("group"), group="group").doubts
    assert doubt.columns == ()
    assert doubt.cause.startswith("No column is left")
