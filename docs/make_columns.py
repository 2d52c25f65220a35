"""Write the tables of columns.md from the columns' declarations: python docs/make_columns.py"""

import re
from pathlib import Path

from difkit.analysis import catalog, stage
from difkit.analysis.verdict import columns as verdict
from difkit.methods import registry

PAGE = Path(__file__).with_name("columns.md")
# Each table follows a comment with its name. The page explains these suffixes once.
SUFFIXES = ("_se", "_low", "_high")
TABLES = {
    "compared": (*stage.COMPARED, catalog.N_CATEGORIES, catalog.FIELD_TEST),
    "verdict": (*verdict.LEADING, *verdict.following(adjust=False)),
    **{
        method.name: [column for column in method.columns if column.name not in method.classes]
        for method in registry.chosen(["lr", "mh"])
    },
}


def table(name: str) -> str:
    rows = []
    for column in TABLES[name]:
        if column.meaning:
            rows.append(([column.name], column.meaning.replace("|", r"\|")))
        elif not column.internal and not column.name.endswith(SUFFIXES):
            rows[-1][0].append(column.name)
    lines = [f"| `{'`, `'.join(names)}` | {meaning} |" for names, meaning in rows]
    return "\n".join([f"<!-- {name} -->", "", "| Column | Meaning |", "|---|---|", *lines, ""])


def page() -> str:
    return re.sub(r"<!-- (\w+) -->\n(\n(\|.*\n)+)?", lambda found: table(found[1]), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
