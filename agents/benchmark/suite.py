"""Reads a suite's TOML into the jobs that it asks for."""

import hashlib
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from graphlib import CycleError, TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from tw_envs.common.checks import UsageError, check_value, one_of, refusal, whole_number

from ..evaluation.scoring import SCORING_OPTIONS
from ..runs import games
from ..runs.presets import settings_for
from ..runs.settings import WAYS_TO_PLAY, Settings, Table, components, digest, merged, nested
from ..files import DATA, find_own_modules

MOST_RUNS = 100_000
_SETTINGS = [each.name for each in fields(Settings) if each.name != "seed"]
_SUITE_KEYS = ["format", "title", "protocol", "seeds", "tasks", "agents", "evaluations", "full", *_SETTINGS]
_TASK_KEYS = ["agents", "evaluations", "seeds", *_SETTINGS]
_AGENT_KEYS = ["agent", "trials", "grid", "seeds", *_SETTINGS]
_TRAIN_GAMES = 100  # the most that an evaluation on the training split plays, unless it says otherwise


class NoSuiteError(UsageError, FileNotFoundError):
    """The suite's file, or a benchmark's folder, is not there."""


@dataclass(frozen=True)
class Job:
    """One run, and the sets to score it on."""

    task: str
    agent: str
    trial: int
    settings: Settings
    evaluations: dict[str, Table]  # arguments of `scoring.score`

    @property
    def name(self) -> str:
        return run_name(self.task, self.agent, self.trial, self.settings.seed)


@dataclass(frozen=True)
class Suite:
    title: str
    protocol: str  # how it stands to a published protocol
    jobs: list[Job]  # a job comes after the one that it starts from
    home: Path  # where the user's own modules are looked for


def file_name(*names: str) -> str:
    """Safe on any file system. The hash keeps apart names that differ in case or punctuation alone."""
    readable = "-".join(re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") for name in names)
    return f"{readable}-{hashlib.sha256(repr(names).encode()).hexdigest()[:6]}".lstrip("-")


def run_name(task: str, agent: str, trial: int, seed: int) -> str:
    return f"{file_name(task, agent)}-t{trial}-s{seed}"


def built_in_suites() -> list[str]:
    return sorted(file.stem for file in (DATA / "suites").glob("*.toml"))


def load_suite(name: str, full: bool = False) -> Suite:
    """A built-in suite by name, or a TOML file. `full` lays the suite's [full] table over the rest."""
    path = DATA / "suites" / f"{name}.toml" if name in built_in_suites() else Path(name)
    if not path.is_file():
        raise NoSuiteError(f"{name!r} is no suite file. The built-in suites are {', '.join(built_in_suites())}.")
    find_own_modules(path.resolve().parent)
    try:
        table = _checked(tomllib.loads(path.read_text("utf-8-sig")), _SUITE_KEYS)
        one_of("format", table.get("format", 1), [1])
        if full:
            if "full" not in table:
                raise UsageError("there is no [full] table: leave out --full.")
            table = merged(table, _checked(table["full"], _SUITE_KEYS))
        jobs = _jobs(table)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8.") from error
    except (UsageError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"In {path}: {error}") from error
    return Suite(str(table.get("title", path.stem)), str(table.get("protocol", "")), jobs, path.resolve().parent)


def game_of(evaluation: Table) -> Table:
    """An evaluation's arguments for `tw_envs.evaluate`, with any wrappers still as names."""
    return {key: value for key, value in evaluation.items() if key not in ("play", "imitation")}


class _Pairing(NamedTuple):
    """One agent on one task, before its trials and seeds are spelt out."""

    task: str
    agent: str
    preset_agent: str | None
    changes: Table
    trials: list[Table]
    grid: dict[str, list[Any]]
    seeds: list[int]
    evaluations: dict[str, Table]

    def runs(self) -> int:
        return len(self.trials) * math.prod(map(len, self.grid.values())) * len(self.seeds)


def _jobs(suite: Table) -> list[Job]:
    tasks, pairings, count = _named(suite, "tasks", _TASK_KEYS, {"default": {}}), [], 0
    for pairing in _pairings(suite, tasks):
        pairings.append(pairing)
        if (count := count + pairing.runs()) > MOST_RUNS:
            raise UsageError(f"a suite has at most {MOST_RUNS:,} runs: use fewer seeds, trials, agents or tasks.")
    jobs: dict[str, Job] = {}
    checked_games: set[str] = set()
    for pairing in pairings:
        try:
            for job in _jobs_of(pairing, checked_games):
                if (parent := job.settings.start_from) in tasks:
                    agents = {each.agent for each in jobs.values() if each.task == parent}
                    agent = agents.pop() if len(agents) == 1 else job.agent  # so that PPO can go on from cloning
                    start = run_name(parent, agent, job.trial, job.settings.seed)
                    if start not in jobs:
                        raise UsageError(
                            f"it starts from the task {parent!r}, which has no run of this agent with trial "
                            f"{job.trial} and seed {job.settings.seed} before it: add one."
                        )
                    job = replace(job, settings=replace(job.settings, start_from=start))
                jobs[job.name] = job
        except UsageError as error:
            raise UsageError(f"task {pairing.task!r} with agent {pairing.agent!r}: {error}") from error
    return list(jobs.values())


def _pairings(suite: Table, tasks: dict[str, Table]) -> Iterator[_Pairing]:
    shared, agents = _settings_in(suite), _named(suite, "agents", _AGENT_KEYS, {})
    evaluations = _named(suite, "evaluations", None, {"test": {}})
    for task_name in _parents_first(tasks):
        task = tasks[task_name]
        sets = {name: evaluations[name] for name in _chosen("evaluation", task, evaluations)}
        for agent_name in _chosen("agent", task, agents):
            agent = agents[agent_name]
            trials = agent.get("trials", [])
            if not isinstance(trials, list):
                raise refusal("trials", trials, "give a list of tables, such as [{}, { options.gamma = 0.9 }]")
            yield _Pairing(
                task_name,
                agent_name,
                agent.get("agent", None if "algorithm" in agent else agent_name),
                merged(merged(shared, _settings_in(agent)), _settings_in(task)),
                [_checked(trial, _SETTINGS) for trial in trials or [{}]],
                dict(_axes("grid", agent.get("grid", {}))),
                _seeds(task.get("seeds", {}), agent_name, agents, agent.get("seeds", suite.get("seeds", 3))),
                sets,
            )


def _jobs_of(pairing: _Pairing, checked_games: set[str]) -> Iterator[Job]:
    """Each trial is crossed with each point of the grid. Each distinct game is made once, to check it."""
    for trial, (changes, *point) in enumerate(product(pairing.trials, *pairing.grid.values())):
        changes = merged(pairing.changes, changes)
        for path, value in zip(pairing.grid, point, strict=True):
            changes = merged(changes, _checked(nested(path, value), _SETTINGS))
        settings = settings_for(changes.pop("env", None), pairing.preset_agent, **changes)
        sets = {name: _evaluation(settings, table) for name, table in pairing.evaluations.items()}
        settings.digest()
        key = digest({settings.env: [settings.env_arguments, settings.validation_sets(), sets]})
        if key not in checked_games:
            games.check_games(settings)
            for each in sets.values():
                games.check_stored_set(settings.env, {key: value for key, value in each.items() if key != "play"})
            checked_games.add(key)
        for seed in pairing.seeds:
            yield Job(pairing.task, pairing.agent, trial, replace(settings, seed=seed), sets)


def _evaluation(settings: Settings, table: Table) -> Table:
    for name in SCORING_OPTIONS & table.keys() - {"imitation", "wrappers"}:
        raise UsageError(f"an evaluation takes the game's arguments, play, imitation and wrappers, but not {name}.")
    start = {**settings.split_argument("test"), "play": "usual", "imitation": False, **settings.test_arguments()}
    evaluation = games.with_changes(start, table)
    one_of("play", evaluation["play"], WAYS_TO_PLAY)
    evaluation["imitation"] = check_value("imitation", evaluation["imitation"], bool)
    if "wrappers" in evaluation:
        evaluation["wrappers"] = components("wrappers", evaluation["wrappers"])
    if evaluation.get("split") == "train" and settings.split_argument("train"):  # the games that it was trained on
        pool = check_value("games", settings.env_arguments.get("games"), int | None)
        evaluation["games"] = table.get("games", min(pool or _TRAIN_GAMES, _TRAIN_GAMES))
    return evaluation


def _axes(path: str, grid: object) -> Iterator[tuple[str, list[Any]]]:
    """Each list of a grid, under its dotted path."""
    if isinstance(grid, Mapping):
        for key, value in grid.items():
            yield from _axes(f"{path}.{key}", value)
    elif isinstance(grid, list) and grid and "." in path:
        yield path.partition(".")[2], grid
    else:
        raise refusal(path, grid, "list the values to try for each setting, as in grid.options.gamma = [0.5, 0.9]")


def _settings_in(table: Table) -> Table:
    return {key: value for key, value in table.items() if key in _SETTINGS}


def _checked(table: Any, keys: list[str] | None) -> Table:
    if not isinstance(table, Mapping):
        raise UsageError(f"{table!r} stands where a table belongs, such as [agents.dqn].")
    return {one_of("key", key, keys) if keys else key: value for key, value in table.items()}


def _named(suite: Table, section: str, keys: list[str] | None, default: dict[str, Table]) -> dict[str, Table]:
    tables = _checked(suite.get(section, {}), None) or default
    if not tables:
        raise UsageError(f"there are no {section}: add a table such as [agents.reinforce].")
    return {name: _checked(table, keys) for name, table in tables.items()}


def _chosen(kind: str, task: Table, known: dict[str, Table]) -> list[str]:
    names = task.get(f"{kind}s", list(known))
    if not (names and isinstance(names, str | list | dict)):
        raise refusal(f"{kind}s", names, f"list some of {', '.join(map(repr, known))}, or leave it out for all")
    if isinstance(names, dict) and any(names.values()):
        raise refusal(f"{kind}s", names, f"a task only lists its {kind}s by name, and [{kind}s.NAME] has their keys")
    return list(dict.fromkeys(one_of(kind, name, known) for name in ([names] if isinstance(names, str) else names)))


def _seeds(of_task: object, agent: str, agents: Table, otherwise: object) -> list[int]:
    """A task gives all its agents' seeds, or a table with those of some."""
    if isinstance(of_task, Mapping):
        of_task = {one_of("agent", name, agents): seeds for name, seeds in of_task.items()}.get(agent, otherwise)
    if isinstance(of_task, list) and of_task:
        return list(dict.fromkeys(whole_number("seed", seed, 0, 2**31) for seed in of_task))
    return list(range(whole_number("seeds", of_task, 1, 10_000)))


def _parents_first(tasks: dict[str, Table]) -> list[str]:
    parents = {name: {str(task.get("start_from"))} & tasks.keys() for name, task in tasks.items()}
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        raise UsageError(f"the tasks {error.args[1]} start from one another.") from error
