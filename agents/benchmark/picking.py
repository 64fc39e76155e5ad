"""Copies out each task's run that did best on validation."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..experiments.run_folder import RECORD, WEIGHTS
from .folder import Folder
from .results import read_results, validation_score
from .suite import file_name, run_name


def copy_best_runs(folder: Folder, out: Path) -> Iterator[Path]:
    results = read_results(folder)
    for task in dict.fromkeys(result["task"] for result in results):
        best = max((result for result in results if result["task"] == task), key=validation_score)
        run = folder.runs / run_name(task, best["agent"], best["trial"], best["settings"]["seed"])
        copy = out / (task if re.fullmatch(r"[a-z0-9][a-z0-9-]*", task) else file_name(task))
        if copy.exists():
            raise FileExistsError(f"{copy} exists: move it away, or choose another --out.")
        copy.mkdir(parents=True)
        for name in (RECORD, WEIGHTS):
            shutil.copyfile(run / name, copy / name)
        yield copy
