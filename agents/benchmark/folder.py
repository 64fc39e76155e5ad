"""A benchmark's folder: `suite.json`, a file in `results/` for each finished job, and the runs."""

import json
import re
from pathlib import Path
from typing import Any

from tw_envs.common.checks import UsageError, Whole, check_value, one_of

from ..runs.settings import Settings, Table, digest
from ..files import check_inside, write_json
from .suite import Job, NoSuiteError, Suite, file_name, run_name

FORMAT = 2
Record = dict[str, Any]

_PLAN_KEYS = {"title": str, "protocol": str, "runs": list[str]}
_REFERENCE_KEYS = {"task": str, "evaluations": dict[str, Table], "scores": dict[str, dict[str, float]]}
_RESULT_KEYS = {
    **{"task": str, "agent": str, "trial": Whole, "settings": Table, "steps_done": Whole, "cpu_seconds": float},
    **{"evaluations": dict[str, Table], "scores": dict[str, Table], "curve": list[Table]},
}
_SCORE_KEYS = {"games": Whole, "play": str, "success": float}
_CURVE_KEYS = {"steps": Whole, "set": str, "success": float}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.runs, self.results = self.path / "runs", self.path / "results"
        self._plan_file = self.path / "suite.json"

    def result_file(self, name: str) -> Path:
        return self.results / f"{name}.json"

    def references_file(self, task: str) -> Path:
        return self.result_file(f"references-{file_name(task)}")

    def write(self, file: Path, record: Record) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_json(file, {"format": FORMAT, **record})

    def read(self, file: Path) -> Record | None:
        """One of the folder's files, checked for all that is later read from it. None if it is not there."""
        if not file.exists():
            return None
        try:
            record: Record = json.loads(file.read_bytes())
            one_of("format", record["format"], [1, FORMAT])
            if file == self._plan_file:
                _check_plan(record)
            elif file.parent != self.results:
                Settings(**record["settings"])
            elif file.stem.startswith("references-") and "settings" not in record:
                _check_keys(record, _REFERENCE_KEYS)
            else:
                _check_result(record, file.stem)
        except (ValueError, KeyError, TypeError) as error:
            why = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise UsageError(
                f"{file} is damaged or from a newer release ({why}): delete it to make it anew."
            ) from error
        return record

    def plan(self) -> Record:
        plan = self.read(self._plan_file)
        if plan is None:
            raise NoSuiteError(f"{self.path} holds no suite.json: give the --out folder of `tw-agents benchmark`.")
        return plan

    def is_finished(self, job: Job) -> bool:
        return not unscored(self.read(self.result_file(job.name)), job)

    def has_references(self, job: Job) -> bool:
        stored = self.read(self.references_file(job.task)) or {}
        return stored.get("env", job.settings.env) == job.settings.env and not unscored(stored, job)

    def has_weights(self, name: str) -> bool:
        return (self.runs / name / "weights.safetensors").exists()

    def check(self, suite: Suite) -> None:
        """Refuses a suite that would cost this folder something. It writes nothing."""
        own = [self.path / ".lock", self.runs, self.results]
        check_inside(self.path, own + [self.runs / job.name / part for job in suite.jobs for part in ("", ".job.lock")])
        self._check_same_suite(suite)
        finished = set()
        for job in suite.jobs:
            result, pair = self.read(self.result_file(job.name)), f"task {job.task!r} with agent {job.agent!r}"
            earlier = result or self.read(self.runs / job.name / "run.json")
            if earlier and earlier.get("steps_done") and (changed := job.settings.differences(earlier["settings"])):
                raise UsageError(
                    f"{self.path} holds {pair} under other settings ({', '.join(changed)}): "
                    "choose another --out, or give the task or the agent a new name."
                )
            if not unscored(result, job):
                finished.add(job.name)
            elif result is not None and not self.has_weights(job.name):
                raise UsageError(
                    f"{self.path} holds the scores of {pair} but not its weights, so it cannot be scored on "
                    f"{', '.join(map(repr, unscored(result, job)))}: choose another --out to train it again."
                )
            elif (start := job.settings.start_from) in finished and not self.has_weights(str(start)):
                raise UsageError(f"{pair} starts from {self.runs / str(start)}, which is gone: choose another --out.")

    def adopt(self, suite: Suite) -> None:
        """Make a checked `suite` this folder's. Nothing is deleted: a score stays until a new one takes its place."""
        sets = {trial_of(job.name): job.evaluations for job in suite.jobs}
        plan = {
            "title": suite.title,
            "protocol": suite.protocol,
            "runs": [job.name for job in suite.jobs],
            "sets": {trial: {name: set_digest(each) for name, each in named.items()} for trial, named in sets.items()},
        }
        self.write(self._plan_file, plan)

    def _check_same_suite(self, suite: Suite) -> None:
        """An edit keeps every run that has begun, or else the title and a game."""
        plan = self.read(self._plan_file)
        if plan is None:
            return
        files = {name: (self.result_file(name), self.runs / name / "run.json") for name in plan["runs"]}
        begun = {name: file for name, both in files.items() for file in both[::-1] if file.exists()}
        if begun.keys() <= {job.name for job in suite.jobs}:
            return
        games, records = {job.settings.env for job in suite.jobs}, filter(None, map(self.read, begun.values()))
        if plan["title"] != suite.title or not any(record["settings"]["env"] in games for record in records):
            raise UsageError(
                f"{self.path} holds another suite, {plan['title']!r}, with runs that this one lacks: choose another "
                "--out. If this is that suite, give it that title while you drop or rename runs."
            )


def trial_of(run: str) -> str:
    """A run's name without its seed."""
    return run.rpartition("-s")[0]


def set_digest(evaluation: Table) -> str:
    return digest({"split": "test", **evaluation})[:8]


def unscored(stored: Record | None, job: Job) -> list[str]:
    """The job's sets that a result, or a file of references, has no score on."""
    done = {name: set_digest(each) for name, each in (stored or {}).get("evaluations", {}).items()}
    return [name for name, each in job.evaluations.items() if done.get(name) != set_digest(each)]


def _check_keys(record: Record, kinds: dict[str, Any]) -> None:
    record |= {key: check_value(key, record[key], kind) for key, kind in kinds.items()}


def _check_plan(plan: Record) -> None:
    _check_keys(plan, _PLAN_KEYS)
    check_value("sets", plan.get("sets", {}), dict[str, dict[str, str]])
    for name in plan["runs"]:
        if not re.fullmatch(r"[a-z0-9-]+", name):
            raise ValueError(f"{name!r} is no run's name")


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
    if not any(row["set"] == "valid" for row in result["curve"]):
        raise ValueError("its curve is empty")
