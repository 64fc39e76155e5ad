"""How far apart an agent keeps its history states along the oracle's trajectory."""

from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import tw_envs

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm


class Probe(NamedTuple):
    commands: list[str]  # of the first game; state t is the one from which command t is chosen
    distances: NDArray[np.float64]  # (turns, turns): Euclidean, as the mean over the games


def has_memory(agent: Any) -> bool:
    return bool(getattr(getattr(agent, "policy", None), "memory", 0))


def is_worth_probing(agent: object, id: str) -> bool:
    """Runs probe along training only where the paper did: on a game of quests."""
    return has_memory(agent) and "quest" in tw_envs.default_arguments(id)


def probe_aliasing(
    agent: "BaseAlgorithm", id: str, *, games: int = 20, split: str = "valid", **arguments: object
) -> Probe:
    """Feeds the oracle's history through `predict`. For the quests the default is the longest one.

    :param agent: One of our models with `memory`, or a `Cloning` model.
    :param id: A game with an oracle.
    :param games: How many games the distances are averaged over.
    :param split: Where they come from.
    :param arguments: The game's other arguments.
    """
    if not has_memory(agent):
        raise tw_envs.UsageError("This agent has no history state to probe: train it with `memory`, or use Cloning.")
    if "quest" in tw_envs.default_arguments(id) and arguments.get("quest") is None:
        arguments["quest"] = 0
    env = tw_envs.world_maker(id, games=games, split=split, **arguments)()
    env.reset(seed=0, options={"game": 0})
    commands = []
    while env.playing:
        commands.append(env.command_from(env.oracle_action()))
        env.step(env.oracle_action())
    episodes = [episode for episode in env.demonstrations() if len(episode["text"]) == len(commands)]
    state, states = None, []
    for turn in range(len(commands)):
        observations = {key: np.stack([each[key][turn] for each in episodes]) for key in env.observation_space}
        _, state = agent.predict(observations, state=state, deterministic=True)
        assert state is not None
        states.append(state[0][:, : agent.policy.memory])  # the LSTM's output, without its cell
    history = np.stack(states, 1)
    return Probe(commands, np.linalg.norm(history[:, :, None] - history[:, None], axis=3).mean(0, dtype=np.float64))


def closest_pair(probe: Probe) -> tuple[int, int] | None:
    """The two turns whose states lie closest, among those that need different commands."""
    pairs = [(a, b) for a, b in combinations(range(len(probe.commands)), 2) if probe.commands[a] != probe.commands[b]]
    return min(pairs, key=lambda pair: probe.distances[pair], default=None)


def summary(probe: Probe) -> dict[str, Any]:
    """For a row of a curve: the name of the `closest_pair`, and under `aliasing` its distances and the paper's."""
    commands, distances = probe
    found, name = {}, None
    wests = [turn for turn, command in enumerate(commands) if command == "go west"]
    if len(wests) == 2 and "go east" in commands:
        (first, second), east = wests, commands.index("go east")
        found["east to second west"] = distances[east, second]
        found["first to second west"] = distances[first, second]
        found["second west to the rest"] = np.delete(distances[second, :second], east).mean()
    if pair := closest_pair(probe):
        found["closest pair"], name = distances[pair], " and ".join(f"{turn + 1} {commands[turn]}" for turn in pair)
        if len(commands) > 2:
            found["closest pair to the rest"] = np.delete(distances[list(pair)], pair, 1).mean()
    return {"aliasing": {key: float(value) for key, value in found.items()}, "closest_pair": name}


def draw(probe: Probe, curve: list[dict[str, Any]], path: Path) -> None:
    """The distances along the trajectory, and beside them the key distances along training."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    rows = [row for row in curve if row.get("aliasing")]
    figure = Figure(figsize=(12 if rows else 7, 5), layout="constrained")
    along_play, *others = figure.subplots(1, 2 if rows else 1, squeeze=False)[0]
    figure.colorbar(along_play.imshow(probe.distances), label="Euclidean distance")
    turns = range(len(probe.commands))
    along_play.set_yticks(turns, [f"{command}  {turn + 1}" for turn, command in enumerate(probe.commands)])
    along_play.set_xticks(turns, [turn + 1 for turn in turns])
    along_play.set_title("History states before each command")
    for along_training in others:
        for name in rows[0]["aliasing"]:
            along_training.plot(
                [row["steps"] for row in rows], [row["aliasing"][name] for row in rows], ".-", label=name
            )
        along_training.set(title="Along training", xlabel="steps", ylabel="Euclidean distance", yscale="log")
        along_training.xaxis.set_major_formatter(EngFormatter(sep=""))
        along_training.legend()
    figure.savefig(path, dpi=100)
