"""Registers the built-in games, and finds, describes and makes any game that is registered with Gymnasium."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, Literal, NamedTuple, cast

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode

from .common.checks import Count, UsageError, check_value, listed, one_of, parameters_of, refusal
from .core.base_env import AnyEnv, TextGameEnv, game_in
from .core.spaces import vocabulary_of
from .core.world_env import SPLITS, WorldEnv
from .vector.choosing import batch_of, declares_fast_batch
from .vector.protocol import BatchProtocol
from .vector.vector_env import BatchVectorEnv

Wrappers = Sequence[Callable[[AnyEnv], AnyEnv]]


class Game(NamedTuple):
    summary: str
    env: str
    commands: str | None = None  # a function that adds the game's own commands to `tw-envs`


GAMES = {
    "TW/CoinCollector-v0": Game("Find the coin at the end of a chain of rooms.", "tw_envs.coin.env:CoinCollectorEnv"),
    "TW/QAit-v0": Game(
        "Explore a house to answer a question about it.", "tw_envs.qait.env:QAitEnv", "tw_envs.qait.cli:add_commands"
    ),
    "TW/QuestChoice-v0": Game("Carry out a quest by choosing commands.", "tw_envs.quests.env:QuestChoiceEnv"),
    "TW/QuestWords-v0": Game("Carry out a quest by writing commands.", "tw_envs.quests.env:QuestWordsEnv"),
    "TW/Cooking-v0": Game("Cook a meal from a recipe, in TextWorld's own games.", "tw_envs.cooking.env:CookingEnv"),
    "TW/ALFWorld-v0": Game(
        "Do household tasks, from your copy of ALFWorld.",
        "tw_envs.alfworld.env:ALFWorldEnv",
        "tw_envs.alfworld.cli:add_commands",
    ),
    "TW/Game-v0": Game("Your own TextWorld games.", "tw_envs.own_games.env:OwnGameEnv"),
}


@dataclass(frozen=True)
class GameInfo:
    """What a game declares about itself.

    :param id: The registered id, without a module.
    :param summary: One line about the game.
    :param parameters: Its arguments by name, with their types. What was registered counts as the default.
    :param splits: It has `train`, `valid` and `test` games.
    :param oracle: It has an expert, and so demonstrations, imitation scores and a ceiling. Where that depends on
        the arguments, the env's own `has_oracle` has the last word.
    :param second_engine: It takes `backend="native"` and `backend="textworld"`.
    :param score: Its last `info` has `score` and `max_score`.
    :param fast_batch: It has a batch of its own.
    :param takes_vocabulary: It can be read in a vocabulary that it is given.
    :param teaching_arguments: The arguments that can give the oracle away, and so are dropped in free play.
    :param reward_arguments: The arguments that change nothing but the reward.
    """

    id: str
    summary: str
    parameters: Mapping[str, inspect.Parameter]
    splits: bool
    oracle: bool
    second_engine: bool
    score: bool
    fast_batch: bool
    takes_vocabulary: bool
    teaching_arguments: tuple[str, ...]
    reward_arguments: tuple[str, ...]


def bare_id(env_id: str) -> str:
    """A registered id without `tw_envs:`. Any other `module:` is imported, and kept for the next process.

    :param env_id: An id as `gym.make` takes it.
    """
    _find_spec(env_id)
    return env_id.removeprefix("tw_envs:")


def game_info(env_id: str, **arguments: object) -> GameInfo:
    """What a game declares about itself.

    :param env_id: Any registered id with our spaces, also as `module:Id`.
    :param arguments: They matter only where a function is registered, which has to be called to see what it makes.
    """
    spec = _find_spec(env_id)
    creator: Any = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    game = _class_of(spec, creator, arguments)
    declared = parameters_of(creator)
    own = inspect.signature(creator).parameters
    if any(each.kind is each.VAR_KEYWORD for each in declared.values()):
        declared = parameters_of(game) | declared
    parameters = {}
    for name, each in declared.items():
        default = spec.kwargs.get(name, own.get(name, each).default)
        # A parent's parameter without a default is the subclass's to supply.
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) and (name in own or default is not each.empty):
            parameters[name] = each.replace(default=default)
    return GameInfo(
        id=spec.id,
        summary=GAMES[spec.id].summary if spec.id in GAMES else (game.__doc__ or "").strip().partition("\n")[0],
        parameters=parameters,
        splits="split" in parameters,
        oracle=bool(getattr(game, "has_oracle", False)),
        second_engine="backend" in parameters,
        score=getattr(game, "keeps_score", False),
        fast_batch=declares_fast_batch(game),
        takes_vocabulary="vocabulary" in parameters,
        teaching_arguments=getattr(game, "teaching_arguments", ()),
        reward_arguments=tuple(name for name in getattr(game, "reward_arguments", ()) if name in parameters),
    )


def default_arguments(env_id: str) -> dict[str, Any]:
    """Each argument of a game with its default, or with None if it has none.

    :param env_id: Any registered id with our spaces.
    """
    parameters = game_info(env_id).parameters
    return {name: None if each.default is each.empty else each.default for name, each in parameters.items()}


def env_maker(env_id: str, **arguments: object) -> Callable[[], TextGameEnv]:
    """A function that makes the game without any wrapper. It keeps a registered `max_episode_steps` itself.

    :param env_id: Any registered id with our spaces, also as `module:Id`.
    :param arguments: The game's arguments, and `max_episode_steps`. A game without splits drops `split`.
    """
    return partial(_make, *_checked_recipe(env_id, arguments), None)


def world_maker(env_id: str, **arguments: object) -> Callable[[], WorldEnv]:
    """`env_maker` for a game with an oracle. Any other is refused.

    :param env_id: Any registered id with our spaces.
    :param arguments: The game's arguments.
    """
    make_env = partial(_make, *_checked_recipe(env_id, arguments), None)
    with closing(make_env()) as env:
        game_in(env).require_oracle()
    return make_env


def wrapped_env_maker(env_id: str, wrappers: Wrappers | None = (), **arguments: object) -> Callable[[], AnyEnv]:
    """`env_maker` with the wrappers that were registered, and then `wrappers`, the innermost first."""
    wrappers = check_value("wrappers", wrappers, list[Callable[..., object]] | None) or ()
    return partial(_make, *_checked_recipe(env_id, arguments), wrappers)


def make_batch(env_id: str, size: int, *, wrappers: Wrappers | None = (), **arguments: object) -> BatchProtocol:
    """Games that are stepped together, in the fastest way that gives what single envs would.

    :param env_id: Any registered id with our spaces, also as `module:Id`.
    :param size: The number of envs, up to 65,536.
    :param wrappers: Gymnasium wrappers, or any functions from an env to an env, the innermost first.
    :param arguments: The game's arguments, and `max_episode_steps`.
    """
    return batch_of(wrapped_env_maker(env_id, wrappers, **arguments), size)


def make_vector_env(
    env_id: str,
    num_envs: int,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    observation_mode: str = "same",
    copy: bool = True,
    disable_env_checker: bool | None = None,
    **arguments: Any,
) -> BatchVectorEnv:
    """What `gym.make_vec` calls. Gymnasium's last three options change nothing: the envs are alike, the arrays new."""
    one_of("observation_mode", observation_mode, ["same", "different"])
    return BatchVectorEnv(make_batch(env_id, num_envs, **arguments), autoreset_mode)


def register_games() -> None:
    for env_id, game in GAMES.items():
        # The envs check the order of calls themselves, and the two default wrappers would slow each step.
        gym.register(
            env_id, game.env, vector_entry_point=f"{__name__}:{env_id}", order_enforce=False, disable_env_checker=True
        )


def __getattr__(env_id: str) -> Callable[..., BatchVectorEnv]:
    """Each id's vector entry point. It must have a name, or the id's spec could not be saved as JSON."""
    if env_id not in GAMES:
        raise AttributeError(env_id)
    return partial(make_vector_env, env_id)


def _find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":") if isinstance(env_id, str) else ("", "", "")
    if module:
        if not all(part.isidentifier() for part in module.split(".")):
            raise refusal("id", env_id, "before the colon goes a module's name, as in my_games:Me/Doors-v0")
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise refusal("id", env_id, f"{error}; install it, or put its folder on PYTHONPATH") from error
    if name not in gym.registry:
        own = "register a game of your own, and name it as module:Id if this process has not imported it"
        raise refusal("id", env_id, f"choose from {', '.join(map(repr, GAMES))}; or {own}")
    return gym.registry[name]


def _class_of(spec: EnvSpec, creator: Callable[..., Any], arguments: Mapping[str, object]) -> type:
    if TextGameEnv in getattr(creator, "__mro__", ()):
        return cast(type, creator)
    own = inspect.signature(creator).parameters
    given = spec.kwargs | {name: listed(name, value) for name, value in arguments.items() if name in own}
    try:
        inspect.signature(creator).bind(**given)
    except TypeError:  # it needs arguments, so until they come nothing more is known
        return gym.Env
    with closing(creator(**given)) as env:
        if vocabulary_of(env.unwrapped.observation_space) is None:
            raise refusal("id", spec.id, "its observation has no `text` in a tw_envs.TextSpace; subclass TextGameEnv")
        return type(env.unwrapped)


def _checked_recipe(env_id: str, given: Mapping[str, Any]) -> tuple[EnvSpec, dict[str, Any], int | None]:
    spec, info = _find_spec(env_id), game_info(env_id, **given)
    arguments = {name: listed(name, value) for name, value in given.items()}
    limit = arguments.pop("max_episode_steps", None)
    limit = spec.max_episode_steps if limit is None else check_value("max_episode_steps", limit, Count | Literal[-1])
    if not info.splits:
        one_of("split", arguments.pop("split", "train"), SPLITS)
    for name in arguments:
        one_of("argument", name, info.parameters)
    for name, each in info.parameters.items():
        if each.default is each.empty and name not in arguments:
            raise UsageError(f"{spec.id} needs the argument {name!r}.")
    spec = replace(spec, order_enforce=False, disable_env_checker=True, max_episode_steps=None)
    return spec, arguments, None if limit == -1 else limit  # as in gym.make, -1 lifts the registered limit


def _make(spec: EnvSpec, arguments: dict[str, Any], limit: int | None, wrappers: Wrappers | None) -> Any:
    """`wrappers=None` strips the registered wrappers too."""
    env = gym.make(spec, **arguments)
    if wrappers is None:
        env = env.unwrapped
    if limit is not None and isinstance(env, TextGameEnv):
        env.max_episode_steps = limit
        env.spec = env.spec  # the setter records the limit
    elif limit is not None:
        env = gym.wrappers.TimeLimit(env, limit)
    for wrapper in wrappers or ():
        env = wrapper(env)
        if not isinstance(env, gym.Env):
            raise refusal("wrappers", wrapper, "give Gymnasium wrappers, or functions from an env to an env")
    return env
