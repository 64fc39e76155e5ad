"""Tries each pairing of a suite for a moment: to refuse those that cannot work, and to estimate the time."""

import time
from datetime import timedelta

from stable_baselines3.common.callbacks import BaseCallback
from tqdm import tqdm

from tw_envs.command_line import print_table

from ..experiments import run_folder, training
from ..experiments.settings import Settings
from .suite import Job, Suite
from .work import find_own_modules

_TRIAL_SECONDS = 1.5


def show_plan(suite: Suite, jobs: list[Job], workers: int, device: str) -> None:
    find_own_modules(suite.home)
    groups: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        groups.setdefault((job.task, job.agent), []).append(job)
    names = {job.name for job in suite.jobs}
    rates: dict[tuple[str, str, str], float] = {}
    rows, total = [], 0.0
    for (task, agent), group in tqdm(groups.items(), "planning", leave=False):
        seconds = 0.0
        for job in {job.trial: job for job in group}.values():
            settings, alike = job.settings, (agent, job.settings.env, job.settings.preset)
            try:
                if settings.start_from not in (None, *names):
                    run_folder.find(str(settings.start_from))
                if alike in rates:
                    training.build(settings, device)
                else:
                    rates[alike] = _steps_per_second(settings, device)
            except (ValueError, NotImplementedError) as error:
                raise ValueError(f"Task {task!r} cannot be trained with agent {agent!r}: {error}") from error
            seconds += sum(each.trial == job.trial for each in group) * settings.steps / rates[alike]
        rows.append([task, agent, str(len(group)), f"{group[0].settings.steps:,}", _duration(seconds)])
        total += seconds
    print_table(["task", "agent", "runs", "steps each", "CPU time"], rows)
    print(f"Training will take about {_duration(total / workers)} with {workers} at a time, plus scoring.", flush=True)


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _StopAfter(BaseCallback):
    """Ends training at the first step after so many CPU seconds."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._deadline = time.process_time() + seconds

    def _on_step(self) -> bool:
        return time.process_time() < self._deadline


def _steps_per_second(settings: Settings, device: str) -> float:
    """Train for a moment. This is also where a pairing that cannot work shows itself."""
    prepared = training.build(settings, device)
    prepared.model.learn(1)  # may read demonstrations and word vectors first
    started = time.perf_counter()
    brief = _StopAfter(_TRIAL_SECONDS)
    prepared.model.learn(settings.steps, callback=[each for each in (prepared.answerer, brief) if each])
    return prepared.model.num_timesteps / (time.perf_counter() - started)
