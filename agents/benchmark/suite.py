"""Reads a suite's TOML into the jobs that it asks for."""

import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from graphlib import CycleError, TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import tw_envs
from tw_envs.common.checks import UsageError, check_value, one_of, refusal, whole_number

from ..evaluation.scoring import SCORING_OPTIONS
from ..files import DATA, find_own_modules
from ..runs import games
from ..runs.presets import settings_for
from ..runs.settings import WAYS_TO_PLAY, Settings, Table, components, digest, merged, nested
from .jobs import MEASURES, Job, NoSuiteError, Terms, game_of, run_name, terms_of, with_their_starts
from .sets import differing_terms, games_of

MOST_RUNS = 100_000
_SETTINGS = [each.name for each in fields(Settings) if each.name != "seed"]
_SUITE_KEYS = ["format", "title", "protocol", "version", "measure", "seeds", "tasks", "agents", "evaluations", "full"]
_SUITE_KEYS += ["tuning_seeds", *_SETTINGS]
_TASK_KEYS = ["agents", "evaluations", "measure", "seeds", *_SETTINGS]
_AGENT_KEYS = ["agent", "trials", "grid", "seeds", *_SETTINGS]
_LEARNERS_OWN = ("options", "answerer", "auxiliary_losses")  # what a suite gives its learners may not fit another
_FEW_ENVS = 8  # SB3's defaults suit few envs, and the presets have many
_TRAIN_GAMES = 100  # the most that an evaluation on the training split plays, unless it says otherwise


@dataclass(frozen=True)
class Suite:
    title: str
    protocol: str  # how it stands to a published protocol
    version: str  # names a protocol whose terms bind every agent
    tasks: dict[str, Terms]  # all of them, whichever are to be run
    jobs: list[Job]  # a job comes after the one that it starts from
    home: Path  # where the user's own modules are looked for
    is_part: bool = False  # its runs join those that a folder has, and do not take their place
    tuning_seeds: int | None = None  # trials are compared on so many seeds, and by default on all


@dataclass(frozen=True)
class Selection:
    """What a command asks for beside the suite's file."""

    agents: Sequence[str] = ()  # the suite's own by name, or learners as "module:Class"
    like: str | None = None  # the suite's agent whose settings such a learner takes
    name: str | None = None  # what reports call it
    tasks: Sequence[str] = ()
    seeds: int | None = None
    changes: Table = field(default_factory=dict)  # settings, laid over all of the suite's


def built_in_suites() -> list[str]:
    return sorted(file.stem for file in (DATA / "suites").glob("*.toml"))


def load_suite(name: str, full: bool = False, selection: Selection | None = None) -> Suite:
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
        return _suite_of(table, path, selection or Selection())
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8.") from error
    except (UsageError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"In {path}: {error}") from error


def _suite_of(table: Table, path: Path, selection: Selection) -> Suite:
    changes, version = _checked(selection.changes, _SETTINGS), str(table.get("version", ""))
    tasks = _named(table, "tasks", _TASK_KEYS, {"default": {}})
    if selection.seeds is not None:
        tasks = {name: task | {"seeds": selection.seeds} for name, task in tasks.items()}
    table = table | {"tasks": tasks}
    jobs = _jobs(table, changes)
    measures = {name: task.get("measure", table.get("measure")) for name, task in tasks.items()}
    terms: dict[str, Terms] = {}
    for job in jobs:
        if job.task not in terms:
            terms[job.task] = terms_of(job, _measure(job, measures[job.task]) if any(measures.values()) else None)
    jobs = _selected(table, jobs, selection)
    for job in jobs if version else ():
        if changed := differing_terms(terms[job.task], terms_of(job, terms[job.task]["measure"])):
            raise UsageError(
                f"agent {job.agent!r} would run task {job.task!r} on other terms ({', '.join(changed)}), and a suite "
                "with a version holds all agents to the same: set those in the task."
            )
    title, protocol = str(table.get("title", path.stem)), str(table.get("protocol", ""))
    tuning_seeds = whole_number("tuning_seeds", table["tuning_seeds"], 1, 10_000) if "tuning_seeds" in table else None
    is_part = bool(selection.agents or selection.tasks)
    return Suite(title, protocol, version, terms, jobs, path.resolve().parent, is_part, tuning_seeds)


def _measure(job: Job, given: str | None) -> str:
    measure = one_of("measure", given or "success", MEASURES)
    if measure == "normalised_score" and not tw_envs.game_info(job.settings.env).score:
        raise UsageError(f'task {job.task!r} has a game that keeps no score: give it measure = "success".')
    return measure


def _selected(table: Table, own: list[Job], selection: Selection) -> list[Job]:
    """The jobs of the chosen agents and tasks, and those that they start from."""
    named = list(dict.fromkeys(name.strip() for name in selection.agents))
    learners = [name for name in named if name not in table["agents"]]
    for learner in learners:
        if ":" not in learner:
            advice = f"write module:Class for a learner of your own, or choose from {', '.join(table['agents'])}"
            raise refusal("--agent", learner, advice)
    if (selection.like and not learners) or (selection.name and len(learners) != 1):
        raise UsageError("--like and --name describe a learner of your own: give one as --agent module:Class.")
    if selection.name in table["agents"]:
        raise refusal("--name", selection.name, "choose one that none of the suite's agents has")
    entered = [
        job
        for learner in learners
        for job in _jobs(_for_learner(table, learner, selection), selection.changes | {"algorithm": learner})
    ]
    tasks = {one_of("--task", name.strip(), table["tasks"]) for name in selection.tasks} or table["tasks"].keys()
    wanted = {job.name for job in own if job.task in tasks and (job.agent in named or not named)}
    wanted |= {job.name for job in entered if job.task in tasks}
    if not wanted:
        raise UsageError("none of these agents runs any of these tasks: leave out --task, or choose another agent.")
    return with_their_starts(own + entered, wanted)


def _for_learner(table: Table, learner: str, selection: Selection) -> Table:
    """The suite with this learner as its only agent."""
    name, agents, tasks = selection.name or learner, table["agents"], table["tasks"]
    if selection.like is None:
        table, agent, dropped = {"n_envs": _FEW_ENVS} | table, {"algorithm": learner}, list(_LEARNERS_OWN)
    else:
        like = one_of("--like", selection.like.strip(), agents)
        agent, dropped = ({} if "algorithm" in agents[like] else {"agent": like}) | agents[like], []
        tasks = {key: task for key, task in tasks.items() if like in _chosen("agent", task, agents)}

    def for_it(part: Table) -> Table:
        return {key: value for key, value in part.items() if key not in (*dropped, "agents")}

    own_tasks = {key: for_it(task) for key, task in tasks.items()}
    for task in own_tasks.values():
        if isinstance(seeds := task.get("seeds"), Mapping):
            task["seeds"] = {name: seeds[selection.like]} if selection.like in seeds else {}
    return for_it(table) | {"agents": {name: agent}, "tasks": own_tasks}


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


def _jobs(suite: Table, overrides: Table) -> list[Job]:
    tasks, pairings, count = _named(suite, "tasks", _TASK_KEYS, {"default": {}}), [], 0
    for pairing in _pairings(suite, tasks):
        pairings.append(pairing)
        if (count := count + pairing.runs()) > MOST_RUNS:
            raise UsageError(f"a suite has at most {MOST_RUNS:,} runs: use fewer seeds, trials, agents or tasks.")
    jobs: dict[str, Job] = {}
    checked_games: set[str] = set()
    for pairing in pairings:
        try:
            for job in _jobs_of(pairing, overrides, checked_games):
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


def _jobs_of(pairing: _Pairing, overrides: Table, checked_games: set[str]) -> Iterator[Job]:
    """Each trial is crossed with each point of the grid. Each distinct game is made once, to check it."""
    validated_on = []
    for trial, (changes, *point) in enumerate(product(pairing.trials, *pairing.grid.values())):
        changes = merged(pairing.changes, changes)
        for path, value in zip(pairing.grid, point, strict=True):
            changes = merged(changes, _checked(nested(path, value), _SETTINGS))
        changes = merged(changes, overrides)
        settings = settings_for(changes.pop("env", None), pairing.preset_agent, **changes)
        validated_on.append(games_of(settings.env, {"split": "valid", **settings.validation_sets()["valid"]}))
        if validated_on[-1] != validated_on[0]:
            raise UsageError(
                "its trials would be validated on different games, and the easiest would be chosen: "
                "name one set of games for all in `validation`, or make them agents of their own."
            )
        if validated_on[0]["split"] == "test" and (trial or settings.keep == "best"):
            raise UsageError("its trial or its weights would be chosen on the test games: leave out validation.split.")
        sets = {name: _evaluation(settings, table) for name, table in pairing.evaluations.items()}
        settings.digest()
        key = digest({settings.env: [settings.env_arguments, settings.validation_sets(), sets]})
        if key not in checked_games:
            games.check_games(settings)
            for each in sets.values():
                games.check_stored_set(settings.env, game_of(each) | {"imitation": each["imitation"]})
            checked_games.add(key)
        for seed in pairing.seeds:
            yield Job(pairing.task, pairing.agent, trial, replace(settings, seed=seed), sets)


def _evaluation(settings: Settings, table: Table) -> Table:
    for name in SCORING_OPTIONS & table.keys() - {"imitation", "wrappers"}:
        raise UsageError(
            f"an evaluation takes the game's arguments, play, imitation, checkpoint and wrappers, not {name}."
        )
    start = {**settings.split_argument("test"), "play": "usual", "imitation": False, **settings.test_arguments()}
    evaluation = games.with_changes(start, table)
    one_of("play", evaluation["play"], WAYS_TO_PLAY)
    evaluation["imitation"] = check_value("imitation", evaluation["imitation"], bool)
    if one_of("checkpoint", evaluation.pop("checkpoint", "kept"), ["kept", "last"]) == "last":
        evaluation["checkpoint"] = "last"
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
