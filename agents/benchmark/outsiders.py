"""Scores an agent that was trained elsewhere on a suite's tasks, into a folder that `report` reads."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gymnasium.spaces import Discrete

import tw_envs
from tw_envs.common.checks import UsageError, refusal

from ..evaluation.leaks import leak_floor
from ..evaluation.scoring import free_play, game_of_set, summarise
from ..runs import games
from ..runs.settings import Component, Settings, Table, digest
from .folder import Folder, other_protocol
from .jobs import Job, file_name, game_of
from .results import read_results, write_scores
from .scoring import add_references, score_set
from .sets import sizes_in_words
from .suite import Suite

_PACKAGES = ("tw-envs", "gymnasium", "textworld", "numpy")


class Factory:
    """The user's function from a task to an agent. It is given what its signature asks for."""

    def __init__(self, path: str) -> None:
        try:
            self._make: Callable[..., Any] = resolve_name(path)
            self._parameters = inspect.signature(self._make).parameters
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise UsageError(
                f"{path!r} cannot be called ({error}): write module:function, with the module in the current folder."
            ) from error
        self.path = path
        self.takes_seed = "seed" in self._parameters

    def keywords(self, job: Job) -> Table:
        """`**arguments` gets the id and the training game's arguments, as `gym.make` takes them."""
        game = {"id": job.settings.env, **deepcopy(job.settings.env_arguments)}
        known = tw_envs.default_arguments(job.settings.env) | game | {"task": job.task, "seed": job.settings.seed}
        is_open = any(each.kind is each.VAR_KEYWORD for each in self._parameters.values())
        keywords = (game if is_open else {}) | {name: known[name] for name in self._parameters if name in known}
        try:
            inspect.signature(self._make).bind(**keywords)
        except TypeError as error:
            raise UsageError(
                f"{self.path} cannot be called for task {job.task!r} ({error}). It is to return the agent or the "
                "player, given the game's id and arguments by keyword: write it as `def make(id, **arguments)`."
            ) from None
        return keywords

    def __call__(self, job: Job) -> Any:
        agent = self._make(**self.keywords(job))
        if not (agent is None or hasattr(agent, "predict") or callable(agent)):
            advice = "return a model with `predict`, a function from histories to commands, or None to skip the task"
            raise refusal(f"What {self.path} returned", agent, advice)
        return agent


def score_outsider(factory: Factory, name: str, suite: Suite, out: Path, resume: bool, n_envs: int) -> dict[str, str]:
    """Returns why each task that failed did so. `suite.jobs` tell the tasks and the seeds."""
    folder, jobs = Folder(out), _jobs(factory, name, suite)
    suite = replace(suite, jobs=jobs, is_part=True)
    for job in jobs:
        factory.keywords(job)
    folder.check(suite)
    failures = {}
    with folder.locked():
        _check_unscored(folder, suite, resume)
        for job in jobs:
            if not folder.is_finished(job):
                if (agent := factory(job)) is None:
                    print(f"{job.task}: skipped, as the factory gave None", flush=True)
                    continue
                try:
                    _score(agent, job, folder, suite, n_envs)
                except UsageError as error:
                    failures[job.task] = str(error)
                    continue
            folder.adopt(replace(suite, jobs=[job]))
        if not folder.has_plan() and not failures:
            raise UsageError(f"{factory.path} gave None for every task: it is to return the agent or the player.")
        if folder.has_plan():
            write_scores(read_results(folder), folder.path)
    return failures


def _jobs(factory: Factory, name: str, suite: Suite) -> list[Job]:
    """To score one agent several times would pass for several runs, so only a factory that takes `seed` gets more."""
    seeds: dict[str, dict[int, None]] = {}
    for job in suite.jobs:
        seeds.setdefault(job.task, {})[job.settings.seed if factory.takes_seed else 0] = None
    jobs = []
    for task in seeds:
        terms = suite.tasks[task]
        settings = Settings(terms["env"], factory.path, "none", terms["steps"], 1, env_arguments=terms["env_arguments"])
        jobs += [Job(task, name, 0, replace(settings, seed=seed), terms["evaluations"]) for seed in seeds[task]]
    return jobs


def _check_unscored(folder: Folder, suite: Suite, resume: bool) -> None:
    """The factory's code or weights may have changed since, and only the user can know."""
    if folder.has_plan() and (why := other_protocol(folder.plan(), vars(suite))):
        raise UsageError(f"{folder.path} holds another protocol ({why}): choose another --out.")
    for job in () if resume else suite.jobs:
        if folder.result_file(job.name).exists() or any(folder.transcripts.glob(f"{job.name}-*")):
            raise UsageError(
                f"{folder.path} already holds play of {job.agent!r} on task {job.task!r}. If the agent is unchanged, "
                "add --resume to go on; if not, give it another --name or --out."
            )


def _score(agent: Any, job: Job, folder: Folder, suite: Suite, n_envs: int) -> None:
    scores, played = {}, dict[str, Table]()
    for name, evaluation in job.evaluations.items():
        if hasattr(agent, "predict"):
            scores[name] = score_set(
                agent, job.settings, evaluation, _wrappers_for(agent, job.settings.env, evaluation)
            )
            continue
        if (key := digest(game_of(evaluation))) not in played:  # a player has one way of playing
            folder.transcripts.mkdir(exist_ok=True)
            transcripts = folder.transcripts / f"{job.name}-{file_name(name)}-{key[:6]}.jsonl"
            played[key] = _score_player(agent, job, game_of(evaluation), transcripts, n_envs)
        scores[name] = played[key]
    add_references(folder, suite, [job.task])
    training = {"trained_here": False, "validation": {}, "steps_done": 0, "cpu_seconds": 0.0, "curve": []}
    versions = {package: version(package) for package in _PACKAGES}
    folder.write(folder.result_file(job.name), {**asdict(job), **training, "scores": scores, "versions": versions})
    measure, (first, *_) = suite.tasks[job.task]["measure"] or "success", scores.values()
    reading = leak_floor(job.settings.env, next(iter(job.evaluations.values())))
    beside = "" if reading is None else f", beside a leak meter of {reading:.3f}"
    print(
        f"{job.task}: {measure.replace('_', ' ')} {first[measure]:.3f} on {sizes_in_words([first])}{beside}", flush=True
    )


def _wrappers_for(agent: Any, env_id: str, evaluation: Table) -> list[Component]:
    """An agent that picks one of whole commands, as SB3's DQN does, needs a game of words to offer those."""
    with closing(game_of_set(env_id, game_of(evaluation))) as env:
        picks, offers = (isinstance(getattr(each, "action_space", None), Discrete) for each in (agent, env))
    return [{"class": games.DISCRETE_ACTIONS}] if picks and not offers else []


def _score_player(player: Any, job: Job, game: Table, transcripts: Path, n_envs: int) -> Table:
    env_id = job.settings.env
    arguments = free_play(env_id, games.scoring_arguments(game, []))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* games were put aside")  # it is an error here
        found = tw_envs.evaluate_player(
            player, env_id, n_envs=n_envs, transcripts=transcripts, name=job.agent, progress_bar=True, **arguments
        )
    if found.faults:  # the games that are left may be the short ones, and so the won ones
        games_in_all, why = len(found.rows) + len(found.faults), next(iter(found.faults.values()))
        raise UsageError(f"{len(found.faults)} of its {games_in_all} games ended in a fault, the first in: {why}")
    scores = {"games": len(found.rows), "play": "strings", **summarise(found.rows)}
    return scores | {"not_understood": found.not_understood} | games.facts_of_set(job.settings, game)
