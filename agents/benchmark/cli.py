"""The `benchmark`, `score`, `report`, `pick` and `qait-table` commands."""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import Any

from tw_envs.common.checks import UsageError, refusal, whole_number

from ..files import DATA, find_own_modules
from ..runs.devices import usable_cores
from ..runs.settings import Table, merged, nested
from .comparison import compare, find_folder
from .folder import Folder
from .results import read_results, write_scores
from .running import RUNS_PER_GPU, run_suite
from .suite import Selection, built_in_suites, load_suite
from .tuning import chosen_jobs


def benchmark(options: argparse.Namespace) -> None:
    find_own_modules(Path.cwd())
    changes: Table = {}
    for assignment in options.set:
        changes = merged(changes, assigned(assignment))
    selection = Selection(options.agent, options.like, _name(options), options.task, options.seeds, changes)
    suite = load_suite(options.suite, options.full, selection)
    workers = whole_number("--workers", options.workers, 1, 1024)
    per_gpu = whole_number("--runs-per-gpu", options.runs_per_gpu, 1, 1024)
    failures = run_suite(
        suite,
        options.out,
        workers,
        options.scheduler,
        options.device,
        _command(options),
        plan_only=options.plan,
        runs_per_gpu=per_gpu,
        references_only=options.references,
    )
    if options.plan:
        return
    if results := read_results(Folder(options.out)):
        write_scores(results, options.out)
    if failures:
        lines = "".join(f"\n  {name}: {why}" for name, why in failures.items())
        runs = len(chosen_jobs(suite, Folder(options.out)))
        sys.exit(f"{len(failures)} of {runs} runs failed. The same command tries them again.{lines}")
    _say_what_comes_next(options.out)


def assigned(assignment: str) -> Table:
    """`options.gamma=0.9` as nested tables. The value is JSON, or else a bare word."""
    path, equals, text = (part.strip() for part in assignment.partition("="))
    if not (path and equals):
        raise UsageError(f"--set {assignment!r} is not valid: write NAME=VALUE, as in options.gamma=0.9.")
    try:
        value = json.loads({"true": "true", "false": "false", "none": "null"}.get(text.lower(), text))
    except json.JSONDecodeError:
        value = text
    return nested(path, value)


def _command(options: argparse.Namespace) -> str:
    """As a run records it: all that decides the run, and no path of this machine."""
    words = ["tw-agents", "benchmark", options.suite, *(["--full"] * options.full)]
    for name in ("agent", "like", "name", "task", "seeds", "set"):
        given = getattr(options, name)
        for value in given if isinstance(given, list) else [given] * (given is not None):
            words += [f"--{name}", str(value)]
    return shlex.join([*words, "--out", "DIR"])


def score(options: argparse.Namespace) -> None:
    from .outsiders import Factory, score_outsider

    find_own_modules(Path.cwd())
    suite = load_suite(options.suite, options.full, Selection(tasks=options.task, seeds=options.seeds))
    factory, n_envs = Factory(options.factory.strip()), whole_number("--n-envs", options.n_envs, 1, 65_536)
    if options.seeds is not None and not factory.takes_seed:
        raise refusal("--seeds", options.seeds, "give the factory an argument `seed`, which picks one of your agents")
    if failures := score_outsider(factory, _name(options) or factory.path, suite, options.out, options.resume, n_envs):
        lines = "".join(f"\n  {task}: {why}" for task, why in failures.items())
        sys.exit(f"These tasks could not be scored. The same command with --resume tries them again.{lines}")
    _say_what_comes_next(options.out)


def _name(options: argparse.Namespace) -> str | None:
    if options.name is not None and not options.name.strip():
        raise refusal("--name", options.name, "give the name that reports are to show")
    return options.name and str(options.name).strip()


def _say_what_comes_next(out: Path) -> None:
    print(f"Finished. For tables and plots, run: tw-agents report {shlex.quote(str(out))}")


def report(options: argparse.Namespace) -> None:
    comparison, first = compare(options.sources), find_folder(options.sources[0]).path
    if options.out is None and (len(options.sources) > 1 or first.is_relative_to(DATA.resolve())):
        raise UsageError("Say where this report goes, as in --out report.")

    from .report import write_report

    print(write_report(comparison, options.out or Path(options.sources[0]).expanduser()))


def pick(options: argparse.Namespace) -> None:
    from .picking import copy_best_runs

    for run in copy_best_runs(Folder(options.folder), options.out):
        print(run)


def show_qait_table(options: argparse.Namespace) -> None:
    from .qait_table import SUITE, qait_table

    print(qait_table(compare(options.sources or [SUITE])))


def add_commands(commands: Any) -> None:
    training = commands.add_parser("benchmark", help="train and score a suite of runs, or go on with one")
    scoring = commands.add_parser("score", help="score an agent or a player of strings that was trained elsewhere")
    scoring.add_argument("factory", metavar="module:factory", help="makes it, given a task's id and arguments")
    for command in (training, scoring):
        command.add_argument("suite", help=f"a TOML file, or one of {', '.join(built_in_suites())}")
        command.add_argument("--out", type=Path, required=True, help="the folder for runs and results")
        command.add_argument("--full", action="store_true", help="the published protocol, not the laptop-sized form")
        command.add_argument("--task", action="append", default=[], help="only this task; give it again for more")
        command.add_argument("--seeds", type=int, help="how many, in place of the suite's")
        command.add_argument("--name", help="what reports call your agent")

    add = training.add_argument
    add("--agent", action="append", default=[], help="only this agent of the suite, or your learner as module:Class")
    add("--like", metavar="AGENT", help="give your learner the settings and trials of this agent of the suite")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="for all runs, as in options.gamma=0.9")
    add("--plan", action="store_true", help="check the suite and estimate its time, then stop")
    add("--references", action="store_true", help="train nothing: score only random play and the ceilings")
    add("--workers", type=int, default=usable_cores(), help="local processes, one core each")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local processes")
    add("--device", default="auto", help="auto, cpu or cuda")
    add("--runs-per-gpu", type=int, default=RUNS_PER_GPU, help="local processes that share one GPU")
    training.set_defaults(run=benchmark)

    scoring.add_argument("--resume", action="store_true", help="keep what this same agent has already played in --out")
    scoring.add_argument("--n-envs", type=int, default=16, help="the most histories that a player gets in one call")
    scoring.set_defaults(run=score)

    sources = "folders of `benchmark` or `score`; a built-in suite's name gives our kept results"
    command = commands.add_parser("report", help="write the scores, tables, curves and web page of some results")
    command.add_argument("sources", nargs="+", metavar="DIR", help=sources)
    command.add_argument("--out", type=Path, help="write them here, and not into DIR")
    command.set_defaults(run=report)

    command = commands.add_parser("pick", help="copy out each task's run that did best on validation")
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--out", type=Path, required=True, help="gets a run folder for each task")
    command.set_defaults(run=pick)

    command = commands.add_parser("qait-table", help="print table 1 of Toledo, Buys and Shock, with our results in it")
    command.add_argument("sources", nargs="*", metavar="DIR", help=f"{sources}, which are the default")
    command.set_defaults(run=show_qait_table)
