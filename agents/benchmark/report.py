"""Writes a benchmark's report from its result files. It trains nothing."""

import base64
import re
from importlib import resources
from pathlib import Path

import jinja2
from tabulate import LATEX_ESCAPE_RULES, tabulate

from tw_envs.command_line import format_table
from tw_envs.common.files import write_atomically

from ..files import check_inside
from .curves import curve_pages, lettering_for
from .figures import draw_figures
from .folder import Folder
from .results import finished_results, write_scores
from .sets import grouped, like_with_like
from .tables import Table, make_tables

_PICTURES = re.compile(r"curves-\d+\.png|figure-(pool|level|curves)\.(pdf|svg)")
_HOW_TO_READ = (
    "Intervals are 95% percentile bootstrap intervals over training seeds, and one seed gives none. "
    "Published figures were measured on their authors' test sets; ours are regenerated."
)


def write_report(folder: Folder, out: Path) -> str:
    """Returns the main table, for the terminal. Nothing is written until all is drawn."""
    check_inside(out, [])
    plan, results = folder.plan(), finished_results(folder)
    tables, groups = make_tables(folder, results), grouped(results)
    lettering = lettering_for(groups)
    pages = curve_pages(groups, lettering)
    curves = {f"curves{f'-{number}' * (number > 1)}.png": page for number, page in enumerate(pages, 1)}
    drawings = list(draw_figures(folder, like_with_like(groups), lettering))
    missing = len(plan["runs"]) - len(results)
    unfinished = f"{missing} of {len(plan['runs'])} runs are not finished, and are left out." if missing else ""
    notes = [note for note in (unfinished, plan["protocol"], _HOW_TO_READ, lettering.note()) if note]

    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    pictures = [base64.b64encode(page).decode() for page in curves.values()]
    figures = [(base64.b64encode(each.files["svg"]).decode(), each.caption) for each in drawings]
    page = jinja2.Template(template, autoescape=True).render(
        title=plan["title"], notes=notes, tables=tables, curves=pictures, figures=figures
    )
    markdown = [
        f"# {_plain(plan['title'])}",
        *map(_plain, notes),
        *map(_markdown, tables),
        *(f"![Learning curves]({name})" for name in curves),
        *(f"![]({each.name}.svg)\n\n{_plain(each.caption)}" for each in drawings),
    ]
    texts = {
        "report.html": page,
        "report.md": "\n\n".join(markdown) + "\n",
        "tables.tex": "\n".join(map(_latex, tables)),
    }
    files = {name: text.encode() for name, text in texts.items()} | curves
    files |= {f"{each.name}.{ending}": content for each in drawings for ending, content in each.files.items()}
    out.mkdir(parents=True, exist_ok=True)
    write_scores(folder, out)
    for name, content in files.items():
        write_atomically(out / name, content)
    for file in out.iterdir():  # an earlier report's picture would pass for one of these results
        if _PICTURES.fullmatch(file.name) and file.name not in files:
            file.unlink()
    shown = (unfinished, tables[0].title, format_table(tables[0].header, tables[0].rows), tables[0].note)
    where = f"The curves are in {out / 'curves.png'}, and everything in {out / 'report.html'}."
    return "\n".join(filter(None, (*shown, lettering.note(), where)))


def _plain(text: str) -> str:
    """Users' names stay text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|#&$~])", r"\\\1", " ".join(text.split()))


def _markdown(table: Table) -> str:
    body = format_table(list(map(_plain, table.header)), [list(map(_plain, row)) for row in table.rows])
    return "\n\n".join(filter(None, (f"## {table.title}", body, _plain(table.note))))


def _latex(table: Table) -> str:
    # A row that began with [ or * would be read as part of the line break before it.
    header, *rows = ([" ".join(cell.split()) for cell in row] for row in (table.header, *table.rows))
    body = tabulate(rows, header, "latex_booktabs", disable_numparse=True)
    note = "".join(LATEX_ESCAPE_RULES.get(letter, letter) for letter in " ".join(table.note.split()))
    note = re.sub(r'"([^"]*)"', r"``\1''", note)
    below = f"\\par{{\\footnotesize {note}\\par}}\n" if note else ""
    return f"% {table.title}\n" + re.sub(r"(?m)^ (?=[\[*])", " {}", body) + "\n" + below
