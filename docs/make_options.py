"""Write options.md and the typed signatures from the settings' definitions: python docs/make_options.py"""

from importlib import import_module
from pathlib import Path
from statistics import mode

from difkit.cli.main import SUMMARIES
from difkit.cli.options import explanation, value_name
from difkit.settings.base import flag
from difkit.settings.describing import sections

from make_signatures import PACKAGE, package_stub, signatures

PAGE = Path(__file__).with_name("options.md")
INTRODUCTION = """\
# Options

Each option is also a [Python keyword](python.md). It is for the commands above its table, unless it names its own.

- `SPEC` is a comma-separated list of names, globs (`Q*`) and ranges (`Q1:Q40`). Quote a glob in the shell.
- `--out PATH` may be repeated, and its extension picks the format: see [reports](reports.md).
- `--all` lists every item or condition in the terminal.
- The exit status is 0, or 1 if only some tests or subsets failed, or 2 for bad input, or 130 after Ctrl-C.
"""


def topics() -> dict[str, dict[tuple[str, str], list[str]]]:
    """Return each topic's options, as (spelling, meaning), with the commands that take them. Each is listed once."""
    found, takers = {}, {}
    for command in sorted(SUMMARIES, key=lambda name: name != "analyze"):
        settings = import_module(f"difkit.cli.{command}").COMMAND.settings
        for title, fields in sections(settings) if settings else ():
            for name, field in fields.items():
                option = f"{flag(name)} {value_name(field)}".strip(), explanation(field)
                if option not in takers:
                    found.setdefault(title, {})[option] = takers[option] = []
                takers[option].append(f"`{command}`")
    return found


def page() -> str:
    lines = [INTRODUCTION]
    for title, options in topics().items():
        scopes = [f"For {', '.join(commands)}." for commands in options.values()]
        usual = mode(scopes)
        lines += [f"## {title}\n", f"{usual}\n", "| Option | Meaning |", "|---|---|"]
        for (spelling, meaning), scope in zip(options, scopes, strict=True):
            cells = f"`{spelling}`", meaning if scope == usual else f"{meaning} {scope}"
            escaped = (cell.replace("|", r"\|").replace("(Q*)", "(`Q*`)") for cell in cells)
            lines.append(f"| {' | '.join(escaped)} |")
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
