"""Prints the tables of docs/value-against-policy.md from the result files in data/results. It trains nothing."""

from statistics import fmean

from tw_agents.benchmark.folder import Folder, Record
from tw_agents.benchmark.results import read_results
from tw_agents.benchmark.statistics import difference, mean
from tw_agents.benchmark.tables import grouped
from tw_agents.files import DATA
from tw_envs.command_line import format_table

LEVELS = [f"level {level}" for level in (5, 10, 15, 20, 30)]


def runs_of(suite: str) -> dict[tuple[str, str], list[Record]]:
    return grouped(read_results(Folder(DATA / "results" / suite)))


def scores(runs: list[Record], *sets: str) -> list[float]:
    """For each seed, the mean over these evaluation sets."""
    return [fmean(run["scores"][name]["success"] for name in sets) for run in runs]


def show(header: list[str], rows: list[list[object]]) -> None:
    print(format_table(header, [[str(cell) for cell in row] for row in rows]), end="\n\n")


def coin_claims() -> None:
    runs, rows, folder = runs_of("coin-paper"), [], Folder(DATA / "results/coin-paper")
    for (task, agent), policy in runs.items():
        if agent.startswith("reinforce"):
            ours, theirs = scores(policy, *LEVELS), scores(runs[task, agent.replace("reinforce", "dqn")], *LEVELS)
            references = folder.read(folder.references_file(task))
            assert references is not None
            ceiling = fmean(references["scores"][name]["ceiling"] for name in LEVELS)
            discount = policy[0]["settings"]["options"]["gamma"]
            rows.append([task, discount, mean(ours), mean(theirs), difference(ours, theirs), f"{ceiling:.3f}"])
    show(["Training", "Discount", "REINFORCE", "DQN", "Difference", "Ceiling"], rows)


def lstm_agents() -> None:
    rows = []
    for (_, agent), runs in runs_of("coin-lstm").items():
        curves = [[row["success"] for row in run["curve"]] for run in runs]
        by_seed = (", ".join(f"{pick(curve):.2f}" for curve in curves) for pick in (max, lambda curve: curve[-1]))
        rows.append([agent, mean(scores(runs, *LEVELS)), *by_seed])
    show(["LSTM agent", "Test, at the end", "Best validation, by seed", "Last validation, by seed"], rows)


def qait_claims() -> None:
    runs, rows = runs_of("qait-paper"), []
    for task in dict.fromkeys(task for task, _ in runs):
        policy, greedy = (scores(runs[task, agent], "test") for agent in ("reinforce", "dqn"))
        sampled = scores(runs[task, "dqn"], "test, sampled")
        gaps = difference(policy, greedy), difference(policy, sampled)
        rows.append([task.rpartition(", ")[2], mean(policy), mean(greedy), *gaps])
    show(["Training", "REINFORCE, sampled", "DQN, greedy", "Gap", "Gap once DQN samples"], rows)


def cause() -> None:
    runs = runs_of("cause")
    plays = {task: list(each[0]["scores"]) for (task, _), each in runs.items()}  # greedy, then sampled
    show(
        ["Game", "Agent", "Discount chosen", "Greedy", "Sampled"],
        [
            [task, agent, each[0]["settings"]["options"]["gamma"], *(mean(scores(each, play)) for play in plays[task])]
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
    rows = [[f"`{agent}`", *(mean(scores(runs[task, agent], "test")) for task in tasks)] for agent in agents]
    show(["`condition`", *tasks], rows)


for table in (coin_claims, lstm_agents, qait_claims, cause, conditioning):
    table()
