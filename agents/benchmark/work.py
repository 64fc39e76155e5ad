"""What a worker does for one job, here or on a cluster."""

import sys
import threading
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock

import tw_envs

from ..evaluation.scoring import free_play, score
from ..experiments import run_folder, training
from ..experiments.settings import WAYS_TO_PLAY
from .folder import Folder
from .suite import Job, game_of

# Runs draw from the process's global generators, so a worker with several threads takes them in turn.
_ONE_AT_A_TIME = threading.Lock()


def find_own_modules(home: Path) -> None:
    if str(home) not in sys.path:
        sys.path.append(str(home))


def run_job(job: Job, folder: Folder, home: Path, cwd: Path, device: str, command: str) -> None:
    """`cwd` is where the command was given: a suite's relative paths start there, on any worker."""
    find_own_modules(home)
    run = folder.runs / job.name
    run.mkdir(parents=True, exist_ok=True)
    # A worker of a command that was killed may still be on this job: wait for it.
    with _ONE_AT_A_TIME, FileLock(run / ".job.lock"), chdir(cwd):
        earlier = folder.read(folder.result_file(job.name))
        if earlier and earlier["evaluations"] == job.evaluations:
            return
        training.train(job.settings, run, device, siblings=folder.runs, command=command)
        model, (_, record) = run_folder.load(run, device, trusted=True), run_folder.read_record(run)
        scores = {
            name: score(model, job.settings.env, each["imitation"], WAYS_TO_PLAY[each["play"]], **game_of(each))
            for name, each in job.evaluations.items()
        }
        kept = {key: record[key] for key in ("steps_done", "cpu_seconds", "curve", "versions")}
        folder.write(folder.result_file(job.name), {**asdict(job), "scores": scores, **kept})


def score_references(job: Job, folder: Folder) -> None:
    """The random agent and the ceiling, on the sets of the job's task."""
    scores = {
        name: tw_envs.references(job.settings.env, **free_play(game_of(each))) for name, each in job.evaluations.items()
    }
    record = {"task": job.task, "agent": job.agent, "evaluations": job.evaluations, "scores": scores}
    folder.write(folder.references_file(job.task), record)
