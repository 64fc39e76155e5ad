"""Steps per CPU second on one thread, resets included, with the actions drawn beforehand."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from ..coin.wording import NOUNS, VERBS
from ..core.base_env import TextGameEnv
from ..core.random_play import random_action
from ..engines.textworld.cache import compiled_game

Round = Callable[[], int]  # plays for a while, and returns the number of steps
_COOKING: dict[str, Any] = {"env_id": "TW/Cooking-v0", "level": 4, "games": 1}


class Speed(NamedTuple):
    case: str
    steps_per_second: float
    ratio: float  # to the last case above it that TextWorld plays
    target: float | None


def measure(rounds: int = 7, progress_bar: bool = False) -> list[Speed]:
    """Medians of interleaved rounds, so that a busy moment slows every case alike."""
    cases: dict[str, tuple[Iterator[Round], float | None]] = {
        "TextWorld, its own level-10 Coin Collector": (_textworld(), None),
        "Coin Collector, gym.make, a new world each episode": (_single("TW/CoinCollector-v0", 400), 100),
        "Coin Collector, gym.make_vec, 256 envs, 500 games": (_vector(), 1500),
        "QAit attribute, random maps, gym.make, a new world each episode": (
            _single("TW/QAit-v0", 60, question="attribute", map="random"),
            20,
        ),
        "TextWorld, a cooking game of six rooms, gym.make": (
            _single(**_COOKING, episodes=4, backend="textworld"),
            None,
        ),
        "Cooking, the same game natively, gym.make": (_single(**_COOKING, episodes=200), 100),
    }
    rates: dict[str, list[float]] = {case: [] for case in cases}
    for _ in tqdm(range(rounds), unit="round", leave=False, disable=not progress_bar):
        for case, (prepared_rounds, _target) in cases.items():
            play = next(prepared_rounds)
            started = time.process_time()
            steps = play()
            rates[case].append(steps / (time.process_time() - started))
    speeds, baseline = [], 0.0
    for case, (_, target) in cases.items():
        median = statistics.median(rates[case])
        baseline = baseline if target else median
        speeds.append(Speed(case, median, median / baseline, target))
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

    def play() -> int:
        ended = 0
        for action in actions:
            _, _, terminated, truncated, _ = envs.step(action)
            ended += int(np.count_nonzero(terminated | truncated))
        return len(actions) * envs.num_envs - ended  # the step that resets an env is no step of a game

    while True:
        actions = generator.integers((len(VERBS), len(NOUNS)), size=(2040, envs.num_envs, 2))
        yield play
