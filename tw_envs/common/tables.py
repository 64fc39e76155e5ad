"""Tables for the terminal."""

from collections.abc import Sequence

from tabulate import tabulate


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Aligned for a terminal, and valid Markdown."""
    return str(tabulate(rows, header, "github", disable_numparse=True))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(format_table(header, rows))
