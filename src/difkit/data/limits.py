"""The largest input that is read. Anything beyond is refused before memory is spent on it."""

from difkit.errors import InputError

MOST_ITEMS = 20_000
# Room for identifiers, groups and replicate weights beside the items.
MOST_COLUMNS = MOST_ITEMS + 2_000
MOST_CATEGORIES = 101
MOST_GROUPS = 1_000
LONGEST_ROW_BYTES = 16_000_000
# Real responses shrink 10 to 60 times under gzip, and a file built to do harm about 1,000 times.
FREE_EXPANSION_BYTES = 32_000_000
MOST_EXPANSION = 200
MOST_CELLS_PER_BYTE = 1_000
# Workbooks and the files of statistics packages are read whole.
MOST_WORKBOOK_BYTES = 500_000_000
MOST_WORKBOOK_CELLS = 20_000_000
MOST_PACKAGE_CELLS = 200_000_000
MOST_R_BYTES = 1_000_000_000


def check_items(count: int) -> None:
    """Refuse more items than the limit."""
    if count > MOST_ITEMS:
        raise InputError(
            f"There are {count:,} items, and the limit is {MOST_ITEMS:,}. Choose some with --items. "
            "Each row must be an examinee, and each column an item."
        )


def check_columns(count: int) -> None:
    """Refuse a table too wide to be worth parsing."""
    if count > MOST_COLUMNS:
        raise InputError(
            f"The data have {count:,} columns, and the limit is {MOST_ITEMS:,} items. Split the test. "
            "Each row must be an examinee, and each column an item."
        )


def too_expansive(source: str) -> InputError:
    """Return the refusal of a compressed file that unpacks to far more than real responses do."""
    return InputError(
        f"'{source}' expands to more than the limit for a compressed file of its size. "
        "If it really holds responses, save them as plain CSV."
    )
