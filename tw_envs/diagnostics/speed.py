"""Steps per CPU second on one thread, resets included, with the actions drawn beforehand."""

import statistics
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from ..coin.wording import NOUNS, VERBS
from ..core.base_env import TextGameEnv, game_in
from ..core.random_play import random_action, random_actions
from ..engines.textworld.cache import compiled_game

Round = Callable[[], int]  # plays for a while, and returns the number of steps
_COOKING: dict[str, Any] = {"env_id": "TW/Cooking-v0", "level": 4, "games": 1}
_POOL: dict[str, Any] = {"env_id": "TW/QAit-v0", "map": "random", "games": 500}
# Batches that learn their tables in play: the arguments, the steps of each env in a round, and the target.
_LEARNING_BATCHES: dict[str, tuple[dict[str, Any], int, float]] = {
    "QAit location, random maps, gym.make_vec, 256 envs, 500 games": ({**_POOL, "question": "location"}, 81, 60),
    "QAit attribute, random maps, gym.make_vec, 256 envs, 500 games": ({**_POOL, "question": "attribute"}, 81, 60),
    "Quests by choice, gym.make_vec, 256 envs, 2,000 games": ({"env_id": "TW/QuestChoice-v0"}, 408, 500),
    "Quests in words, gym.make_vec, 256 envs, 2,000 games": ({"env_id": "TW/QuestWords-v0"}, 408, 500),
}


class Speed(NamedTuple):
    case: str
    steps_per_second: float
    ratio: float  # to the last case above it that TextWorld plays
    target: float | None


def measure(rounds: int = 7, progress_bar: bool = False, warm_up: int = 8) -> list[Speed]:
    """Medians of interleaved rounds, so that a busy moment slows every case alike.

    A batch that learns its tables in play first has `warm_up` rounds, whose mean rate gets a row of its own.
    """
    cases: dict[str, tuple[Iterator[Round], float | None]] = {
        "TextWorld, its own level-10 Coin Collector": (_textworld(), None),
        "Coin Collector, gym.make, a new world each episode": (_single("TW/CoinCollector-v0", 400), 100),
        "Coin Collector, gym.make_vec, 256 envs, 500 games": (_vector(), 1500),
        "QAit attribute, random maps, gym.make, a new world each episode": (
            _single("TW/QAit-v0", 60, question="attribute", map="random"),
            20,
        ),
        **{
            case: (_masked_vector(steps, **arguments), target)
            for case, (arguments, steps, target) in _LEARNING_BATCHES.items()
        },
        "TextWorld, a cooking game of six rooms, gym.make": (
            _single(**_COOKING, episodes=4, backend="textworld"),
            None,
        ),
        "Cooking, the same game natively, gym.make": (_single(**_COOKING, episodes=200), 100),
    }
    timings: dict[str, list[tuple[int, float]]] = {case: [] for case in cases}
    for number in tqdm(range(-warm_up, rounds), unit="round", leave=False, disable=not progress_bar):
        for case in cases if number >= 0 else _LEARNING_BATCHES:
            play = next(cases[case][0])
            started = time.process_time()
            timings[case].append((play(), time.process_time() - started))
    speeds, baseline = [], 0.0
    for case, (_, target) in cases.items():
        median = statistics.median(steps / seconds for steps, seconds in timings[case][-rounds:])
        baseline = baseline if target else median
        speeds.append(Speed(case, median, median / baseline, target))
        if cold := timings[case][:-rounds]:
            steps, seconds = map(sum, zip(*cold, strict=True))
            speeds.append(
                Speed(
                    f"The same from cold, its first {steps:,} steps", steps / seconds, steps / seconds / baseline, None
                )
            )
    return speeds


def _textworld() -> Iterator[Round]:
    import textworld
    from textworld.challenges.tw_coin_collector import coin_collector

    def compile_to(path: Path) -> None:
        options = textworld.GameOptions()
        options.seeds, options.path = 0, str(path)
        textworld.generator.compile_game(coin_collector.make({"level": 10}, options), options)

    game = textworld.start(str(compiled_game("TextWorld's own level 10", compile_to)))
    generator = np.random.default_rng(0)
    commands = [f"{verb} {noun}" for verb in VERBS for noun in NOUNS]

    def play() -> int:
        steps = 0
        for episode in episodes:
            game.reset()
            for command in episode:
                steps += 1
                if game.step(command)[2]:
                    break
        return steps

    while True:
        episodes = generator.choice(commands, (8, 50)).tolist()
        yield play


def _single(env_id: str, episodes: int, backend: str = "native", **arguments: Any) -> Iterator[Round]:
    """Actions must keep to the masks, so a twin env with the same seed rehearses each round untimed."""
    env, twin = gym.make(env_id, backend=backend, **arguments), gym.make(env_id, **arguments).unwrapped
    assert isinstance(twin, TextGameEnv)
    env.reset(seed=0)
    twin.reset(seed=0)
    generator = np.random.default_rng(0)

    def play() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    while True:
        actions = []
        for _ in range(episodes):
            while twin.playing:
                actions.append(random_action(twin, generator))
                twin.step(actions[-1])
            twin.reset()
        yield play


def _vector() -> Iterator[Round]:
    envs = gym.make_vec("TW/CoinCollector-v0", num_envs=256, games=500)
    for game in range(500):  # warm every game of the pool
        envs.reset(options={"game": game})
    envs.reset(seed=0)
    generator = np.random.default_rng(0)

    while True:
        yield partial(_play_vector, envs, generator.integers((len(VERBS), len(NOUNS)), size=(2040, envs.num_envs, 2)))


def _masked_vector(steps: int, env_id: str, **arguments: Any) -> Iterator[Round]:
    """A twin rehearses each round here too. It has tables of its own, so the timed batch meets its steps anew."""
    envs, twin = (gym.make_vec(env_id, num_envs=256, **arguments) for _ in range(2))
    observations, game = twin.reset(seed=0)[0], game_in(twin.batch.envs[0])  # type: ignore[attr-defined]
    generator, is_new = np.random.default_rng(0), True

    def play() -> int:
        if is_new:
            envs.reset(seed=0)
        return _play_vector(envs, actions)

    while True:
        actions = []
        for _ in range(steps):
            actions.append(random_actions(game, observations["action_mask"], generator))
            observations = twin.step(actions[-1])[0]
        yield play
        is_new = False


def _play_vector(envs: gym.vector.VectorEnv[Any, Any, Any], actions: Collection[Any]) -> int:
    ended = 0
    for action in actions:
        _, _, terminated, truncated, _ = envs.step(action)
        ended += int(np.count_nonzero(terminated | truncated))
    return len(actions) * envs.num_envs - ended  # the step that resets an env is no step of a game
