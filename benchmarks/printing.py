"""Markdown tables, printed a row at a time because a row can take minutes."""


def print_row(cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_table(heads, rows=(), title=""):
    """Print the title, the heads and the rows. Further rows may follow by `print_row`."""
    print(f"\n{title}\n" if title else "")
    print_row(heads)
    print("|---" * len(heads) + "|")
    for row in rows:
        print_row(row)
