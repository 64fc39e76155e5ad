"""Copies out each task's run that did best on validation."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from tw_envs import UsageError

from ..runs.run_folder import RECORD, WEIGHTS, read_record
from ..runs.weights import read_weights
from ..files import drafting
from .folder import Folder, Record
from .results import finished_results, validation_score
from .suite import file_name, run_name


def copy_best_runs(folder: Folder, out: Path) -> Iterator[Path]:
    """All of them, or none."""
    best: dict[str, Record] = {}
    for result in finished_results(folder):
        best[result["task"]] = max(best.get(result["task"], result), result, key=validation_score)
    copies = {}
    for task, result in best.items():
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
