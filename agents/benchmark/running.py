"""Runs whatever a suite's folder still lacks."""

import sys
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm import tqdm

from .executors import open_executor
from .folder import Folder
from .suite import Job, Suite


def run_suite(
    suite: Suite,
    out: Path,
    workers: int,
    scheduler: str | None = None,
    device: str = "auto",
    command: str = "",
    plan_only: bool = False,
) -> dict[str, str]:
    """Returns why each run that failed did so."""
    if plan_only:
        from .plan import show_plan

        show_plan(suite, suite.jobs, workers, device)
        return {}
    folder = Folder(out)
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path / ".lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another command is working in {out}: wait for it, or choose another --out.") from None
    with lock:
        folder.adopt(suite)
        waiting = [job for job in suite.jobs if not folder.result_file(job.name).exists()]
        unreferenced = {job.task: job for job in suite.jobs[::-1] if not folder.references_file(job.task).exists()}
        print(f"{suite.title}: {len(suite.jobs)} runs, of which {len(suite.jobs) - len(waiting)} are finished.")
        if not waiting and not unreferenced:
            return {}

        from . import work  # imports torch, which a finished folder has no need of
        from .plan import show_plan

        with open_executor(workers, scheduler) as (executor, workers):
            show_plan(suite, waiting, workers, device)
            for job in unreferenced.values():
                work.score_references(job, folder)
            return _run_jobs(executor, waiting, work.run_job, folder, suite.home, Path.cwd(), device, command)


def _run_jobs(executor: Executor, jobs: list[Job], run_job: Any, *arguments: Any) -> dict[str, str]:
    waiting = {job.name: job for job in jobs}
    running: dict[Future[None], str] = {}
    failures: dict[str, str] = {}
    with tqdm(total=len(jobs), unit="run") as bar:
        while waiting or running:
            for name, job in list(waiting.items()):
                parent = job.settings.start_from
                if parent in failures:
                    failures[waiting.pop(name).name] = f"it starts from {parent}, which failed"
                    bar.update()
                elif parent not in waiting and parent not in running.values():
                    running[executor.submit(run_job, waiting.pop(name), *arguments)] = name
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name = running.pop(future)
                if (error := future.exception()) is not None:
                    failures[name] = f"{type(error).__name__}: {error}"
                    bar.write(f"{name} failed: {failures[name]}", sys.stderr)
                bar.update()
    return failures
