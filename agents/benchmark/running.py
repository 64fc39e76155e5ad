"""Runs whatever a suite's folder still lacks."""

import sys
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from tqdm import tqdm

from tw_envs import UsageError

from ..runs.devices import device_of_each_worker
from .executors import open_executor
from .folder import Folder
from .jobs import Job
from .scoring import add_references
from .suite import Suite
from .tuning import chosen_jobs, tuning_jobs

RUNS_PER_GPU = 4


def run_suite(
    suite: Suite,
    out: Path,
    workers: int,
    scheduler: str | None = None,
    device: str = "auto",
    command: str = "",
    plan_only: bool = False,
    runs_per_gpu: int = RUNS_PER_GPU,
    references_only: bool = False,
) -> dict[str, str]:
    """Returns why each run that failed did so. Nothing is written until every check has passed."""
    folder, tasks = Folder(out), [job.task for job in suite.jobs]
    if references_only:
        suite = replace(suite, jobs=[], is_part=True)
    folder.check(suite)
    with ExitStack() as stack:
        if is_locked := not plan_only and (folder.path / ".lock").exists():
            stack.enter_context(folder.locked())
        expected = chosen_jobs(suite, folder, guess=True)
        waiting = [job for job in expected if not folder.is_finished(job)]
        print(f"{suite.title}: {len(expected)} runs, of which {len(expected) - len(waiting)} are finished.")
        if waiting:  # all of this imports torch, which a finished folder has no need of
            from .plan import show_plan

            devices = [device] * len(waiting) if scheduler else device_of_each_worker(device, workers, runs_per_gpu)
            workers = workers if scheduler else len(devices)
            if not plan_only:
                executor, workers = stack.enter_context(open_executor(workers, scheduler))
            # A cluster's workers may have GPUs that this machine lacks.
            show_plan(suite, waiting, workers, "auto" if scheduler else devices[0], folder)
        if plan_only:
            return {}
        if not is_locked:
            stack.enter_context(folder.locked())
        folder.check(suite)  # another command may have changed it before the lock was ours
        folder.adopt(replace(suite, jobs=chosen_jobs(suite, folder)))
        add_references(folder, suite, tasks)
        if not waiting:
            return {}

        from .work import run_job

        def submit(job: Job, device: str) -> Future[None]:
            return executor.submit(run_job, job, folder, suite.home, Path.cwd(), device, command)

        first = [job for job in tuning_jobs(suite) if not folder.is_finished(job)]
        failures = run_jobs(first, submit, devices) if first else {}
        chosen = chosen_jobs(suite, folder)
        folder.adopt(replace(suite, jobs=chosen))
        rest = [job for job in chosen if job.name not in failures and not folder.is_finished(job)]
        return failures | (run_jobs(rest, submit, devices) if rest else {})


def run_jobs(jobs: list[Job], submit: Callable[[Job, str], Future[None]], devices: list[str]) -> dict[str, str]:
    """As many at once as there are `devices`, and each after the one that it starts from."""
    names = {job.name for job in jobs}
    followers: defaultdict[str | None, list[Job]] = defaultdict(list)
    for job in jobs:
        followers[job.settings.start_from if job.settings.start_from in names else None].append(job)
    ready, free = deque(followers[None]), deque(devices)
    running: dict[Future[None], tuple[str, str]] = {}
    ended: SimpleQueue[Future[None]] = SimpleQueue()
    failures: dict[str, str] = {}

    def fail(name: str, why: str) -> None:
        failures[name] = why
        bar.update()
        for job in followers[name]:
            fail(job.name, f"it starts from {name}, which failed")

    with tqdm(total=len(jobs), unit="run") as bar:
        while ready or running:
            while ready and free:
                job, device = ready.popleft(), free.popleft()
                running[future := submit(job, device)] = job.name, device
                future.add_done_callback(ended.put)
            name, device = running.pop(future := ended.get())
            free.append(device)
            if why := _failure(future):
                bar.write(f"{name} failed: {why}", sys.stderr)
                fail(name, why)
            else:
                ready.extend(followers[name])
                bar.update()
    return failures


def _failure(future: Future[None]) -> str | None:
    if future.cancelled():
        return "it was cancelled, as happens when a cluster's scheduler stops or restarts"
    if (error := future.exception()) is None:
        return None
    return str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
