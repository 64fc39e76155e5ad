"""Prints the tables of the verdicts and records in docs/ from the result files in data/results. It trains nothing."""

import csv
from itertools import product
from statistics import fmean

from tw_agents.benchmark.folder import Folder, Record
from tw_agents.benchmark.results import read_results
from tw_agents.benchmark.statistics import difference, mean
from tw_agents.benchmark.tables import grouped
from tw_agents.evaluation.leaks import leak_floor
from tw_agents.files import DATA
from tw_envs.command_line import format_table

LEVELS = [f"level {level}" for level in (5, 10, 15, 20, 30)]
PATIENT = "level 30, 200 steps"
QAIT_COLUMNS = ["Accuracy", "Sufficient information", "Random", "Leak meter", "CPU minutes"]
EXISTENCE_STAGES = ["existence, exploring", "existence, searching", "existence, varying", "existence"]
UNSHAPED = [["location"], EXISTENCE_STAGES, ["sealed attributes"]]


def runs_of(suite: str) -> dict[tuple[str, str], list[Record]]:
    return grouped(read_results(Folder(DATA / "results" / suite)))


def scores(runs: list[Record], *sets: str, metric: str = "success") -> list[float]:
    """For each seed, the mean over these evaluation sets."""
    return [fmean(run["scores"][name][metric] for name in sets) for run in runs]


def by_task(suite: str) -> dict[str, list[Record]]:
    return {task: runs for (task, _), runs in runs_of(suite).items()}


def with_range(values: list[float]) -> str:
    return f"{fmean(values):.3f} ({min(values):.3f} to {max(values):.3f})"


def cpu_minutes(*stages: list[Record]) -> str:
    """Of the slowest seed at each stage."""
    return f"{sum(max(run['cpu_seconds'] for run in runs) for runs in stages) / 60:.1f}"


def show(header: list[str], rows: list[list[object]]) -> None:
    print(format_table(header, [list(map(str, row)) for row in rows]), end="\n\n")


def reference(suite: str, task: str, player: str, *sets: str) -> str:
    folder = Folder(DATA / "results" / suite)
    references = folder.read(folder.references_file(task))
    assert references is not None
    return f"{fmean(references['scores'][name][player] for name in sets):.3f}"


def coin_claims() -> None:
    runs, rows = runs_of("coin-paper"), []
    for (task, agent), policy in runs.items():
        if agent.startswith("reinforce"):
            ours, theirs = scores(policy, *LEVELS), scores(runs[task, agent.replace("reinforce", "dqn")], *LEVELS)
            frame = [reference("coin-paper", task, player, *LEVELS) for player in ("random", "ceiling")]
            discount = policy[0]["settings"]["options"]["gamma"]
            rows.append([task, discount, mean(ours), mean(theirs), difference(ours, theirs), *frame])
    show(["Training", "Discount", "REINFORCE", "DQN", "Difference", "Random", "Ceiling"], rows)


def lstm_agents(suite: str = "coin-lstm") -> None:
    rows = []
    for (task, agent), runs in runs_of(suite).items():
        peaks = []
        for run in runs:
            points = {row["steps"] for row in run["curve"]}
            curve = [fmean(row["success"] for row in run["curve"] if row["steps"] == at) for at in sorted(points)]
            peaks.append((max(curve), curve[-1]))
        tests = scores(runs, *LEVELS)
        others = [fmean(scores(runs, "training games")), *map(fmean, zip(*peaks, strict=True))]
        patient = f"{fmean(scores(runs, PATIENT)):.2f}" if PATIENT in runs[0]["scores"] else ""
        cells = [len(runs), mean(tests), f"{min(tests):.3f}", *(f"{each:.2f}" for each in others), patient]
        rows.append([task, agent, *cells, *(reference(suite, task, each, *LEVELS) for each in ("random", "ceiling"))])
    header = ["Seeds", "Test", "Worst seed", "Training games", "Best validation", "Last validation", "200 steps"]
    show(["Training", "Agent", *header, "Random", "Ceiling"], rows)


def lstm_agents_beyond_the_figure() -> None:
    lstm_agents("coin-lstm-beyond")


def transformer() -> None:
    runs, rows = runs_of("qait-transformer"), []
    for (task, agent), ours in runs.items():
        plays = [cell(ours, f"test, {play}") for play in ("sampled", "greedy")]
        rows.append([agent, *plays, reference("qait-transformer", task, "random", "test")])
    show(["Agent", "Sampled", "Greedy", "Random"], rows)


def informed(runs: list[Record], name: str) -> str:
    return f"{fmean(scores(runs, name, metric='sufficient_information')):.3f}"


def cell(runs: list[Record], name: str) -> str:
    """A score with its interval, and after it any sufficient information."""
    evidence = f" [{informed(runs, name)}]" if "sufficient_information" in runs[0]["scores"][name] else ""
    return f"{mean(scores(runs, name))}{evidence}"


def qait_claims() -> None:
    runs, rows = runs_of("qait-paper"), []
    for task in dict.fromkeys(task for task, _ in runs):
        policy, greedy = (scores(runs[task, agent], "test") for agent in ("reinforce", "dqn"))
        sampled = scores(runs[task, "dqn"], "test, sampled")
        gaps = difference(policy, greedy), difference(policy, sampled)
        rows.append(
            [task.rpartition(", ")[2], *(cell(runs[task, each], "test") for each in ("reinforce", "dqn")), *gaps]
        )
    show(["Training", "REINFORCE, sampled", "DQN, greedy", "Gap", "Gap once DQN samples"], rows)


def qait_records() -> None:
    runs, rows = by_task("records"), []
    published = list(csv.DictReader((DATA / "published.csv").read_text("utf-8").splitlines()))
    for question, layout in product(("location", "existence", "attribute"), ("fixed", "random")):
        theirs = [row for row in published if f"question={question} map={layout}" in row["arguments"]]
        best = max((row for row in theirs if row["split"] == "test"), key=lambda row: float(row["success"]))
        cells = [reference("records", f"qait-{question}-{layout}", "random", "test")]
        cells.append(f"{best['success']} [{best['sufficient_information']}]")
        for variant in ("", "-strict"):
            ours = runs[f"qait-{question}-{layout}{variant}"]
            cells.append(f"{with_range(scores(ours, 'test'))} [{informed(ours, 'test')}]")
        rows.append([question, layout, *cells])
    show(["Question", "Map", "Random", "Published best", "Ours, `original`", "Ours, `strict`"], rows)


def floor_of(runs: list[Record]) -> str:
    settings = runs[0]["settings"]
    return f"{leak_floor(settings['env'], settings['env_arguments']):.3f}"


def sealed_records() -> None:
    rows = []
    for task, runs in by_task("sealed").items():
        blind = [reference("sealed", task, "random", "test"), floor_of(runs)]
        rows.append([f"`{task}`", with_range(scores(runs, "test")), informed(runs, "test"), *blind, cpu_minutes(runs)])
    show(["Task", *QAIT_COLUMNS], rows)


def qait_without_shaping() -> None:
    runs, rows = by_task("unshaped"), []
    for *earlier, task in UNSHAPED:
        ours = [with_range(scores(runs[task], "test")), informed(runs[task], "test")]
        blind = [reference("unshaped", task, "random", "test"), floor_of(runs[task])]
        rows.append([task, *ours, *blind, cpu_minutes(*(runs[stage] for stage in (*earlier, task)))])
    show(["Question", *QAIT_COLUMNS], rows)


def coin_without_shaping() -> None:
    runs, rows = by_task("unshaped"), []
    for mode in ("medium", "hard"):
        ours = [with_range(scores(runs[mode], name)) for name in ("level 30", "level 30, sampled")]
        frame = [reference("unshaped", mode, player, "level 30") for player in ("random", "ceiling")]
        rows.append([mode, *ours, *frame, cpu_minutes(runs[mode])])
    show(["Mode", "Greedy", "Sampled", "Random", "Ceiling", "CPU minutes"], rows)


def cooking_records() -> None:
    runs, rows = by_task("cooking"), []
    for level in (1, 2, 3, 4):
        ours, cloned = runs[f"cooking-{level}"], runs[f"level {level}, cloned"]
        shares = [with_range(scores(each, "test", metric="normalised_score")) for each in (ours, cloned)]
        rows.append([level, shares[0], f"{fmean(scores(ours, 'test')):.3f}", cpu_minutes(ours), shares[1]])
    show(
        ["Level", "PPO: share of the score", "PPO: games won", "PPO: CPU minutes", "Cloning: share of the score"], rows
    )


def cooking_pools() -> None:
    runs, rows = runs_of("cooking-pools"), []
    plays = {"As in the paper": "test", "Both greedy": "test, greedy", "Both sampled": "test, sampled"}
    for task, (play, name) in product(
        ("20 games", "100 games"), (plays | {"On its own games": "training games"}).items()
    ):
        policy, value = (scores(runs[task, agent], name, metric="normalised_score") for agent in ("reinforce", "dqn"))
        rows.append([task, play, mean(policy), mean(value), difference(policy, value)])
    show(["Training", "Play", "REINFORCE", "DQN", "Difference"], rows)


def quests_along_training() -> None:
    rows = []
    for run in read_results(Folder(DATA / "results/quests-aliasing")):
        curve, test = run["curve"], run["scores"]["test"]
        apart = [row["aliasing"]["east to second west"] / row["aliasing"]["second west to the rest"] for row in curve]
        along = [f"{curve[point]['accuracy']:.2f} [{apart[point]:.2f}]" for point in (0, 2, 9, -1)]
        finals = [*(each["accuracy"] for each in run["scores"].values()), test["action_precision"], test["success"]]
        weight = run["settings"]["options"].get("feature_weight", 0)
        rows.append([run["agent"], f"{weight:g}", *along, *(f"{each:.3f}" for each in finals)])
    points = [f"{updates} updates" for updates in (10, 30, 100, 250)]
    sets = ["Test", "Test, `all-splits`", "Training colours", "Action precision", "Won alone"]
    show(["Model", "Weight", *points, *sets], rows)


def cause() -> None:
    runs = runs_of("cause")
    plays = {task: list(each[0]["scores"]) for (task, _), each in runs.items()}  # greedy, then sampled
    show(
        ["Game", "Agent", "Discount chosen", "Greedy", "Sampled"],
        [
            [task, agent, each[0]["settings"]["options"]["gamma"], *(cell(each, play) for play in plays[task])]
            for (task, agent), each in runs.items()
        ],
    )
    comparisons = {
        "As in the paper: the policy samples, DQN is greedy": ("", 1, 0),
        "Both sample": ("", 1, 1),
        "Both are greedy": ("", 0, 0),
        "Both remember, and play as in the paper": (", memory", 1, 0),
        "Both remember and sample": (", memory", 1, 1),
    }
    rows = []
    for name, (memory, policy_play, value_play) in comparisons.items():
        gaps = [
            difference(
                scores(runs[task, f"policy{memory}"], sets[policy_play]),
                scores(runs[task, f"value{memory}"], sets[value_play]),
            )
            for task, sets in plays.items()
        ]
        rows.append([name, *gaps])
    show(["Policy minus value", *plays], rows)


def conditioning() -> None:
    runs = runs_of("conditioning")
    tasks, agents = (list(dict.fromkeys(names)) for names in zip(*runs, strict=True))
    rows = [[f"`{agent}`", *(cell(runs[task, agent], "test") for task in tasks)] for agent in agents]
    show(["`condition`", *tasks], rows)


PUBLISHED_AGENTS = (lstm_agents, lstm_agents_beyond_the_figure, transformer)
VERDICTS = (*PUBLISHED_AGENTS, coin_claims, qait_claims, cooking_pools, cause, conditioning)
RECORDS = (qait_records, sealed_records, cooking_records, quests_along_training)
for table in (*VERDICTS, *RECORDS, qait_without_shaping, coin_without_shaping):
    table()
