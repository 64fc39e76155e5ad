"""Benchmark folders for tests: trained in this process, or filled with invented scores."""

from contextlib import contextmanager
from dataclasses import asdict

import pytest
from own_parts import RightHere

from tw_agents.benchmark import plan, running
from tw_agents.benchmark.comparison import compare
from tw_agents.benchmark.folder import Folder
from tw_agents.benchmark.sets import games_of
from tw_agents.benchmark.suite import load_suite
from tw_agents.benchmark.tables import make_tables
from tw_agents.cli import main

SUCCESS = "Success: mean (95% interval)"
SMALL_SUITE = """
env = "TW/CoinCollector-v0"
seeds = 1
steps = 16
n_envs = 2
validations = 1
validation = { games = 4 }
env_arguments = { level = 2, max_steps = 4 }
options = { n_episodes = 2 }

[agents.first]
agent = "reinforce"

[evaluations.test]
games = 4
level = 2
"""


@contextmanager
def in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "open_executor", contextmanager(lambda *_: (yield RightHere(), 1)))
        patch.setattr(plan, "_TRIAL_SECONDS", 0.0)
        patch.setattr(plan, "_WARM_UP_STEPS", 8)
        yield


def benchmark(text, out, *options, name="suite.toml"):
    (out.parent / name).write_text(text, "utf-8")
    main(["benchmark", str(out.parent / name), "--out", str(out), *options])


def suite_of(text, folder, selection=None):
    (folder / "suite.toml").write_text(text, "utf-8")
    return load_suite(str(folder / "suite.toml"), selection=selection)


def invent(text, out, score=lambda job: 0.5, validation=lambda job: {}, selection=None, random=0.1, ceiling=0.9):
    """The folder of a finished suite, with no training and no play."""
    suite, folder = suite_of(text, out.parent, selection), Folder(out)
    folder.adopt(suite)
    for job in suite.jobs:
        scores = {}
        for name, each in job.evaluations.items():
            games, play = games_of(job.settings.env, each), each["play"].replace("usual", "sampled")
            facts = {"split": games["split"], "max_steps": games.get("max_episode_steps", games["max_steps"])}
            information = {"sufficient_information": 0.25} if "question" in games else {}
            scores[name] = {"games": 10, "play": play, "success": score(job), **information, **facts}
        row = {"steps": 10, "set": "valid", "games": 10, "success": score(job), **validation(job)}
        split = job.settings.validation.get("split", "valid")
        result = {"scores": scores, "curve": [row], "validation": row | facts | {"split": split}}
        cost = {"trained_here": True, "steps_done": 10, "cpu_seconds": 1.0}
        folder.write(folder.result_file(job.name), asdict(job) | result | cost)
    for task, terms in suite.tasks.items():
        scores = {name: {"success": {"random": random, "ceiling": ceiling}} for name in terms["evaluations"]}
        record = {"task": task, "env": terms["env"], "evaluations": terms["evaluations"], "scores": scores}
        folder.write(folder.references_file(task), record)
    return out


def tables_of(*sources):
    return {table.title: table for table in make_tables(compare(list(map(str, sources))))}


def success_of(*sources):
    table = tables_of(*sources)[SUCCESS]
    return {row[1]: dict(zip(table.header[3:], row[3:], strict=True)) for row in table.rows}
