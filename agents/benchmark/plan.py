"""Tries each pairing of a suite for a moment: to refuse those that cannot work, and to estimate the time."""

import time
from collections import defaultdict
from datetime import timedelta
from typing import Any, NamedTuple

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from tqdm import tqdm

from tw_envs import UsageError
from tw_envs.command_line import print_table

from ..evaluation.scoring import score
from ..runs import games, run_folder, training
from ..runs.devices import one_thread
from ..runs.settings import Settings, digest
from .folder import Folder, trial_of
from .jobs import MOST_OVERRUN, Job, game_of
from .scoring import references_of, score_set
from .suite import Suite

_TRIAL_SECONDS = 1.5
_WARM_UP_STEPS = 200
_DAY = 24 * 3600


class _Pace(NamedTuple):
    steps_per_second: float
    steps_per_episode: float

    def steps_of(self, settings: Settings) -> int:
        """The budget that ends first."""
        return min(settings.steps, round(self.steps_per_episode * (settings.episodes or settings.steps)))


def show_plan(suite: Suite, jobs: list[Job], workers: int, device: str, folder: Folder | None = None) -> None:
    """What `folder` has of these `jobs` is taken off the estimate."""
    groups: defaultdict[tuple[str, str], defaultdict[int, list[Job]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        groups[job.task, job.agent][job.trial].append(job)
    trier, rows, times = _Trier(suite, jobs, device, folder), [], [0.0]
    for (task, agent), trials in tqdm(groups.items(), "planning", leave=False):
        seconds, budgets = [], []
        for seeds in trials.values():
            try:
                with one_thread(), training.divergence_named():
                    pace = trier.pace_of(seeds[0])
            except (UsageError, NotImplementedError) as error:
                problem = " ".join(str(error).split())
                raise UsageError(f"Task {task!r} cannot be trained with agent {agent!r}: {problem}") from error
            steps = pace.steps_of(seeds[0].settings)
            seconds += [_share_left(job, steps, folder) * steps / pace.steps_per_second for job in seeds]
            budgets.append(_budget(seeds[0].settings, steps))
        rows.append([task, agent, str(len(seconds)), " or ".join(dict.fromkeys(budgets)), _duration(sum(seconds))])
        times += seconds
    print_table(["task", "agent", "runs", "steps each", "CPU time"], rows)
    wait = max(sum(times) / workers, *times)  # one run is not shared among workers
    print(f"Training will take about {_duration(wait)} with {workers} at a time, plus scoring.", flush=True)
    if wait >= _DAY:
        print(
            f"This suite takes days: {wait / _DAY:,.1f} of them. Use fewer seeds or a smaller budget, or send it to a "
            "cluster with --scheduler. You can stop it at any time, and the same command goes on.",
            flush=True,
        )


def _budget(settings: Settings, steps: int) -> str:
    return f"{steps:,}" if steps == settings.steps else f"about {steps:,} ({settings.episodes:,} episodes)"


def _duration(seconds: float) -> str:
    return f"{seconds / _DAY:,.1f} days" if seconds >= _DAY else str(timedelta(seconds=round(seconds)))


def _share_left(job: Job, steps: int, folder: Folder | None) -> float:
    record = folder and folder.run_record(job.name)
    return 1.0 if not record else 0.0 if record.get("finished") else max(0.0, 1 - record.get("steps_done", 0) / steps)


class _Trier:
    """Builds every trial. Agents that are alike but for their task or trial are timed once."""

    def __init__(self, suite: Suite, jobs: list[Job], device: str, folder: Folder | None) -> None:
        self._device, self._folder, self._binds_the_budget = device, folder, bool(suite.version)
        self._to_come = {job.name for job in jobs}
        self._parents = {trial_of(start) for job in suite.jobs if (start := job.settings.start_from)}
        self._weights: dict[str, dict[str, Any]] = {}
        self._paces: dict[str, _Pace] = {}
        self._scored: set[str] = set()

    def pace_of(self, job: Job) -> _Pace:
        settings, prepared = job.settings, self._build(job)
        if self._binds_the_budget:
            _check_overrun(prepared)
        alike = [job.agent, settings.algorithm, settings.preset, settings.wrappers, settings.auxiliary_losses]
        if (key := digest({settings.env: [alike, settings.validation_sets(), job.evaluations]})) not in self._scored:
            self._scored.add(key)
            _score_one_game(job, prepared)
        limit = settings.episodes and settings.env_arguments.get("max_steps")
        if (key := digest({settings.env: [alike, limit]})) not in self._paces:
            self._paces[key] = _measure(prepared)
        prepared.model.get_env().close()  # type: ignore[union-attr]
        return self._paces[key]

    def _build(self, job: Job) -> training.Training:
        settings, start = job.settings, job.settings.start_from
        runs = self._folder.runs if self._folder else None
        is_begun = self._folder is not None and self._folder.has_weights(job.name)
        source = None if is_begun or start in self._to_come else training.start_of(settings, runs)
        prepared = training.build_from(settings, self._device, source)
        weights = run_folder.to_share(run_folder.weights_of(prepared.model))
        if misfit := run_folder.first_misfit(self._weights.get(trial_of(start or ""), weights), weights):
            raise UsageError(f"it starts from another network ({misfit}): give both the same options and answerer.")
        if trial_of(job.name) in self._parents:
            self._weights[trial_of(job.name)] = weights
        return prepared


def _check_overrun(prepared: training.Training) -> None:
    model, budget = prepared.model, prepared.settings.steps
    rollout = model.n_steps * model.n_envs if isinstance(model, OnPolicyAlgorithm) else 1
    if (overrun := -budget % rollout) > MOST_OVERRUN:
        raise UsageError(
            f"its rollouts of {rollout:,} steps would take it to {budget + overrun:,}, where every agent has "
            f"{budget:,}. Make them shorter, as with --set options.n_steps=16."
        )


def _score_one_game(job: Job, prepared: training.Training) -> None:
    """A set that the agent cannot play is found now, and not after training."""
    for arguments in prepared.curve.sets.values():
        score(prepared.model, job.settings.env, **_briefly(arguments))
    for each in {digest(game_of(each) | {"": each["imitation"]}): each for each in job.evaluations.values()}.values():
        score_set(prepared.model, job.settings, _briefly(each), prepared.scoring_wrappers)
        references_of(job.settings.env, _briefly(each))


def _briefly(arguments: dict[str, Any]) -> dict[str, Any]:
    return arguments | {"games": 1, "max_episode_steps": 2}


class _Timer(BaseCallback):
    """Times whole rounds of play and updates, and ends training after the first that ends past the deadline."""

    def __init__(self) -> None:
        super().__init__()
        self.marks: list[tuple[int, float]] = []
        self._deadline = time.process_time() + _TRIAL_SECONDS
        self._is_over = False

    def _on_rollout_start(self) -> None:
        self.marks.append((self.model.num_timesteps, time.perf_counter()))
        self._is_over = len(self.marks) > 1 and time.process_time() > self._deadline

    def _on_step(self) -> bool:
        return not self._is_over


def _measure(prepared: training.Training) -> _Pace:
    """Train for a moment. This is also where a pairing that cannot work shows itself."""
    model: Any = prepared.model
    if hasattr(model, "learning_starts"):  # the steps before the first update are far quicker than the rest
        model.learning_starts = min(model.learning_starts, _WARM_UP_STEPS)
    model.learn(getattr(model, "learning_starts", 0) + 1)  # may read demonstrations and word vectors first
    timer = _Timer()
    callbacks = [each for each in (prepared.answerer, timer) if each]
    model.learn(10**9, callback=callbacks, reset_num_timesteps=False)
    (first_step, started), (last_step, ended) = timer.marks[0], timer.marks[-1]
    # Episodes that end early are the first to be seen, so the step limit is the safer length.
    limit = games.facts_of_set(prepared.settings, prepared.settings.env_arguments)["max_steps"]
    lengths = [episode["l"] for episode in model.ep_info_buffer]
    is_settled = lengths and (limit is None or model.num_timesteps >= limit * model.n_envs)
    length = sum(lengths) / len(lengths) if is_settled else limit or prepared.settings.steps
    return _Pace((last_step - first_step) / (ended - started), length)
