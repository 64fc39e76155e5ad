"""A benchmark's folder: `suite.json`, a file in `results/` for each finished job, and the runs."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tw_envs.common.checks import UsageError, Whole, check_value, one_of

from ..files import check_inside, write_json
from ..migrate import benchmarks as migrate
from ..runs.settings import Settings, Table, digest
from .jobs import Job, NoSuiteError, Record, Terms, file_name, run_name
from .sets import differing_terms
from .suite import Suite

FORMAT = 3

_RUN_ENDING = re.compile(r"-t\d+-s\d+$")
_PLAN_KEYS = {
    **{"title": str, "protocol": str, "version": str, "tasks": dict[str, Table]},
    **{"runs": list[str], "entered": list[str], "sets": dict[str, dict[str, str]]},
}
_TERMS_KEYS = {
    **{"env": str, "env_arguments": Table, "steps": Whole, "episodes": Whole | None, "shaping": Table | None},
    **{"pretrained": bool, "evaluations": dict[str, Table], "measure": str | None},
}
_REFERENCE_KEYS = {
    **{"task": str, "env": str, "evaluations": dict[str, Table]},
    "scores": dict[str, dict[str, dict[str, float]]],  # by set, measure and player
}
_RESULT_KEYS = {
    **{"task": str, "agent": str, "trial": Whole, "settings": Table, "steps_done": Whole, "cpu_seconds": float},
    **{"evaluations": dict[str, Table], "scores": dict[str, Table], "curve": list[Table], "validation": Table},
    "trained_here": bool,
}
_SCORE_KEYS = {"games": Whole, "play": str, "success": float, "split": str, "max_steps": Whole | None}
_CURVE_KEYS = {"steps": Whole, "set": str, "success": float}


class _DamagedError(UsageError):
    pass


class _NewerError(Exception):
    pass


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.runs, self.results = self.path / "runs", self.path / "results"
        self.transcripts = self.path / "transcripts"
        self._plan_file = self.path / "suite.json"

    def result_file(self, name: str) -> Path:
        return self.results / f"{name}.json"

    def references_file(self, task: str) -> Path:
        return self.result_file(f"references-{file_name(task)}")

    def write(self, file: Path, record: Record) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_json(file, {"format": FORMAT, **record})

    def read(self, file: Path) -> Record | None:
        """A result, or a file of references, checked for all that is later read from it. None if it is not there."""
        if not file.exists():
            return None
        with _named_if_damaged(file):
            record: Record = json.loads(file.read_bytes())
            if not _RUN_ENDING.search(file.stem):
                record = migrate.references(record, self._results_in)
                _check_keys(_in_our_format(record), _REFERENCE_KEYS)
            else:
                record = migrate.result(record)
                _check_result(_in_our_format(record), file.stem)
        return record

    def run_record(self, name: str) -> Record | None:
        """What a run's own folder says of it, if it has begun."""
        if not self._has_begun(name):
            return None
        from ..runs.run_folder import read_record  # it imports torch, which a finished folder has no need of

        settings, record = read_record(self.runs / name)
        return record | {"settings": vars(settings)}

    def _has_begun(self, name: str) -> bool:
        return (self.runs / name / "run.json").exists()

    def has_plan(self) -> bool:
        return self._plan_file.exists()

    def plan(self) -> Record:
        if not self.has_plan():
            raise NoSuiteError(f"{self.path} holds no suite.json: give the --out folder of `tw-agents benchmark`.")
        with _named_if_damaged(self._plan_file):
            plan: Record = json.loads(self._plan_file.read_bytes())
            for name in check_value("runs", plan["runs"], list[str]):
                if not re.fullmatch(r"[a-z0-9-]+", name):
                    raise ValueError(f"{name!r} is no run's name")
            plan = migrate.plan(plan, self._results_in)
            _check_keys(_in_our_format(plan), _PLAN_KEYS)
            for terms in plan["tasks"].values():
                _check_keys(terms, _TERMS_KEYS)
        return plan

    def _results_in(self, pattern: str) -> Iterator[Record]:
        files = (file for file in self.results.glob(f"{pattern}.json") if _RUN_ENDING.search(file.stem))
        return filter(None, map(self.read, files))

    def is_finished(self, job: Job) -> bool:
        return not unscored(self.read(self.result_file(job.name)), job.evaluations)

    def has_references(self, task: str, terms: Terms) -> bool:
        stored = self.read(self.references_file(task))
        if stored is None or stored["env"] != terms["env"] or unscored(stored, terms["evaluations"]):
            return False
        return all((terms["measure"] or "success") in scores for scores in stored["scores"].values())

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise UsageError(
                f"Another command is working in {self.path}: wait for it, or choose another --out."
            ) from None
        with lock:
            yield

    def has_weights(self, name: str) -> bool:
        return (self.runs / name / "weights.safetensors").exists()

    def check(self, suite: Suite) -> None:
        """Refuses a suite that would cost this folder something. It writes nothing."""
        own = [self.path / ".lock", self.runs, self.results, self.transcripts]
        check_inside(self.path, own + [self.runs / job.name / part for job in suite.jobs for part in ("", ".job.lock")])
        self._check_same_suite(suite)
        finished = set()
        for job in suite.jobs:
            result, pair = self.read(self.result_file(job.name)), f"task {job.task!r} with agent {job.agent!r}"
            earlier = result or self.run_record(job.name)
            has_begun = earlier is not None and (earlier is result or earlier["steps_done"])
            if earlier and has_begun and (changed := job.settings.differences(earlier["settings"])):
                raise UsageError(
                    f"{self.path} holds {pair} under other settings ({', '.join(changed)}): "
                    "choose another --out, or give the task or the agent a new name."
                )
            if not (missing := unscored(result, job.evaluations)):
                finished.add(job.name)
            elif result is not None and not self.has_weights(job.name):
                raise UsageError(
                    f"{self.path} holds the scores of {pair} but not its weights, so it cannot be scored on "
                    f"{', '.join(map(repr, missing))}: choose another --out to train it again."
                )
            elif (start := job.settings.start_from) in finished and not self.has_weights(str(start)):
                raise UsageError(f"{pair} starts from {self.runs / str(start)}, which is gone: choose another --out.")

    def adopt(self, suite: Suite) -> None:
        """Make a checked `suite` this folder's. Nothing is deleted: a score stays until a new one takes its place.

        Runs that a command entered by name stay in the plan, for as long as the tasks' terms do.
        """
        before = self.plan() if self.has_plan() else None
        names, staying, entered, sets = [job.name for job in suite.jobs], [], [], {}
        if before and not other_protocol(before, vars(suite)):
            staying, entered, sets = before["runs" if suite.is_part else "entered"], before["entered"], before["sets"]
        runs = list(dict.fromkeys(staying + names if suite.is_part else names + staying))
        for job in suite.jobs:
            sets[trial_of(job.name)] = {name: set_digest(each) for name, each in job.evaluations.items()}
        by_name = {*entered, *names} if suite.is_part else set(entered) - set(names)
        plan = {"title": suite.title, "protocol": suite.protocol, "version": suite.version, "tasks": suite.tasks}
        plan |= {"runs": runs, "entered": [name for name in runs if name in by_name]}
        self.write(
            self._plan_file, plan | {"sets": {trial: sets[trial] for trial in map(trial_of, runs) if trial in sets}}
        )

    def _check_same_suite(self, suite: Suite) -> None:
        """An edit keeps every run that has begun, or else the title and a game."""
        if not self.has_plan():
            return
        plan = self.plan()
        ours = {job.name for job in suite.jobs}
        begun = [name for name in plan["runs"] if self.result_file(name).exists() or self._has_begun(name)]
        if set(begun) <= ours:
            return
        why = other_protocol(plan, vars(suite))
        if why and (suite.is_part or set(begun) & set(plan["entered"]) - ours):
            raise UsageError(f"{self.path} holds runs of another protocol ({why}): choose another --out.")
        if suite.is_part:
            return
        games = {job.settings.env for job in suite.jobs}
        records = (self.read(self.result_file(name)) or self.run_record(name) for name in begun)
        if plan["title"] != suite.title or not any(each and each["settings"]["env"] in games for each in records):
            raise UsageError(
                f"{self.path} holds another suite, {plan['title']!r}, with runs that this one lacks: choose another "
                "--out. If this is that suite, give it that title while you drop or rename runs."
            )


def other_protocol(one: Record, other: Record) -> str | None:
    """Why the runs of two plans cannot be compared, if they cannot."""
    if one["version"] != other["version"]:
        return f"its version is {one['version'] or 'none'}, not {other['version'] or 'none'}"
    shared = [task for task in one["tasks"] if task in other["tasks"]]
    for task in shared:
        if changed := differing_terms(one["tasks"][task], other["tasks"][task]):
            return f"its task {task!r} differs in {', '.join(changed)}"
    return None if shared else "it has other tasks"


def trial_of(run: str) -> str:
    """A run's name without its seed."""
    return run.rpartition("-s")[0]


def set_digest(evaluation: Table) -> str:
    return digest({"split": "test", **evaluation})[:8]


def unscored(stored: Record | None, evaluations: dict[str, Table]) -> list[str]:
    """The sets that a result, or a file of references, has no score on."""
    done = {name: set_digest(each) for name, each in (stored or {}).get("evaluations", {}).items()}
    return [name for name, each in evaluations.items() if done.get(name) != set_digest(each)]


def _check_keys(record: Record, kinds: dict[str, Any]) -> None:
    record |= {key: check_value(key, record[key], kind) for key, kind in kinds.items()}


def _in_our_format(record: Record) -> Record:
    if check_value("format", record["format"], Whole) > FORMAT:
        raise _NewerError(f"it has format {record['format']}, and this release reads up to {FORMAT}")
    one_of("format", record["format"], [FORMAT])
    return record


@contextmanager
def _named_if_damaged(file: Path) -> Iterator[None]:
    try:
        yield
    except _DamagedError:
        raise
    except _NewerError as error:
        raise _DamagedError(f"{file} is from a newer release ({error}): upgrade tw-envs.") from None
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise _DamagedError(f"{file} is damaged ({why}): delete it to make it anew.") from error


def _check_result(result: Record, name: str) -> None:
    _check_keys(result, _RESULT_KEYS)
    result["settings"] = vars(Settings(**result["settings"]))
    if name != (its_own := run_name(result["task"], result["agent"], result["trial"], result["settings"]["seed"])):
        raise ValueError(f"it holds the result of {its_own}")
    if result["scores"].keys() != result["evaluations"].keys():
        raise ValueError("its scores are not those of its evaluations")
    for set_name, scores in result["scores"].items():
        _check_keys(scores, _SCORE_KEYS)
        _check_keys(result["evaluations"][set_name], {"play": str})
    for row in result["curve"]:
        _check_keys(row, _CURVE_KEYS)
    if result["trained_here"]:
        _check_keys(result["validation"], {"success": float, "split": str, "max_steps": Whole | None})
        if not result["curve"]:
            raise ValueError("its curve is empty")
