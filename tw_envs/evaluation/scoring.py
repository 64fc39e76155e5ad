"""Scores any agent that has SB3's `predict` on each game of a split."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..common.checks import FilePath, check_value
from ..core.base_env import Info, game_in
from ..core.spaces import ChoiceSpace, TextSpace, vocabulary_of
from ..registry import Wrappers, bare_id, game_info
from ..wrappers.actions import outer_action
from .recording import Recorder
from .tour import Agent, Pool, Tour


def evaluate(
    agent: Agent,
    id: str,
    *,
    split: str = "test",
    n_envs: int = 16,
    seed: int = 0,
    deterministic: bool | None = None,
    progress_bar: bool = False,
    transcripts: FilePath | None = None,
    wrappers: Wrappers | None = (),
    **arguments: object,
) -> list[Info]:
    """Plays each game of a split once.

    :param agent: Anything with SB3's `predict`. Its state is carried, and it gets `action_masks` if it takes them.
    :param id: Any registered id with our spaces, also as `module:Id`.
    :param split: `train`, `valid` or `test`. A game without splits plays the games that it has.
    :param n_envs: How many games are played at a time.
    :param seed: Seeds the games and the agent's draws. The global generators are left as they were.
    :param deterministic: Whether to play greedily. None reads `agent.deterministic`. Without that, an agent that
        explores by an `exploration_rate`, as stock DQN does, is greedy, and any other samples.
    :param progress_bar: Whether to show one.
    :param transcripts: A new JSON Lines file, which gets each game's row with all that the agent read and did.
    :param wrappers: Gymnasium wrappers, or any functions from an env to an env, the innermost first.
    :param arguments: The game's arguments. `games` sets how many are played, up to a million.
    :return: A row for each game, in order: `game`, `is_success`, `steps`, `return`, `deterministic`, and the rest of
        the last `info`, such as `score` and `max_score`.
    """
    greedy = plays_greedily(agent, deterministic)
    pool, rows = Pool(id, split, wrappers, arguments_for(agent, id, arguments)), list[Info]()
    recorder = None
    if (path := check_value("transcripts", transcripts, FilePath | None)) is not None:
        run = {"player": type(agent).__name__, "id": bare_id(id), "split": pool.split, "seed": seed}
        recorder = Recorder(Path(path).expanduser(), run, arguments)
    with (
        Tour(agent, pool, n_envs, seed) as tour,
        tqdm(total=len(pool.games), leave=False, disable=not progress_bar) as bar,
    ):
        while tour.start_games():
            actions = tour.ask(greedy)
            for row in recorder.step(tour, actions) if recorder else tour.step(actions):
                rows.append({"game": None, **row, "deterministic": greedy})
                bar.update()
    rows.sort(key=lambda row: row["game"])
    if recorder:
        recorder.write(rows)
    return rows


def imitation_scores(
    agent: Agent,
    id: str,
    *,
    split: str = "test",
    n_envs: int = 16,
    seed: int = 0,
    wrappers: Wrappers | None = (),
    **arguments: object,
) -> dict[str, float]:
    """Feeds the oracle's own history through `predict`, and compares the agent's likeliest command at each step.

    :param agent: Anything with SB3's `predict`.
    :param id: Any registered id with an oracle.
    :param split: `train`, `valid` or `test`.
    :param n_envs: How many games are played at a time.
    :param seed: Seeds the games and the agent's draws.
    :param wrappers: As `evaluate` takes them. One that changes the actions needs `reverse_action` and `command_from`.
    :param arguments: The game's arguments.
    :return: `accuracy`, which wants the oracle's exact command, and `action_precision`, which ignores the words in
        the vocabulary's groups `colour`, `material` and `modifier`.
    """
    matches, pool = [], Pool(id, split, wrappers, arguments_for(agent, id, arguments))
    game_in(pool.example).require_oracle()
    vocabulary = game_in(pool.example).vocabulary
    groups = (vocabulary.groups.get(name, ()) for name in ("colour", "material", "modifier"))
    ignored = {vocabulary.words[token] for group in groups for token in group}
    with Tour(agent, pool, n_envs, seed) as tour:
        while tour.start_games():
            actions = tour.ask(deterministic=True)
            for index in np.flatnonzero(~tour.idle).tolist():
                env = tour.batch.env(index)
                command_from, expert = env.get_wrapper_attr("command_from"), game_in(env).oracle_action()
                guess, actions[index] = actions[index].copy(), outer_action(env, expert)
                said, right = command_from(guess).split(), game_in(env).command_from(expert).split()
                bare_said, bare_right = ([word for word in words if word not in ignored] for words in (said, right))
                matches.append((said == right, bare_said == bare_right))
            tour.step(actions)
    accuracy, precision = np.mean(matches, 0).tolist()
    return {"accuracy": accuracy, "action_precision": precision}


def split_played(id: str, split: str = "test", **arguments: object) -> str:
    """What to call the games that are scored when `split` is asked for. It is `train` if the game holds none out.

    :param id: Any registered id with our spaces, also as `module:Id`.
    :param split: `train`, `valid` or `test`.
    :param arguments: The game's arguments.
    """
    pool = Pool(id, split, (), arguments)
    pool.example.close()
    return pool.split


def arguments_for(agent: object, env_id: str, arguments: Mapping[str, object]) -> Info:
    """A game's arguments for one agent: its vocabulary and sizes, where the game takes them and they are not given.

    :param agent: A model, whose spaces tell the vocabulary and the sizes that it learned with.
    :param env_id: Any registered id with our spaces.
    :param arguments: The game's other arguments.
    """
    parts: Any = getattr(agent, "observation_space", None)
    if (vocabulary := vocabulary_of(parts)) is None:
        return dict(arguments)
    learned: Info = {"vocabulary": vocabulary}
    for name in ("text", "goal"):
        if isinstance(part := parts.spaces.get(name), TextSpace):
            learned[f"{name}_length"] = part.shape[0]
    if isinstance(actions := getattr(agent, "action_space", None), ChoiceSpace):
        learned["command_length"] = actions.command_length
        learned["max_commands"] = int(actions.n) - 1  # one place always stays empty
    taken = game_info(env_id, **arguments).parameters
    return {name: value for name, value in learned.items() if name in taken} | dict(arguments)


def plays_greedily(agent: object, deterministic: bool | None) -> bool:
    if deterministic is None:
        return bool(getattr(agent, "deterministic", hasattr(agent, "exploration_rate")))
    greedy: bool = check_value("deterministic", deterministic, bool)
    return greedy
