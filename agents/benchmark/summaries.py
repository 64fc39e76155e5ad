"""The tables that sum up an agent over tasks, as Agarwal et al. (2021) define them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from . import statistics
from .cells import MISSING, Shown, Table, note_on, note_on_leaks, tasks_in_words, title_of, with_information
from .comparison import Comparison, frame_of
from .jobs import Record

ByTask = dict[str, list[Record]]  # one agent's scores on one set: for each task, those of each seed

_ON_SCALE = (
    "A scaled score is the task's measure with its floor at 0 and its ceiling at 1. "
    "The floor is random play, or the leak meter where that is higher. "
)


class Block(NamedTuple):
    """Some tasks, and all the agents that ran every one of them."""

    tasks: list[str]
    sets: dict[str, dict[str, ByTask]]  # by set and agent, on those of the tasks that have the set


def metrics_of(comparison: Comparison) -> list[str]:
    return ["scaled_score"] if comparison.is_scaled else ["success", "normalised_score"]


def values_of(by_task: ByTask, metric: str) -> list[list[float]]:
    return [[scores[metric] for scores in seeds] for seeds in by_task.values()]


def shown_in(name: str, by_task: ByTask) -> list[Shown]:
    return [Shown(task, name, scores) for task, seeds in by_task.items() for scores in seeds]


class Scores:
    """All scores in one metric."""

    def __init__(self, comparison: Comparison, metric: str) -> None:
        self._found: dict[tuple[str, str], ByTask] = defaultdict(dict)
        self.tasks_of: dict[str, dict[str, None]] = defaultdict(dict)
        for (task, agent), runs in comparison.groups.items():
            for name in runs[0]["scores"]:
                if all(metric in run["scores"].get(name, {}) for run in runs):
                    self._found[agent, name][task] = [run["scores"][name] for run in runs]
                    self.tasks_of[agent][task] = None
        self.sets = list(dict.fromkeys(name for _, name in self._found))
        ran = {task for tasks in self.tasks_of.values() for task in tasks}
        self.every = len(comparison.tasks if comparison.is_scaled else ran)

    def shared(self, name: str, agents: list[str], tasks: list[str]) -> dict[str, ByTask]:
        """Of the agents that have this set, their scores on the tasks that all of them have it in."""
        sides = {agent: side for agent in agents if (side := self._found.get((agent, name)))}
        common = [task for task in tasks if all(task in side for side in sides.values())]
        return {agent: {task: side[task] for task in common} for agent, side in sides.items()} if common else {}

    def blocks(self) -> Iterator[Block]:
        """One for each group of tasks that some agent ran, the largest first."""
        distinct = {frozenset(tasks): list(tasks) for tasks in self.tasks_of.values()}
        for tasks in sorted(distinct.values(), key=len, reverse=True):
            agents = [agent for agent, ran in self.tasks_of.items() if ran.keys() >= set(tasks)]
            yield Block(tasks, {name: sides for name in self.sets if (sides := self.shared(name, agents, tasks))})


def overview(comparison: Comparison) -> Table:
    """Every task and agent, in the task's measure on its first set."""
    agents, rows, shown = list(dict.fromkeys(agent for _, agent in comparison.groups)), [], []
    for task, terms in comparison.tasks.items():
        measure, (name, evaluation) = comparison.measure_of(task), next(iter(terms["evaluations"].items()))
        beside, cells = comparison.beside(task, terms["env"], evaluation, measure), []
        for agent in agents:
            runs = [run["scores"].get(name, {}) for run in comparison.groups.get((task, agent), ())]
            scores = [each for each in runs if measure in each]
            mean = scores and statistics.mean([each[measure] for each in scores])
            cells.append(with_information(mean, scores, measure) if scores else MISSING)
            shown += [Shown(task, name, each) for each in scores]
        frame = beside.get("random"), beside.get("leak meter"), frame_of(beside)[0], beside.get("ceiling")
        rows.append(
            [task, measure.replace("_", " "), *("" if each is None else f"{each:.3f}" for each in frame), *cells]
        )
    header = ["task", "measure", "(random)", "(leak meter)", "(floor)", "(ceiling)", *agents]
    return Table("Each task in its measure: mean (95% interval)", header, rows, note_on(shown, "success"))


def interquartile_means(comparison: Comparison, metric: str) -> Table:
    scores, rows, shown = Scores(comparison, metric), [], []
    for block in scores.blocks():
        cells: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, sides in block.sets.items():
            for agent, side in sides.items():
                estimate, found = statistics.interquartile_mean(values_of(side, metric)), shown_in(name, side)
                text = with_information(estimate, [each.scores for each in found], metric)
                cells[agent][name] = text + _partly(side, block.tasks)
                shown += found
        label = tasks_in_words(block.tasks, scores.every)
        rows += [[label, agent, *(own.get(name, "") for name in scores.sets)] for agent, own in cells.items()]
        if len(block.tasks) == scores.every and (comparison.is_scaled or comparison.has_entrants):
            for agent in (agent for agent in scores.tasks_of if agent not in cells):
                lacking = f"{MISSING}: it has {len(scores.tasks_of[agent])} of them"
                rows.append([label, agent, lacking, *[""] * (len(scores.sets) - 1)])
    note = f"{_ON_SCALE * comparison.is_scaled}Compare only rows with the same tasks. {note_on(shown, metric)}"
    title = f"{title_of(metric)}: interquartile mean over tasks and seeds"
    return Table(title, ["tasks", "agent", *scores.sets], rows, note + note_on_leaks(shown))


def improvements(comparison: Comparison, metric: str) -> Table:
    scores, rows, shown = Scores(comparison, metric), [], []
    for pair in combinations(scores.tasks_of, 2):
        cells, tasks = [], [task for task in scores.tasks_of[pair[0]] if task in scores.tasks_of[pair[1]]]
        for name in scores.sets:
            if len(sides := scores.shared(name, list(pair), tasks)) < 2:
                cells.append("")
                continue
            chance = statistics.probability_of_improvement(*(values_of(side, metric) for side in sides.values()))
            cells.append(f"{chance}{_partly(sides[pair[0]], tasks)}")
            shown += shown_in(name, sides[pair[0]])
        rows += [[tasks_in_words(tasks, scores.every), *pair, *cells]] if any(cells) else []
    title = f"{title_of(metric)}: probability of improvement"
    return Table(title, ["tasks", "agent", "over", *scores.sets], rows, note_on(shown, None) + note_on_leaks(shown))


def _partly(side: ByTask, tasks: list[str]) -> str:
    return f" on {len(side)} of them" if len(side) < len(tasks) else ""
