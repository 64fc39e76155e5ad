"""Writes a benchmark's report from its result files. It trains nothing."""

import base64
import re
from importlib import resources
from pathlib import Path

import jinja2
from tabulate import tabulate

from tw_envs.command_line import format_table
from tw_envs.common.files import write_atomically

from .curves import draw_curves
from .folder import Folder
from .results import read_results, write_scores
from .tables import Table, grouped, make_tables

_HOW_TO_READ = (
    "Intervals are 95% percentile bootstrap intervals over training seeds, and one seed gives none. "
    "Published figures were measured on their authors' test sets; ours are regenerated."
)


def write_report(folder: Folder, out: Path) -> str:
    """Returns the main table, for the terminal."""
    plan, results = folder.plan(), read_results(folder)
    out.mkdir(parents=True, exist_ok=True)
    write_scores(folder, out)
    missing = len(plan["runs"]) - len(results)
    tables, curves = make_tables(folder, results), draw_curves(grouped(results))
    unfinished = f"{missing} of {len(plan['runs'])} runs are not finished, and are left out." if missing else ""
    notes = [note for note in (unfinished, plan["protocol"], _HOW_TO_READ) if note]

    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    picture = base64.b64encode(curves).decode()
    page = jinja2.Template(template, autoescape=True).render(
        title=plan["title"], notes=notes, tables=tables, curves=picture
    )
    markdown = [
        f"# {_plain(plan['title'])}",
        *map(_plain, notes),
        *map(_markdown, tables),
        "![Learning curves](curves.png)",
    ]
    files = {
        "report.html": page,
        "report.md": "\n\n".join(markdown) + "\n",
        "tables.tex": "\n".join(map(_latex, tables)),
    }
    for name, text in files.items():
        write_atomically(out / name, text.encode())
    write_atomically(out / "curves.png", curves)
    shown = (unfinished, tables[0].title, format_table(tables[0].header, tables[0].rows))
    return "\n".join(
        filter(None, (*shown, f"The curves are in {out / 'curves.png'}, and everything in {out / 'report.html'}."))
    )


def _plain(text: str) -> str:
    """Users' names stay text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|#&$~])", r"\\\1", " ".join(text.split()))


def _markdown(table: Table) -> str:
    return f"## {table.title}\n\n" + format_table(
        list(map(_plain, table.header)), [list(map(_plain, row)) for row in table.rows]
    )


def _latex(table: Table) -> str:
    # A row that began with [ or * would be read as part of the line break before it.
    header, *rows = ([" ".join(cell.split()) for cell in row] for row in (table.header, *table.rows))
    body = tabulate(rows, header, "latex_booktabs", disable_numparse=True)
    return f"% {table.title}\n" + re.sub(r"(?m)^ (?=[\[*])", " {}", body) + "\n"
