"""What a suite asks for: its jobs with their names, and the terms of its tasks."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from tw_envs import UsageError

from ..runs.settings import Settings, Table

MEASURES = ("success", "normalised_score")
MOST_OVERRUN = 20_000  # a run ends with the rollout that reaches its budget, and may pass it by so many steps

Record = dict[str, Any]
Terms = dict[str, Any]  # what `terms_of` gives


class NoSuiteError(UsageError, FileNotFoundError):
    """The suite's file, or a benchmark's folder, is not there."""


@dataclass(frozen=True)
class Job:
    """One run, and the sets to score it on."""

    task: str
    agent: str
    trial: int
    settings: Settings
    evaluations: dict[str, Table]  # the game's arguments, with `play`, `imitation` and perhaps `checkpoint`

    @property
    def name(self) -> str:
        return run_name(self.task, self.agent, self.trial, self.settings.seed)


def file_name(*names: str) -> str:
    """Safe on any file system. The hash keeps apart names that differ in case or punctuation alone."""
    readable = "-".join(re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") for name in names)
    return f"{readable}-{hashlib.sha256(repr(names).encode()).hexdigest()[:6]}".lstrip("-")


def run_name(task: str, agent: str, trial: int, seed: int) -> str:
    return f"{file_name(task, agent)}-t{trial}-s{seed}"


def with_their_starts(jobs: list[Job], names: set[str]) -> list[Job]:
    """The jobs of these names, and those that they start from. Each of `jobs` comes after its start."""
    wanted = set(names)
    for job in reversed(jobs):
        if job.name in wanted and job.settings.start_from:
            wanted.add(job.settings.start_from)
    return [job for job in jobs if job.name in wanted]


def without_seed(settings: Record) -> Record:
    """What the runs of one trial share. Each starts from the run of its own seed."""
    start = settings["start_from"]
    return settings | {"seed": None, "start_from": start and re.sub(r"(-t\d+)-s\d+$", r"\1", start)}


def game_of(evaluation: Table) -> Table:
    """An evaluation's arguments for `tw_envs.evaluate`, with any wrappers still as names."""
    return {key: value for key, value in evaluation.items() if key not in ("play", "imitation", "checkpoint")}


def terms_of(job: Job, measure: str | None) -> Terms:
    """All that belongs to the job's task and not to its agent: the games, the budget, the rewards and the test."""
    terms = {name: getattr(job.settings, name) for name in ("env", "env_arguments", "steps", "episodes", "shaping")}
    pretrained = job.settings.start_from is not None
    return terms | {"pretrained": pretrained, "evaluations": job.evaluations, "measure": measure}
