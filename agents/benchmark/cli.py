"""The `benchmark`, `report` and `pick` commands."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

from tw_envs.common.checks import whole_number

from ..runs.devices import usable_cores
from .folder import Folder
from .running import RUNS_PER_GPU, run_suite
from .suite import built_in_suites, load_suite


def benchmark(options: argparse.Namespace) -> None:
    suite, workers = load_suite(options.suite, options.full), whole_number("--workers", options.workers, 1, 1024)
    command = shlex.join(["tw-agents", "benchmark", options.suite, *(["--full"] * options.full), "--out", "DIR"])
    per_gpu = whole_number("--runs-per-gpu", options.runs_per_gpu, 1, 1024)
    failures = run_suite(suite, options.out, workers, options.scheduler, options.device, command, options.plan, per_gpu)
    if options.plan:
        return

    from .results import write_scores

    if len(failures) < len(suite.jobs):
        write_scores(Folder(options.out))
    if failures:
        lines = "".join(f"\n  {name}: {why}" for name, why in failures.items())
        sys.exit(f"{len(failures)} of {len(suite.jobs)} runs failed. The same command tries them again.{lines}")
    print(f"Finished. For tables and plots, run: tw-agents report {shlex.quote(str(options.out))}")


def report(options: argparse.Namespace) -> None:
    from .report import write_report

    print(write_report(Folder(options.folder), options.out or options.folder))


def pick(options: argparse.Namespace) -> None:
    from .picking import copy_best_runs

    for run in copy_best_runs(Folder(options.folder), options.out):
        print(run)


def add_commands(commands: Any) -> None:
    command = commands.add_parser("benchmark", help="train and score a suite of runs, or go on with one")
    command.add_argument("suite", help=f"a TOML file, or one of {', '.join(built_in_suites())}")
    command.add_argument("--out", type=Path, required=True, help="the folder for runs and results")
    command.add_argument("--full", action="store_true", help="the published protocol, not the laptop-sized form")
    command.add_argument("--plan", action="store_true", help="check the suite and estimate its time, then stop")
    command.add_argument("--workers", type=int, default=usable_cores(), help="local processes, one core each")
    command.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local processes")
    command.add_argument("--device", default="auto", help="auto, cpu or cuda")
    command.add_argument("--runs-per-gpu", type=int, default=RUNS_PER_GPU, help="local processes that share one GPU")
    command.set_defaults(run=benchmark)

    command = commands.add_parser("report", help="write a benchmark's scores, tables, curves and web page")
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--out", type=Path, help="write them here, and not into DIR")
    command.set_defaults(run=report)

    command = commands.add_parser("pick", help="copy out each task's run that did best on validation")
    command.add_argument("folder", type=Path, metavar="DIR")
    command.add_argument("--out", type=Path, required=True, help="gets a run folder for each task")
    command.set_defaults(run=pick)
