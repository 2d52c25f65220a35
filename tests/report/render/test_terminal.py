import polars as pl
import pytest

from difkit.report.model.document import Bullets, Column, Facts, Heading, Paragraph, Table, as_text, in_words
from difkit.report.render.terminal import render, width


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [
        (None, ".2f", "-"),
        (float("nan"), "", "-"),
        (0.0004, "p", "<.001"),
        (0.0496, "p", ".050"),
        (1.0, "p", "1.000"),
        (-0.001, "+.2f", "0.00"),
        (-0.01, "+.2f", "-0.01"),
        (float("-inf"), ".2f", "-inf"),
        (1200, "", "1,200"),
        (0.125, ".1%", "12.5%"),
        (True, "", "yes"),
    ],
)
def test_values_read_as_a_reader_expects(value, form, text):
    assert as_text(value, form) == text


def test_lists_of_names():
    assert [in_words(list("abcd"[:n]), 3) for n in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b and 2 more",
    ]


def test_nothing_is_wider_than_80_columns_and_nothing_is_lost():
    numbers = {f"statistic_{k}": [1000.5 + k, None] for k in range(14)}
    table = Table(pl.DataFrame({"item": ["阅读" * 50, "x" * 90], **numbers}))
    text = render(
        [
            Heading("h " * 60),
            Paragraph("y" * 200),
            Bullets(["b " * 70]),
            Facts([("k " * 30, "v " * 70)]),
            table,
        ]
    )
    assert max(map(width, text.splitlines())) <= 80
    assert text.count("y") == 200
    assert all(f"{1000.5 + k:.3f}" in text for k in range(14))


def test_columns_line_up_beside_wide_letters():
    table = Table(
        pl.DataFrame({"item": ["阅读", "abc"], "p": [0.5, 0.25]}), [Column("item"), Column("p", format="p")]
    )
    assert render([table]).splitlines() == ["item     p", "----  ----", "阅读  .500", "abc   .250"]


def test_control_characters_are_spelled_out():
    name = "a\x1b[2J\x07\u202eb\nc"
    text = render([Paragraph(name), Paragraph(name, "code"), Table(pl.DataFrame({name: [name]}))])
    assert text.count(r"a\x1b[2J\x07\u202eb c") == 4
