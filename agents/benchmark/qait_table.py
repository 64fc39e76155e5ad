"""Table 1 of Toledo, Buys and Shock in the paper's layout, with our results beside theirs."""

from collections import defaultdict
from itertools import product
from statistics import fmean

from tw_envs import UsageError
from tw_envs.command_line import format_table

from ..evaluation.leaks import QAIT, leak_floor
from .cells import INFORMATION, MISSING
from .comparison import Comparison, compare
from .jobs import Record
from .published import Row, published_rows, was_tested_as, was_trained_as
from .results import grouped
from .sets import defaults_of, game_arguments, reward_arguments_of, sizes_in_words

SUITE = "qait-table"
_AGENTS, _POOLS, _PLAYS = ("DQN", "DDQN", "Rainbow", "REINFORCE"), (10, 100, 500, None), ("greedy", "sampled")
_COLUMNS = [
    {"map": layout, "question": question, "variant": "original"}
    for layout, question in product(("fixed", "random"), ("location", "existence", "attribute"))
]
_HOW_TO_READ = (
    "Each cell has the accuracy on test games and, in square brackets, the sufficient information. Ours are means over "
    "seeds. The published figures were taken on their authors' test set, and ours is regenerated. The leak meter is "
    "the accuracy of an observer who tests nothing."
)

Cell = dict[str, list[Record]]  # by way of play, the scores of each seed


def qait_table(comparison: Comparison) -> str:
    header = ["training games", "agent", "", *(f"{each['map']} {each['question']}" for each in _COLUMNS)]
    rows = [
        ["", "random play", "ours", *_random_play()],
        ["", "leak meter", "ours", *(f"{leak_floor(QAIT, column):.3f}" for column in _COLUMNS)],
    ]
    ours, found = _comparable_runs(comparison), list[Cell]()
    for pool, agent in product(_POOLS, _AGENTS):
        published = [_published(agent, column | {"games": pool}) for column in _COLUMNS]
        cells = [_cell(row, ours.get(agent.casefold(), [])) for row in published]
        found += filter(None, cells)
        names = [str(pool or "unlimited"), agent]
        rows += [[*names, f"ours, {play}", *(_in_words(cell.get(play)) for cell in cells)] for play in _PLAYS]
        label = f"published, {published[0]['play']}, {published[0]['max_steps']} steps"
        rows.append([*names, label, *(f"{row['success']} [{row[INFORMATION]}]" for row in published)])
    scores = [seeds for cell in found for seeds in cell.values()]
    count = f"These results have {len(found)} of the {len(_POOLS) * len(_AGENTS) * len(_COLUMNS)} cells"
    if found:
        seeds = " or ".join(map(str, sorted({len(each) for each in scores})))
        count += f", with {seeds} seeds on {sizes_in_words(each[0] for each in scores)}"
    return "\n\n".join(filter(None, (format_table(header, rows), f"{count}. {_HOW_TO_READ}", comparison.protocol)))


def _random_play() -> list[str]:
    """It does not depend on any agent, so it is kept with the suite."""
    kept, cells = compare([SUITE]), []
    for column in _COLUMNS:
        task, terms = next(each for each in kept.tasks.items() if column.items() <= game_arguments(each[1]).items())
        cells.append(f"{kept.beside(task, QAIT, next(iter(terms['evaluations'].values())))['random']:.3f}")
    return cells


def _published(agent: str, game: Record) -> Row:
    rows = (row for row in published_rows() if row["agent"] == agent and row["split"] == "test")
    return next(row for row in rows if was_trained_as(row, QAIT, game))


def _comparable_runs(comparison: Comparison) -> dict[str, list[list[Record]]]:
    """By agent, each task's runs, if they began from scratch and had the published rewards alone."""
    runs_of = defaultdict(list)
    for (_, agent), runs in grouped(comparison.runs).items():
        settings, game = runs[0]["settings"], game_arguments(runs[0]["settings"])
        is_aided = settings["shaping"] is not None or settings["start_from"] or settings["wrappers"]
        is_unaided = runs[0]["trained_here"] and not is_aided
        if is_unaided and all(game.get(name) == defaults_of(QAIT)[name] for name in reward_arguments_of(QAIT)):
            runs_of[agent.casefold()].append(runs)
    return runs_of


def _cell(row: Row, tasks: list[list[Record]]) -> Cell:
    fitting = [
        runs for runs in tasks if was_trained_as(row, runs[0]["settings"]["env"], game_arguments(runs[0]["settings"]))
    ]
    if len(fitting) > 1:
        one, other, *_ = (runs[0]["task"] for runs in fitting)
        raise UsageError(f"The tasks {one!r} and {other!r} would fill the same cell: give results with one of them.")
    cell: Cell = {}
    for runs in fitting:
        for name, evaluation in runs[0]["evaluations"].items():
            scores = [run["scores"][name] for run in runs]
            if "checkpoint" not in evaluation and was_tested_as(row, evaluation, scores[0]):
                cell.setdefault(scores[0]["play"], scores)
    return cell


def _in_words(seeds: list[Record] | None) -> str:
    if not seeds:
        return MISSING
    return f"{fmean(each['success'] for each in seeds):.3f} [{fmean(each[INFORMATION] for each in seeds):.3f}]"
