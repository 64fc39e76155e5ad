"""With `tuning_seeds`, all trials run on the first seeds, and only the chosen one on the others."""

from collections import defaultdict

from .folder import Folder
from .jobs import Job, with_their_starts
from .results import best_trial
from .suite import Suite


def tuning_jobs(suite: Suite) -> list[Job]:
    """Those that wait for no choice."""
    return with_their_starts(suite.jobs, {job.name for tuning, _ in _stages(suite) for job in tuning})


def chosen_jobs(suite: Suite, folder: Folder, guess: bool = False) -> list[Job]:
    """The tuning jobs, the other seeds of each trial that they have chosen, and whatever else has a result.

    With `guess`, the first trial stands in where the choice is still open.
    """
    wanted = set()
    for tuning, later in _stages(suite):
        results = {job.name: folder.read(folder.result_file(job.name)) for job in tuning + later} if later else {}
        found = {name: result for name, result in results.items() if result is not None}
        is_chosen = bool(later) and all(job.name in found for job in tuning)
        trial = best_trial(list(found.values())) if is_chosen else 0 if guess else None
        wanted |= {job.name for job in tuning} | {job.name for job in later if job.trial == trial or job.name in found}
    return with_their_starts(suite.jobs, wanted)


def _stages(suite: Suite) -> list[tuple[list[Job], list[Job]]]:
    """For each task and agent, the jobs that choose the trial, and the rest."""
    pairs = defaultdict(list)
    for job in suite.jobs:
        pairs[job.task, job.agent].append(job)
    stages = []
    for jobs in pairs.values():
        has_trials = any(job.trial for job in jobs)
        first = set([job.settings.seed for job in jobs if not job.trial][: suite.tuning_seeds if has_trials else None])
        stages.append(
            (
                [job for job in jobs if job.settings.seed in first],
                [job for job in jobs if job.settings.seed not in first],
            )
        )
    return stages
