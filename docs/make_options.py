"""Write options.md and the typed signatures from the settings' definitions: python docs/make_options.py"""

from importlib import import_module
from pathlib import Path

from difkit.cli.main import SUMMARIES
from difkit.cli.options import explanation, value_name
from difkit.settings.base import flag
from difkit.settings.describing import sections

from make_signatures import PACKAGE, package_stub, signatures

PAGE = Path(__file__).with_name("options.md")
INTRODUCTION = """\
# Options

Each option is also a [Python keyword](python.md).

- `SPEC` is a comma-separated list of names, globs (`Q*`) and ranges (`Q1:Q40`). Quote a glob in the shell.
- `--out PATH` may be repeated, and its extension picks the format: see [reports](reports.md).
- `--all` lists every item or condition in the terminal.
- The exit status is 0, or 1 if only some tests or subsets failed, or 2 for bad input, or 130 after Ctrl-C.
"""


def page() -> str:
    groups = {}
    for name in SUMMARIES:
        settings = import_module(f"difkit.cli.{name}").COMMAND.settings
        for title, fields in sections(settings) if settings else ():
            groups.setdefault((title, *fields), ([], fields))[0].append(f"`{name}`")
    lines = [INTRODUCTION]
    for (title, *_), (commands, fields) in groups.items():
        lines += [f"## {title}\n", f"For {', '.join(commands)}.\n", "| Option | Meaning |", "|---|---|"]
        for name, field in fields.items():
            cells = f"`{flag(name)} {value_name(field)}".strip() + "`", explanation(field)
            lines.append(
                "| " + " | ".join(cell.replace("|", r"\|").replace("(Q*)", "(`Q*`)") for cell in cells) + " |"
            )
        lines.append("")
    return "\n".join(lines)


def generated() -> dict[Path, str]:
    """Return what each generated file should hold."""
    return {
        PAGE: page(),
        PACKAGE / "api" / "signatures.py": signatures(),
        PACKAGE / "__init__.pyi": package_stub(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
