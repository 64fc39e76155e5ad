"""Scores an agent on a task's set, and the two players that frame it: the random one and the ceiling."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

import tw_envs

from ..evaluation.scoring import free_play, score
from ..runs import games
from ..runs.settings import WAYS_TO_PLAY, Component, Settings, Table, digest
from .folder import Folder
from .jobs import game_of
from .sets import games_of
from .suite import Suite

ByMeasure = dict[str, dict[str, float]]  # and then by player


def score_set(agent: Any, settings: Settings, evaluation: Table, wrappers: list[Component]) -> Table:
    arguments = games.scoring_arguments(game_of(evaluation), wrappers)
    scores = score(agent, settings.env, evaluation["imitation"], WAYS_TO_PLAY[evaluation["play"]], **arguments)
    return scores | games.facts_of_set(settings, game_of(evaluation))


def references_of(env_id: str, evaluation: Table) -> ByMeasure:
    arguments = free_play(env_id, games.scoring_arguments(game_of(evaluation), []))
    measures = ["success", *["normalised_score"] * tw_envs.game_info(env_id, **arguments).score]
    found = {measure: tw_envs.references(env_id, measure=measure, **arguments) for measure in measures}
    # A report reads the leak meter for itself, also where it has no references.
    return {
        measure: {name: each[name] for name in ("random", "ceiling") if name in each} for measure, each in found.items()
    }


def add_references(folder: Folder, suite: Suite, tasks: Iterable[str]) -> None:
    """For those of the tasks that lack them. Sets that hold the same games are played once."""
    lacking = [task for task in dict.fromkeys(tasks) if not folder.has_references(task, suite.tasks[task])]
    found: dict[str, ByMeasure] = {}
    for task in tqdm(lacking, "random play and ceilings", leave=False, disable=not lacking):
        env_id, evaluations, scores = suite.tasks[task]["env"], suite.tasks[task]["evaluations"], {}
        for name, evaluation in evaluations.items():
            if (key := digest(games_of(env_id, evaluation))) not in found:
                found[key] = references_of(env_id, evaluation)
            scores[name] = found[key]
        record = {"task": task, "env": env_id, "evaluations": evaluations, "scores": scores}
        folder.write(folder.references_file(task), record)
