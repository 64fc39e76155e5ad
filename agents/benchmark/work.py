"""What a worker does for one job, here or on a cluster."""

import threading
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock
from stable_baselines3.common.base_class import BaseAlgorithm

import tw_envs

from ..evaluation.scoring import free_play, score
from ..runs import games, run_folder, training
from ..runs.devices import one_thread
from ..runs.settings import WAYS_TO_PLAY, Component, Settings, Table, digest
from ..files import find_own_modules
from .folder import Folder, unscored
from .suite import Job, game_of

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
        if not (missing := unscored(earlier, job)):
            return
        training.train(settings, run, device, siblings=folder.runs, command=command)
        model, (_, record) = run_folder.load(run, device, trusted=True), run_folder.read_record(run)
        scores = {
            name: earlier["scores"][name]
            if earlier and name not in missing
            else score_set(model, settings, each, record["scoring_wrappers"])
            for name, each in job.evaluations.items()
        }
        validation = games.facts_of_set(settings, {"split": "valid", **settings.validation_sets()["valid"]})
        kept = {key: record[key] for key in ("steps_done", "cpu_seconds", "curve", "versions")}
        folder.write(folder.result_file(job.name), {**asdict(job), "scores": scores, "validation": validation, **kept})


def score_set(model: BaseAlgorithm, settings: Settings, evaluation: Table, wrappers: list[Component]) -> Table:
    arguments = games.scoring_arguments(game_of(evaluation), wrappers)
    scores = score(model, settings.env, evaluation["imitation"], WAYS_TO_PLAY[evaluation["play"]], **arguments)
    return scores | games.facts_of_set(settings, game_of(evaluation))


def references_of(settings: Settings, evaluation: Table) -> dict[str, float]:
    arguments = games.scoring_arguments(game_of(evaluation), [])
    return tw_envs.references(settings.env, **free_play(settings.env, arguments))


def score_references(job: Job, folder: Folder) -> None:
    """The random agent and the ceiling, on the sets of the job's task."""
    distinct = {digest(game_of(each)): each for each in job.evaluations.values()}
    found = {key: references_of(job.settings, each) for key, each in distinct.items()}
    scores = {name: found[digest(game_of(each))] for name, each in job.evaluations.items()}
    record = {"task": job.task, "agent": job.agent, "env": job.settings.env, "evaluations": job.evaluations}
    folder.write(folder.references_file(job.task), record | {"scores": scores})
