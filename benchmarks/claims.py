"""Prints the manual's tables of findings from the kept results. Usage: python benchmarks/claims.py [TABLE...]"""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import product
from statistics import fmean

from tw_agents.benchmark.comparison import Comparison, compare, frame_of
from tw_agents.benchmark.jobs import Record
from tw_agents.benchmark.published import published_for, published_rows
from tw_agents.benchmark.statistics import difference
from tw_envs.command_line import format_table

LEVELS = [f"level {level}" for level in (5, 10, 15, 20, 30)]
AGENTS, INFORMATION = ("reinforce", "dqn"), "sufficient_information"
QAIT_AGENTS = ("reinforce", "dqn", "ddqn", "rainbow")

Runs = list[Record]  # one agent's on one task
Rows = Iterator[list[object]]  # the header comes first


@cache
def kept(suite: str) -> Comparison:
    return compare([suite])


def by_task(suite: str) -> dict[str, Runs]:
    return {task: runs for (task, _), runs in kept(suite).groups.items()}


def scores(runs: Runs, *sets: str, metric: str = "success") -> list[float]:
    """For each seed, the mean over these evaluation sets."""
    return [fmean(run["scores"][name][metric] for name in sets) for run in runs]


def mean(runs: Runs, *sets: str, metric: str = "success") -> str:
    """On QAit, with the sufficient information."""
    informs = metric == "success" and INFORMATION in runs[0]["scores"][sets[0]]
    evidence = f" [{mean(runs, *sets, metric=INFORMATION)}]" if informs else ""
    return f"{fmean(scores(runs, *sets, metric=metric)):.3f}{evidence}"


def spread(values: list[float]) -> str:
    return f"{fmean(values):.3f}" + f" ({min(values):.2f}\N{EN DASH}{max(values):.2f})" * (len(values) > 1)


def beside(suite: str, runs: Runs, player: str, *sets: str) -> str:
    return f"{fmean(kept(suite).beside_run(runs[0], name)[player] for name in sets):.3f}"


def coin_authors() -> Rows:
    yield ["Training", "Agent", "Seeds", "Best weights", "Last weights", "Training games"]
    for (task, agent), runs in kept("coin-authors").groups.items():
        best, last = scores(runs, *LEVELS), scores(runs, *(f"{name}, last" for name in LEVELS))
        yield [task, agent, len(runs), spread(best), spread(last), mean(runs, "training games")]


def coin_pools() -> Rows:
    yield ["Training", "LSTM REINFORCE", "LSTM-DQN", "Our REINFORCE", "Our DQN"]
    for task in (each for each in by_task("coin-lstm") if each.startswith("easy")):
        sides = product(("coin-lstm", "coin-paper"), AGENTS)
        yield [task, *(mean(kept(suite).groups[task, agent], *LEVELS) for suite, agent in sides)]


def qait_sides(suite: str, task: str) -> tuple[Runs, Runs]:
    """REINFORCE, and the Q-agent that did best on validation."""
    policy, *values = (kept(suite).groups[task, agent] for agent in QAIT_AGENTS)
    return policy, max(values, key=lambda runs: fmean(run["validation"]["success"] for run in runs))


def published_gap(suite: str, task: str, split: str) -> float:
    """From REINFORCE to the best Q-agent."""
    rows = (row for _, row in published_for(kept(suite).groups[task, "reinforce"][0]) if row["split"] == split)
    theirs = {row["agent"]: float(row["success"]) for row in rows}
    return theirs.pop("REINFORCE") - max(theirs.values())


def gap_table(suite: str, tasks: dict[str, str], title: str, split: str, prefix: str = "") -> Rows:
    """`tasks` maps a row's name to its task, and `prefix` begins the names of the sets on `split`."""
    yield [title, "REINFORCE, sampled", "Best Q-agent, greedy", "Gap", "Published gap", "Gap, both sample"]
    greedy, sampled = f"{prefix}greedy", f"{prefix}sampled"
    for name, task in tasks.items():
        policy, value = qait_sides(suite, task)
        ours, both_sample = (fmean(scores(policy, sampled)) - fmean(scores(value, play)) for play in (greedy, sampled))
        gaps = [f"{gap:z.2f}" for gap in (ours, published_gap(suite, task, split), both_sample)]
        yield [name, mean(policy, sampled), mean(value, greedy), *gaps]


def qait_gaps() -> Rows:
    tasks = [task for task in kept("qait-table").tasks if not task.startswith("attribute")]
    names = {task.replace(" map", "").removesuffix(" games"): task for task in tasks}
    return gap_table("qait-table", names, "Question, map, games", "test")


def qait_attributes() -> Rows:
    yield ["Agent", "Accuracy", "Return"]
    tasks = [task for task in kept("qait-table").tasks if task.startswith("attribute")]
    for agent in QAIT_AGENTS:
        play = "sampled" if agent == "reinforce" else "greedy"
        runs = [run for task in tasks for run in kept("qait-table").groups[task, agent]]
        yield [f"{agent}, {play}", mean(runs, play), mean(runs, play, metric="return")]


def qait_training() -> Rows:
    names = {task.partition(",")[0]: task for task in kept("qait-training").tasks}
    return gap_table("qait-training", names, "Question", "train", "training games, ")


def transformer() -> Rows:
    yield ["Agent", "Sampled", "Greedy"]
    for (_, agent), runs in kept("qait-transformer").groups.items():
        yield [agent, mean(runs, "test, sampled"), mean(runs, "test, greedy")]


def cause() -> Rows:
    groups, tasks = kept("cause").groups, by_task("cause")
    yield ["Policy minus value", *tasks]
    for name, memory, *plays in [
        ("As in the paper", "", "sampled", "greedy"),
        ("Both sample", "", "sampled", "sampled"),
        ("Both are greedy", "", "greedy", "greedy"),
        ("Both remember", ", memory", "sampled", "greedy"),
        ("Both remember and sample", ", memory", "sampled", "sampled"),
    ]:
        gaps = []
        for task, runs in tasks.items():
            sets = [next(each for each in runs[0]["scores"] if each.startswith(play)) for play in plays]
            policy, value = (groups[task, update + memory] for update in ("policy", "value"))
            gaps.append(difference(scores(policy, sets[0]), scores(value, sets[1])))
        yield [name, *gaps]


def conditioning() -> Rows:
    groups, tasks = kept("conditioning").groups, by_task("conditioning")
    yield ["`condition`", *tasks]
    for agent in dict.fromkeys(agent for _, agent in groups):
        yield [f"`{agent}`", *(spread(scores(groups[task, agent], "test")) for task in tasks)]


def cooking_pools() -> Rows:
    yield ["Training", "Scored on", "REINFORCE", "DQN", "Difference"]
    for task, name in product(by_task("cooking-pools"), ("test", "training games")):
        sides = [scores(kept("cooking-pools").groups[task, each], name, metric="normalised_score") for each in AGENTS]
        yield [task, name, *(f"{fmean(side):.3f}" for side in sides), difference(*sides)]


def qait() -> Rows:
    yield ["Question, map", "Random", "Leak meter", "Published best", "Ours, `original`", "Ours, `strict`"]
    for question, layout in product(("location", "existence", "attribute"), ("fixed", "random")):
        ours = [by_task("records")[f"qait-{question}-{layout}{variant}"] for variant in ("", "-strict")]
        theirs = [row for row in published_rows() if f"question={question} map={layout}" in row["arguments"]]
        best = max(float(row["success"]) for row in theirs if row["split"] == "test")
        blind = [beside("records", ours[0], player, "test") for player in ("random", "leak meter")]
        yield [f"{question}, {layout}", *blind, f"{best:.3f}", *(mean(runs, "test") for runs in ours)]


def experiments() -> Rows:
    yield ["Agent", "Accuracy", "Random", "Leak meter"]
    agents = {f"`{task}`": ("sealed", runs) for task, runs in by_task("sealed").items()}
    agents["with no help"] = "unshaped", by_task("unshaped")["sealed attributes"]
    for name, (suite, runs) in agents.items():
        yield [name, mean(runs, "test"), *(beside(suite, runs, each, "test") for each in ("random", "leak meter"))]


def cooking() -> Rows:
    yield ["Level", "PPO", "PPO's games won", "Cloning"]
    for level in (1, 2, 3, 4):
        ours, cloned = (by_task("cooking")[task] for task in (f"cooking-{level}", f"level {level}, cloned"))
        shares = [mean(runs, "test", metric="normalised_score") for runs in (ours, cloned)]
        yield [level, shares[0], mean(ours, "test"), shares[1]]


def quests() -> Rows:
    yield ["Model", "Accuracy", "Published", "Won alone"]
    for (_, agent), runs in kept("quests-paper").groups.items():
        theirs = next(row["accuracy"] for _, row in published_for(runs[0]) if row["agent"] == agent)
        yield [agent, spread(scores(runs, "test", metric="accuracy")), theirs, mean(runs, "test")]


def aliasing() -> Rows:
    yield ["Model", "Closest pair, by seed", "At the end", "Accuracy", "Won alone"]
    for (_, agent), runs in kept("quests-aliasing").groups.items():
        probes = [[row["aliasing"] for row in run["curve"]] for run in runs]
        ratios = [[each["closest pair"] / each["closest pair to the rest"] for each in run] for run in probes]
        lowest, last = ", ".join(f"{min(run):.3f}" for run in ratios), f"{fmean(run[-1] for run in ratios):.2f}"
        yield [agent, lowest, last, mean(runs, "test", metric="accuracy"), spread(scores(runs, "test"))]


def feature_loss() -> Rows:
    yield ["PPO", "Quests won, by seed"]
    for (task, agent), runs in kept("feature-loss").groups.items():
        if task == "11-step quest":
            yield [agent, ", ".join(f"{score:g}" for score in scores(runs, "test"))]


def standard() -> Rows:
    groups, baselines = kept("standard").groups, ("reinforce", "ppo", "dqn", "drrn")
    yield ["Task", "Floor", "REINFORCE", "PPO", "DQN", "DRRN"]
    for task, terms in kept("standard").tasks.items():
        measure = terms["measure"]
        floor = frame_of(kept("standard").beside(task, terms["env"], terms["evaluations"]["test"], measure))[0]
        cells = []
        for runs in (groups.get((task, agent)) for agent in baselines):
            evidence = (
                f" [{fmean(scores(runs, 'test', metric=INFORMATION)):.2f}]" if runs and task.startswith("qait") else ""
            )
            cells.append(spread(scores(runs, "test", metric=measure)) + evidence if runs else "")
        yield [f"`{task}`", f"{floor:.3f}", *cells]


VERDICTS = (coin_authors, coin_pools, cause, conditioning, cooking_pools)
QAIT_VERDICTS = (qait_gaps, qait_attributes, qait_training, transformer)
RECORDS = (qait, experiments, cooking, aliasing, quests, feature_loss, standard)
TABLES = {table.__name__.replace("_", "-"): table for table in VERDICTS + QAIT_VERDICTS + RECORDS}


def in_markdown(name: str) -> str:
    header, *rows = (list(map(str, row)) for row in TABLES[name]())
    return format_table(header, rows)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - TABLES.keys():
        sys.exit(f"There is no table {min(unknown)!r}: choose from {', '.join(TABLES)}.")
    print("\n\n".join(map(in_markdown, sys.argv[1:] or TABLES)))
