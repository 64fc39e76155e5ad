"""Reads a suite's TOML into the jobs that it asks for."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import tw_envs
from tw_envs.common.checks import one_of, whole_number

from ..experiments.presets import settings_for
from ..experiments.settings import WAYS_TO_PLAY, Settings, merged
from ..files import DATA

_SETTINGS = [each.name for each in fields(Settings) if each.name != "seed"]
_SUITE_KEYS = ["format", "title", "protocol", "seeds", "tasks", "agents", "evaluations", "full", *_SETTINGS]
_TASK_KEYS = ["agents", "evaluations", *_SETTINGS]
_AGENT_KEYS = ["agent", "trials", *_SETTINGS]
_TRAIN_GAMES = 100  # the most that an evaluation on the training split plays, unless it says otherwise

Table = dict[str, Any]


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
        raise FileNotFoundError(f"{name!r} is no suite file. The built-in suites are {', '.join(built_in_suites())}.")
    try:
        table = _checked(tomllib.loads(path.read_text("utf-8-sig")), _SUITE_KEYS)
        one_of("format", table.get("format", 1), [1])
        if full:
            if "full" not in table:
                raise ValueError("there is no [full] table: leave out --full.")
            table = merged(table, _checked(table["full"], _SUITE_KEYS))
        jobs = list(_jobs(table))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8.") from error
    except (ValueError, TypeError) as error:
        raise ValueError(f"In {path}: {error}") from error
    return Suite(str(table.get("title", path.stem)), str(table.get("protocol", "")), jobs, path.resolve().parent)


def _jobs(suite: Table) -> Iterator[Job]:
    shared = {key: suite[key] for key in _SETTINGS if key in suite}
    tasks, agents = _named(suite, "tasks", _TASK_KEYS, {"default": {}}), _named(suite, "agents", _AGENT_KEYS, {})
    evaluations = _named(suite, "evaluations", None, {"test": {}})
    for task_name in _parents_first(tasks):
        task = dict(tasks[task_name])
        chosen_sets = _chosen("evaluation", task.pop("evaluations", evaluations), evaluations)
        for agent_name in _chosen("agent", task.pop("agents", agents), agents):
            agent = dict(agents[agent_name])
            preset_agent = agent.pop("agent", None if "algorithm" in agent else agent_name)
            for trial, changes in enumerate(agent.pop("trials", None) or [{}]):
                changes = merged(merged(merged(shared, agent), task), _checked(changes, _SETTINGS))
                try:
                    settings = settings_for(changes.pop("env", None), preset_agent, **changes)
                    sets = {name: _evaluation(settings, evaluations[name]) for name in chosen_sets}
                except (ValueError, TypeError) as error:
                    raise ValueError(f"task {task_name!r} with agent {agent_name!r}: {error}") from error
                for seed in _seeds(suite.get("seeds", 3)):
                    parent = settings.start_from
                    start = run_name(parent, agent_name, trial, seed) if parent in tasks else parent
                    yield Job(task_name, agent_name, trial, replace(settings, seed=seed, start_from=start), sets)


def _evaluation(settings: Settings, table: Table) -> Table:
    evaluation = {
        **settings.split_argument("test"),
        "play": "usual",
        "imitation": False,
        **settings.held_out_arguments(),
        **table,
    }
    one_of("play", evaluation["play"], WAYS_TO_PLAY)
    if evaluation.get("split") == "train":  # the games that it was trained on
        evaluation["games"] = table.get("games", min(settings.env_arguments.get("games") or _TRAIN_GAMES, _TRAIN_GAMES))
    maker = tw_envs.world_maker if evaluation["imitation"] else tw_envs.env_maker
    maker(settings.env, **game_of(evaluation))()
    return evaluation


def game_of(evaluation: Table) -> Table:
    """An evaluation's env arguments."""
    return {key: value for key, value in evaluation.items() if key not in ("play", "imitation")}


def _checked(table: Any, keys: list[str] | None) -> Table:
    if not isinstance(table, Mapping):
        raise ValueError(f"{table!r} stands where a table belongs, such as [agents.dqn].")
    return {one_of("key", key, keys or table): value for key, value in table.items()}


def _named(suite: Table, section: str, keys: list[str] | None, default: dict[str, Table]) -> dict[str, Table]:
    tables = _checked(suite.get(section, {}), None) or default
    if not tables:
        raise ValueError(f"there are no {section}: add a table such as [agents.reinforce].")
    return {name: _checked(table, keys) for name, table in tables.items()}


def _chosen(kind: str, names: Any, known: dict[str, Table]) -> list[str]:
    return list(dict.fromkeys(one_of(kind, name, known) for name in ([names] if isinstance(names, str) else names)))


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, list) and seeds:
        return list(dict.fromkeys(whole_number("seed", seed, 0, 2**31) for seed in seeds))
    return list(range(whole_number("seeds", seeds, 1, 10_000)))


def _parents_first(tasks: dict[str, Table]) -> list[str]:
    parents = {name: {task.get("start_from")} & tasks.keys() for name, task in tasks.items()}
    try:
        return [str(name) for name in TopologicalSorter(parents).static_order()]
    except CycleError as error:
        raise ValueError(f"the tasks {error.args[1]} start from one another.") from error
