"""Writes a benchmark's report from its result files. It trains nothing."""

import base64
import re
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
from tabulate import LATEX_ESCAPE_RULES, tabulate

from tw_envs import UsageError
from tw_envs.command_line import format_table
from tw_envs.common.files import write_atomically

from ..files import check_inside
from .canvas import Canvas, TooTallError
from .cells import Table
from .comparison import Comparison
from .curves import Curves
from .families import Tasks
from .figures import Figures
from .jobs import MOST_OVERRUN
from .results import write_scores
from .tables import make_tables

_PICTURES = re.compile(r"curves(-\d+)?\.png|figure-(pool|level|curves|profile)\.(pdf|svg)")
_MOST_TASKS = 45  # for the figures of a paper
_ELSEWHERE = "An agent that was trained elsewhere played the same test games, but nothing held it to the budget."
_HOW_TO_READ = (
    "Intervals are 95% percentile bootstrap intervals over training seeds, and one seed gives none. "
    "Published figures were measured on their authors' test sets; ours are regenerated."
)


class _Pictures(NamedTuple):
    files: dict[str, bytes]
    captions: dict[str, str]  # of the figures, by name
    note: str


def write_report(comparison: Comparison, out: Path) -> str:
    """Returns the main tables, for the terminal. Nothing is written until all is drawn."""
    check_inside(out, [])
    if not (comparison.runs or comparison.is_scaled):
        raise UsageError(f"{comparison.title!r} has no finished run yet: let `tw-agents benchmark` go on.")
    tables, pictures = make_tables(comparison), _draw(comparison)
    cautions = [*_cautions(comparison), *filter(None, [pictures.note])]
    version = comparison.version and f"The protocol's version is {comparison.version}."
    notes = [note for note in (*cautions, comparison.protocol, version, _HOW_TO_READ) if note]
    texts = {
        "report.html": _page(comparison.title, notes, tables, pictures),
        "report.md": _markdown_page(comparison.title, notes, tables, pictures),
        "tables.tex": "\n".join(map(_latex, tables)),
    }
    files = {name: text.encode() for name, text in texts.items()} | pictures.files
    out.mkdir(parents=True, exist_ok=True)
    write_scores(comparison.runs, out)
    for name, content in files.items():
        write_atomically(out / name, content)
    for file in out.iterdir():  # an earlier report's picture would pass for one of these results
        if _PICTURES.fullmatch(file.name) and file.name not in files:
            file.unlink()
    main = [tables[0], *(each for each in tables[1:3] if each.header[0] == "tasks")]
    shown = ["\n".join(filter(None, (each.title, format_table(each.header, each.rows), each.note))) for each in main]
    return "\n\n".join([*shown, *cautions, f"All tables and pictures are in {out / 'report.html'}."])


def _cautions(comparison: Comparison) -> list[str]:
    planned = len(comparison.runs) + comparison.unfinished
    late = (run for run in comparison.runs if run["steps_done"] > run["settings"]["steps"] + MOST_OVERRUN)
    overran = ", ".join(dict.fromkeys(f'"{run["agent"]}" on "{run["task"]}"' for run in late))
    cautions = {
        f"These trained for over {MOST_OVERRUN:,} steps more than their budget: {overran}.": bool(overran),
        f"{comparison.unfinished} of {planned} runs are not finished, and are left out.": comparison.unfinished > 0,
        "These results hold no agent: only each task's floor and ceiling.": not comparison.runs,
        _ELSEWHERE: not all(run["trained_here"] for run in comparison.runs),
    }
    return [caution for caution, holds in cautions.items() if holds]


def _draw(comparison: Comparison) -> _Pictures:
    """The figures that there are data for and that fit on a page, and the pages of curves."""
    names = [name for run in comparison.runs for name in (run["task"], *(row["set"] for row in run["curve"]))]
    names += [name for runs in comparison.groups.values() for name in runs[0]["scores"]]
    canvas, files, captions = Canvas((agent for _, agent in comparison.groups), names), {}, {}
    tasks = Tasks(comparison, canvas)
    figures, curves = Figures(comparison, canvas, tasks), Curves(comparison, canvas, tasks)
    makers = {"pool": figures.against_pool, "level": figures.against_level, "curves": curves.figure}
    makers = (makers if len(tasks.agents) <= _MOST_TASKS else {}) | {"profile": figures.profiles}
    with canvas.in_our_style():
        for number, page in enumerate(curves.pages(), 1):
            files[f"curves{f'-{number}' * (number > 1)}.png"] = canvas.files(page, "png")["png"]
        for name, make in makers.items():
            with suppress(TooTallError):
                if drawing := make():
                    captions[f"figure-{name}"], made = drawing.caption, canvas.files(drawing.figure, "pdf", "svg")
                    files |= {f"figure-{name}.{ending}": content for ending, content in made.items()}
    return _Pictures(files, captions, canvas.lettering.note())


def _page(title: str, notes: list[str], tables: list[Table], pictures: _Pictures) -> str:
    inline = {name: base64.b64encode(content).decode() for name, content in pictures.files.items()}
    template = jinja2.Template(resources.files(__package__).joinpath("report.html").read_text("utf-8"), autoescape=True)
    curves = [picture for name, picture in inline.items() if name.endswith(".png")]
    figures = [(inline[f"{name}.svg"], caption) for name, caption in pictures.captions.items()]
    return template.render(title=title, notes=notes, tables=tables, curves=curves, figures=figures)


def _markdown_page(title: str, notes: list[str], tables: list[Table], pictures: _Pictures) -> str:
    parts = [
        f"# {_plain(title)}",
        *map(_plain, notes),
        *map(_markdown, tables),
        *(f"![Learning curves]({name})" for name in pictures.files if name.endswith(".png")),
        *(f"![]({name}.svg)\n\n{_plain(caption)}" for name, caption in pictures.captions.items()),
    ]
    return "\n\n".join(parts) + "\n"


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
