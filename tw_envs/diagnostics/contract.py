"""What every game must do, as a check that its author can run."""

import copy
import pickle
import random
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import combinations, zip_longest
from typing import Annotated, Any

import numpy as np
from gymnasium.utils.env_checker import check_env

from ..common.checks import Between, GameWarning, UsageError, checked
from ..core.base_env import Action, TextGameEnv, game_in
from ..core.random_play import random_action
from ..core.spaces import ChoiceSpace
from ..core.world_env import SPLITS
from ..registry import env_maker, game_info, make_batch
from .agreement import first_disagreement

_MOST_STEPS = 500  # of one episode of random play
_AFTER_A_STATE = 30  # steps that are compared


class ContractError(UsageError):
    """A game breaks the contract. The message has a line for each broken rule, which begins with the rule's name."""


@checked
def check_game(
    id: str,
    *,
    episodes: Annotated[int, Between(1, 10_000)] = 10,
    compiled: Annotated[int, Between(0, 10_000)] = 0,
    **arguments: object,
) -> None:
    """Runs our contract on a game, as Gymnasium's `check_env` runs theirs. Raises `ContractError` if it is broken.

    The rules are `gymnasium`, `words`, `masks`, `commands`, `endings`, `seeds`, `splits`, `copies`, `states`,
    `neighbours`, `idle`, `oracle`, `batch` and `engines`. Those about what the game does not declare are left out.

    :param id: A registered subclass of `TextGameEnv`, also as `module:Id`.
    :param episodes: How many games of each split are played for each rule.
    :param compiled: How many games are also compiled and compared with TextWorld's play, at a second or two each.
    :param arguments: The game's arguments.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GameWarning)
        contract, broken = _Contract(id, episodes, compiled, arguments), {}
        for rule in _RULES:
            try:
                if problem := next(getattr(contract, rule)(), None):
                    broken[rule] = problem
            except UsageError as error:
                broken[rule] = str(error)
    if complaints := dict.fromkeys(str(each.message) for each in caught if each.category is GameWarning):
        broken["words"] = " ".join(complaints)
    if broken:
        lines = "".join(f"\n  {rule}: {problem}" for rule, problem in broken.items())
        raise ContractError(f"{id} breaks the contract of tw-envs.{lines}")


_RULES = "gymnasium words masks commands endings seeds splits copies states neighbours idle oracle batch".split()
_RULES += ["engines"]


class _Contract:
    """Each rule yields the problems that it finds."""

    def __init__(self, env_id: str, episodes: int, compiled: int, arguments: dict[str, Any]) -> None:
        self._id, self._episodes, self._compiled, self._arguments = env_id, episodes, compiled, arguments
        self._info = game_info(env_id, **arguments)
        self._splits = [arguments["split"]] if "split" in arguments else SPLITS if self._info.splits else SPLITS[:1]
        game_in(self._make()).close()

    def gymnasium(self) -> Iterator[str]:
        with closing(self._make()) as env:
            try:
                check_env(env, skip_render_check=True, skip_close_check=True)
            except AssertionError as error:
                yield str(error)

    def words(self) -> Iterator[str]:
        for env, where, (observation, *_) in self._every_step():
            if observation not in env.observation_space:
                yield f"The observation is outside its space {where}."
            for part in env.lengths:
                if env.vocabulary.unknown_id in observation[part]:
                    yield f"`{part}` has an unknown word {where}: {env.vocabulary.decode(observation[part])}"

    def masks(self) -> Iterator[str]:
        for env, where, _ in self._every_step():
            mask, space = env.action_masks(), env.action_space
            if len(mask) != sum(space.sizes):
                yield f"The mask has {len(mask)} flags for {sum(space.sizes)} words {where}."
            for slot, columns in zip(space.slots, space.columns, strict=True):
                if env.playing and not mask[columns].any():
                    yield f"The mask offers nothing for the slot {slot!r} {where}."

    def commands(self) -> Iterator[str]:
        generator = np.random.default_rng(0)
        for env, where, _ in self._every_step():
            command = env.command_from(random_action(env, generator, may_wait=True))
            try:
                again = env.command_from(env.action_from(command))
            except UsageError:
                if env.playing and isinstance(env.action_space, ChoiceSpace):
                    raise
                continue  # words that are on offer singly need not make a command together
            if again != command:
                yield f"The offered command {command!r} is read back as {again!r} {where}."

    def endings(self) -> Iterator[str]:
        wanted = {"is_success", *(("score", "max_score") if self._info.score else ())}
        for env, where, _ in self._every_step():
            try:
                lacking = wanted - env.last_info().keys()
            except AttributeError as error:
                yield f"`outcome` fails {where} ({error}), but a time limit may end an episode at any step."
            else:
                yield from (f"`outcome` lacks {key!r} {where}." for key in sorted(lacking))

    def seeds(self) -> Iterator[str]:
        before = random.getstate(), np.random.get_state()[1].tolist()  # type: ignore[index]
        for env, game, where in self._every_game():
            with closing(self._make(split=getattr(env, "split", "train"))) as fresh:
                if _digest(_play(env, game)) != _digest(_play(fresh, game)):
                    yield f"A new env and a used one differ {where}, with the same seed and actions."
        if before != (random.getstate(), np.random.get_state()[1].tolist()):  # type: ignore[index]
            yield "The game draws from a global generator: use `Dice` for worlds, and `self.np_random` for episodes."

    def splits(self) -> Iterator[str]:
        envs = {split: self._make(split=split) for split in self._splits}
        played = {
            getattr(env, "split", split): {_digest(_play(env, game, seed=0)): game for game in self._games(env)}
            for split, env in envs.items()
        }
        for env in envs.values():
            env.close()
        for one, other in combinations(envs, 2):
            if any(getattr(envs[one], name) != getattr(envs[other], name) for name in _SPACES):
                yield f"The spaces of {one} and {other} differ."
        for one, other in combinations(played, 2):
            for same in played[one].keys() & played[other].keys():
                yield f"Game {played[one][same]} of {one} plays as game {played[other][same]} of {other} does."

    def copies(self) -> Iterator[str]:
        for env, game, where in self._every_game():
            for name, duplicate in (("deep copy", copy.deepcopy), ("pickle", _repickled)):
                env.reset(seed=game, options={"game": game})
                env.step(env.idle_action())
                try:
                    twin = duplicate(env)
                except (pickle.PickleError, AttributeError, TypeError) as error:
                    yield f"The env has no {name} ({error})."
                    return
                with closing(twin):
                    if _digest(_play_on(env, game)) != _digest(_play_on(twin, game)):
                        yield f"A {name} does not go on as the original does {where}."

    def states(self) -> Iterator[str]:
        with closing(self._make()) as env, closing(self._make()) as other:
            for game in self._games(env):
                env.reset(seed=game, options={"game": game})
                _digest(_play_on(env, game, 3, env.has_oracle / 2))
                state = env.get_state()
                expected = _digest(_play_on(env, game, _AFTER_A_STATE, env.has_oracle / 2))
                try:
                    stored = _repickled(state)
                except (pickle.PickleError, AttributeError, TypeError) as error:
                    yield f"A state has no pickle ({error})."
                    return
                for player, saved in ((env, state), (other, stored), (other, state)):
                    player.set_state(saved)
                    if _digest(_play_on(player, game, _AFTER_A_STATE, env.has_oracle / 2)) != expected:
                        yield f"A restored state does not go on as the original did in game {game}."

    def neighbours(self) -> Iterator[str]:
        with closing(self._make()) as env, closing(self._make()) as neighbour:
            for game in self._games(env):
                alone = _digest(_play(env, game))
                both = zip_longest(_play(env, game), _play(neighbour, (game + 1) % env.games))
                if alone != _digest(step for step, _ in both if step is not None):
                    yield f"Game {game} plays differently while another env is played: they share some state."

    def idle(self) -> Iterator[str]:
        for env, game, where in self._every_game():
            env.reset(seed=game, options={"game": game})
            _, reward, terminated, _, _ = env.step(env.idle_action())
            if reward > 0 or (terminated and env.step_limit > 1):
                yield f"`idle_action` earns a reward or ends the episode {where}."

    def oracle(self) -> Iterator[str]:
        for env, game, where in self._every_game():
            for detour in (0, 3) if env.has_oracle else ():
                env.reset(seed=game, options={"game": game})
                _digest(_play_on(env, game, detour))
                obstacle = env.oracle_obstacle() if env.playing else "The detour ended it."
                while env.playing and env.steps < 100 * _MOST_STEPS:
                    action, obstacle = env.oracle_action(), env.oracle_obstacle()
                    if not _is_offered(env, action):
                        yield f"The oracle's {env.command_from(action)!r} is not on offer {where}."
                    env.step(action)
                if obstacle is None and not env.last_info().get("is_success"):
                    yield f"The oracle fails {where} after {detour} random steps, and `oracle_obstacle` gives no cause."

    def batch(self) -> Iterator[str]:
        with closing(self._make()) as env, closing(make_batch(self._id, 1, **self._arguments)) as batch:
            if batch.envs[0] is not batch.envs[0].unwrapped:
                return  # registered wrappers make it another game
            for game in self._games(env):
                env.reset(seed=game, options={"game": game})
                batch.start([0], {"game": game}, [game])
                generator = np.random.default_rng(game)
                while env.playing and env.steps < _MOST_STEPS:
                    action = random_action(env, generator)
                    observation, *results, _ = env.step(action)
                    same = [each.item() for each in batch.step([action])] == results
                    if not (same and all((part == observation[key]).all() for key, part in batch.observe().items())):
                        yield f"A batch and a single env differ at step {env.steps} of game {game}."

    def engines(self) -> Iterator[str]:
        arguments = {name: value for name, value in self._arguments.items() if name != "backend"}
        with closing(self._make()) as env:
            games = range(min(self._compiled, env.games))
        for game in games:
            yield from filter(None, (first_disagreement(self._id, game, share, **arguments) for share in (0, 0.5, 1)))

    def _make(self, **changes: object) -> TextGameEnv:
        return env_maker(self._id, **self._arguments | changes)()

    def _games(self, env: TextGameEnv) -> range:
        return range(min(self._episodes, env.games))

    def _every_game(self) -> Iterator[tuple[TextGameEnv, int, str]]:
        for split in self._splits:
            with closing(self._make(split=split)) as env:
                for game in self._games(env):
                    yield env, game, f"in game {game}" + (f" of {split}" if self._info.splits else "")

    def _every_step(self) -> Iterator[tuple[TextGameEnv, str, tuple[Any, ...]]]:
        for env, game, where in self._every_game():
            for oracle_share in (0, 0.7) if env.has_oracle else (0,):
                for step in _play(env, game, oracle_share=oracle_share):
                    yield env, f"at step {env.steps} {where}", step


_SPACES = ("observation_space", "action_space")


def _repickled(original: object) -> Any:
    return pickle.loads(pickle.dumps(original))


def _play(env: TextGameEnv, game: int, seed: int | None = None, oracle_share: float = 0) -> Iterator[tuple[Any, ...]]:
    """The observation, reward and flags of each step of one episode. The infos would tell the game's number."""
    seed = game if seed is None else seed
    yield env.reset(seed=seed, options={"game": game})[:1]
    yield from _play_on(env, seed, _MOST_STEPS, oracle_share)


def _play_on(
    env: TextGameEnv, seed: int, steps: int = _MOST_STEPS, oracle_share: float = 0
) -> Iterator[tuple[Any, ...]]:
    generator = np.random.default_rng(seed)
    for _ in range(steps):
        if not env.playing:
            return
        by_oracle = generator.random() < oracle_share
        yield env.step(env.oracle_action() if by_oracle else random_action(env, generator))[:4]


def _digest(steps: Iterator[tuple[Any, ...]]) -> int:
    return hash(tuple((*(part.tobytes() for part in observation.values()), *rest) for observation, *rest in steps))


def _is_offered(env: TextGameEnv, action: Action) -> bool:
    mask, space = env.action_masks(), env.action_space
    return all(mask[columns][word] for columns, word in zip(space.columns, space.indices(action), strict=True))
