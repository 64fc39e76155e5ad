"""Scores a player of strings, such as a language model, on each game of a split."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import gymnasium as gym
from tqdm import tqdm

from ..common.checks import FilePath, UsageError, check_value, refusal, whole_number
from ..core.base_env import AnyEnv, Info, game_in
from ..registry import Wrappers, bare_id
from ..wrappers.chat import Chat, History
from .tour import Pool, seed_of_game, seeded
from .transcripts import TranscriptFile, as_stored


class Player(Protocol):
    """Any function from a list of histories to a list of as many commands.

    A history is a list of chat messages, each a dict with `role` and `content`. The `system` message has the task
    and the objective. After it the game speaks as `user`, first and last, and the player as `assistant`.
    """

    def __call__(self, histories: list[History], /) -> Sequence[str]: ...


@dataclass(frozen=True)
class PlayerScores:
    """What `evaluate_player` returns.

    :param rows: A row for each game, in order, as `evaluate` gives them. Each also has `not_understood`, a count of
        commands. `deterministic` is None, since only the player knows.
    :param not_understood: The share of all commands that were not understood.
    :param transcripts: Each game's history, to its end.
    """

    rows: list[Info]
    not_understood: float
    transcripts: list[History] = field(repr=False)


def evaluate_player(
    player: Player,
    id: str,
    *,
    split: str = "test",
    n_envs: int = 16,
    seed: int = 0,
    offer: bool = True,
    transcripts: FilePath | None = None,
    name: str | None = None,
    progress_bar: bool = False,
    wrappers: Wrappers | None = (),
    **arguments: object,
) -> PlayerScores:
    """Plays each game of a split once through `Strings`. The games are those that `evaluate` plays.

    :param player: A function from a list of histories to a list of commands.
    :param id: Any registered id of a `TextGameEnv`, also as `module:Id`.
    :param split: `train`, `valid` or `test`. A game without splits plays the games that it has.
    :param n_envs: How many games are played at a time, and so the most histories in one call.
    :param seed: Seeds the games and the global generators, which are then left as they were.
    :param offer: Whether each text ends with the commands or words on offer.
    :param transcripts: A JSON Lines file, which gets each game as it ends. The games that it has are not played again.
    :param name: What the file calls the player, so that no other goes on with it. By default, the function's name.
    :param progress_bar: Whether to show one.
    :param wrappers: Gymnasium wrappers to go inside `Strings`, the innermost first.
    :param arguments: The game's arguments. `games` sets how many are played, up to a million.
    """
    if not callable(player):
        raise refusal("player", player, "give a function from histories to commands, or score a model with evaluate")
    n_envs, seed = whole_number("n_envs", n_envs, 1, 65_536), whole_number("seed", seed, 0, 2**32 - 1)
    offer, path = check_value("offer", offer, bool), check_value("transcripts", transcripts, FilePath | None)
    name = check_value("name", name, str | None) or getattr(player, "__name__", type(player).__name__)
    pool = Pool(id, split, wrappers, arguments)
    with closing(pool.example) as example:
        game_in(example)
        about = {"player": name, "id": bare_id(id), "split": split, "seed": seed, "offer": offer}
        about |= {"wrappers": _wrapper_names(example), "arguments": arguments}
    with ExitStack() as stack:
        file = stack.enter_context(TranscriptFile(Path(path), about)) if path is not None else None
        records = dict(file.games) if file else {}
        waiting = [game for game in reversed(pool.games) if game not in records]
        total = len(pool.games)
        bar = stack.enter_context(
            tqdm(total=total, initial=total - len(waiting), unit="game", leave=False, disable=not progress_bar)
        )
        free = [stack.enter_context(closing(Chat(pool.make_env(), offer))) for _ in waiting[:n_envs]]
        playing: list[Chat] = []
        stack.enter_context(seeded(player, seed))
        while waiting or playing:
            while waiting and free:
                playing.append(free.pop())
                playing[-1].start(game := waiting.pop(), seed_of_game(seed, game))
            for chat, command in list(zip(playing, _ask(player, playing), strict=True)):
                chat.say(command)
                if chat.is_over:
                    records[chat.game] = as_stored(chat.row() | {"messages": chat.history})
                    if file:
                        file.add(records[chat.game])
                    playing.remove(chat)
                    free.append(chat)
                    bar.update()
    rows = [records[game] for game in pool.games]
    histories = [row.pop("messages") for row in rows]
    return PlayerScores(rows, sum(row["not_understood"] for row in rows) / sum(row["steps"] for row in rows), histories)


def _ask(player: Player, chats: list[Chat]) -> list[str]:
    """The player gets copies, which it may cut or add to."""
    given = player([list(map(dict, chat.history)) for chat in chats])
    commands = list(given) if hasattr(given, "__iter__") and not isinstance(given, str | dict) else None
    if commands is None or len(commands) != len(chats) or not all(isinstance(each, str) for each in commands):
        shown = f"{commands if commands is not None else given!r}"[:200]
        raise UsageError(
            f"The player got {len(chats)} histories and gave {shown}: return a string for each, in a list."
        )
    return commands


def _wrapper_names(env: AnyEnv) -> list[str]:
    return [*_wrapper_names(env.env), type(env).__name__] if isinstance(env, gym.Wrapper) else []
