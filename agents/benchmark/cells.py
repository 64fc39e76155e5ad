"""A report's table as plain text, and what its cells and its note say beside a score."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from .jobs import Record
from .sets import sizes_in_words

INFORMATION, MISSING = "sufficient_information", "missing"
_ON_INFORMATION = "In square brackets is the mean sufficient information: what the agent had seen when it answered."


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""  # which games the scores were taken on


class Shown(NamedTuple):
    """One run's scores on one set."""

    task: str
    set: str
    scores: Record


def title_of(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def with_information(estimate: object, scores: list[Record], metric: str) -> str:
    """A right answer may be a guess, so the share of them never stands alone."""
    known = metric == "success" and all(INFORMATION in each for each in scores)
    return f"{estimate} [{fmean(each[INFORMATION] for each in scores):.3f}]" if known else str(estimate)


def tasks_in_words(tasks: Iterable[str], every: int) -> str:
    tasks = list(tasks)
    return f"all {every}" if len(tasks) == every > 1 else "; ".join(tasks)


def note_on(shown: list[Shown], metric: str | None) -> str:
    """Each set's games, split and step limit. `metric` is that of the cells, if they hold means."""
    by_set: defaultdict[str, list[Record]] = defaultdict(list)
    for each in shown:
        by_set[each.set].append(each.scores)
    by_words: defaultdict[str, list[str]] = defaultdict(list)
    for name, scores in by_set.items():
        by_words[sizes_in_words(scores)].append(f'"{name}"')
    sentences = [
        f"The set {names[0]} has {words}." if len(names) == 1 else f"The sets {', '.join(names)} each have {words}."
        for words, names in by_words.items()
    ]
    informs = metric == "success" and any(INFORMATION in each.scores for each in shown)
    return " ".join(sentences + [_ON_INFORMATION] * informs)


def note_on_leaks(shown: Iterable[Shown]) -> str:
    """For a table or figure that has no place of its own for the leak meter."""
    tasks: defaultdict[float, dict[str, None]] = defaultdict(dict)
    for each in shown:
        if "leak_meter" in each.scores:
            tasks[each.scores["leak_meter"]][f'"{each.task}"'] = None
    readings = "; ".join(f"{reading:.3f} on {', '.join(names)}" for reading, names in tasks.items())
    return readings and f" The leak meter, an observer who tests nothing, has an accuracy of {readings}."
