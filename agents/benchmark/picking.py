"""Copies out each task's run that did best on validation."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from tw_envs import UsageError
from tw_envs.common.files import drafting

from ..runs.run_folder import RECORD, WEIGHTS, read_record
from ..runs.weights import read_weights
from .folder import Folder
from .jobs import Record, file_name, run_name
from .results import finished_results, validation_games, validation_metric


def copy_best_runs(folder: Folder, out: Path) -> Iterator[Path]:
    """All of them, or none."""
    copies = {}
    for task, result in _best_of_each_task(folder).items():
        run = folder.runs / run_name(task, result["agent"], result["trial"], result["settings"]["seed"])
        copy = out / (task if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,99}", task) else file_name(task))
        if not folder.has_weights(run.name):
            raise UsageError(f"{folder.path} holds the scores of task {task!r}, but not the weights in {run}.")
        if copy.exists() or copy.is_symlink():
            raise UsageError(f"{copy} exists: move it away, or choose another --out.")
        read_record(run)
        read_weights(run / WEIGHTS)
        copies[copy] = run
    new_folders = [path for path in (out, *out.parents) if not path.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        with ExitStack() as drafts:
            for copy, run in copies.items():
                draft = drafts.enter_context(drafting(copy))
                draft.mkdir()
                for name in (RECORD, WEIGHTS):
                    shutil.copyfile(run / name, draft / name)
    except BaseException:
        with suppress(OSError):
            for path in new_folders:
                path.rmdir()
        raise
    return iter(copies)


def _best_of_each_task(folder: Folder) -> dict[str, Record]:
    """By one measure, on the same games."""
    by_task = defaultdict(list)
    for result in finished_results(folder):
        if result["trained_here"]:
            by_task[result["task"]].append(result)
    if not by_task:
        raise UsageError(f"{folder.path} holds only scores of agents that were trained elsewhere, and no weights.")
    best = {}
    for task, runs in by_task.items():
        if other := next((run for run in runs if validation_games(run) != validation_games(runs[0])), None):
            raise UsageError(
                f"In task {task!r}, {runs[0]['agent']!r} and {other['agent']!r} were validated on different games, "
                f"so neither is the best: copy the run that you want from {folder.runs}."
            )
        if len(runs) > 1 and runs[0]["validation"]["split"] == "test":
            raise UsageError(f"Task {task!r} was validated on its test games, and no run may be chosen on those.")
        metric = validation_metric(runs)
        scores = [run["validation"][metric] for run in runs]
        best[task] = runs[scores.index(max(scores))]
    return best
