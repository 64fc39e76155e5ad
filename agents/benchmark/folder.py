"""A benchmark's folder: `suite.json`, a file in `results/` for each finished job, and the runs."""

import json
from pathlib import Path
from typing import Any

from tw_envs.common.checks import one_of

from ..files import write_json
from .suite import Suite, file_name

FORMAT = 1
Record = dict[str, Any]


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
        if not file.exists():
            return None
        try:
            record: Record = json.loads(file.read_bytes())
            one_of("format", record["format"], [FORMAT])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"{file} is damaged or from a newer release ({error}): delete it to make it anew."
            ) from error
        return record

    def plan(self) -> Record:
        plan = self.read(self._plan_file)
        if plan is None:
            raise FileNotFoundError(f"{self.path} holds no suite.json: give the --out folder of `tw-agents benchmark`.")
        return plan

    def adopt(self, suite: Suite) -> None:
        """Make `suite` this folder's. Runs can be added or dropped, but one that was begun cannot change."""
        for job in suite.jobs:
            earlier = self.read(self.result_file(job.name)) or self.read(self.runs / job.name / "run.json")
            if earlier is not None and (changed := job.settings.differences(earlier["settings"])):
                raise ValueError(
                    f"{self.path} holds task {job.task!r} with agent {job.agent!r} under other settings "
                    f"({', '.join(changed)}): choose another --out, or give the task or the agent a new name."
                )
        for job in suite.jobs:  # scores on sets that have since changed are taken again
            for file in (self.result_file(job.name), self.references_file(job.task)):
                earlier = self.read(file)
                if earlier and earlier["agent"] == job.agent and earlier["evaluations"] != job.evaluations:
                    file.unlink()
        names = [job.name for job in suite.jobs]
        self.write(self._plan_file, {"title": suite.title, "protocol": suite.protocol, "runs": names})
