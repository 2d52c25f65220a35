"""A range of items in long data means the same items however the rows are ordered."""

import difkit

from support import as_frame, exam


def long(names):
    wide = as_frame(*exam(100, len(names))).rename({f"Q{j}": name for j, name in enumerate(names, 1)})
    return wide.with_row_index("id").unpivot(index=["id", "group"])


def chosen(data, spec):
    return difkit.analyze(data, group="group", long="id,variable,value", items=spec).items["item"].to_list()


def test_shuffled_rows_leave_the_items_in_their_natural_order():
    shuffled = long([f"Q{j}" for j in range(1, 13)]).sample(fraction=1, shuffle=True, seed=1)
    assert chosen(shuffled, "Q7:Q11") == ["Q7", "Q8", "Q9", "Q10", "Q11"]


def test_an_order_that_the_examinees_share_is_kept():
    assert chosen(long(list("fcabed")), "c:e") == list("cabe")
