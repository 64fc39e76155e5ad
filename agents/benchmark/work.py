"""What a worker does for one job, here or on a cluster."""

import threading
from contextlib import chdir
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from stable_baselines3.common.base_class import BaseAlgorithm

from ..files import find_own_modules
from ..runs import games, run_folder, training
from ..runs.devices import one_thread
from .executors import is_cancelled
from .folder import Folder, unscored
from .jobs import Job
from .scoring import score_set

# Runs draw from the process's global generators, so a worker with several threads takes them in turn.
_ONE_AT_A_TIME = threading.Lock()


def run_job(job: Job, folder: Folder, home: Path, cwd: Path, device: str, command: str) -> None:
    """`cwd` is where the command was given: a suite's relative paths start there, on any worker."""
    find_own_modules(home)
    run, settings = folder.runs / job.name, job.settings
    run.mkdir(parents=True, exist_ok=True)
    # A worker of a command that was killed may still be on this job: wait for it.
    with _ONE_AT_A_TIME, FileLock(run / ".job.lock"), chdir(cwd), one_thread():
        earlier = folder.read(folder.result_file(job.name))
        if not (missing := unscored(earlier, job.evaluations)):
            return
        try:
            training.train(settings, run, device, siblings=folder.runs, command=command, should_stop=is_cancelled)
        except KeyboardInterrupt:
            if is_cancelled():  # nobody waits for the result, and a cluster's worker would take this for its own end
                return
            raise
        record = run_folder.read_record(run)[1]

        @cache
        def model_at(checkpoint: Any) -> BaseAlgorithm:
            return run_folder.load(run, device, trusted=True, checkpoint=checkpoint)

        scores = {
            name: earlier["scores"][name]
            if earlier and name not in missing
            else score_set(model_at(each.get("checkpoint", "kept")), settings, each, record["scoring_wrappers"])
            for name, each in job.evaluations.items()
        }
        validation = record.get("kept") or [row for row in record["curve"] if row["set"] == "valid"][-1]
        validation = validation | games.facts_of_set(
            settings, {"split": "valid", **settings.validation_sets()["valid"]}
        )
        result = {**asdict(job), "trained_here": True, "scores": scores, "validation": validation}
        copied = {key: record[key] for key in ("steps_done", "cpu_seconds", "curve", "versions")}
        folder.write(folder.result_file(job.name), result | copied)
