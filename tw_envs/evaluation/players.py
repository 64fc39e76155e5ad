"""Scores a player of strings, such as a language model, on each game of a split."""

import json
import math
import warnings
from collections import Counter, defaultdict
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
from ..wrappers.strings import Parser
from .identity import fingerprint
from .replies import Fault, Reply
from .tour import Pool, seed_of_game, seeded
from .transcripts import TranscriptFile, as_stored

_TOTALS = ("steps", "not_understood", "prompt_tokens", "completion_tokens")
_MOST_FAILED_CALLS = 3  # in a row, with no reply at all. The server is then taken to be down.


class Player(Protocol):
    """Any function from a list of histories to a list of as many commands.

    A history is a list of chat messages, each a dict with `role` and `content`. The `system` message has the task
    and the objective. After it the game speaks as `user`, first and last, and the player as `assistant`.

    In place of a string it may give a `tw_envs.llm.Reply`, which counts tokens, or a `tw_envs.llm.Fault`.
    """

    def __call__(self, histories: list[History], /) -> Sequence[str | Fault]: ...


@dataclass(frozen=True)
class PlayerScores:
    """What `evaluate_player` returns.

    :param rows: A row for each game that was finished, in order, as `evaluate` gives them. Each also has
        `not_understood`, a count of commands, and the tokens if the player counts them. `deterministic` is None.
    :param not_understood: The share of all commands that were not understood.
    :param transcripts: Each game's history, to its end.
    :param faults: Why each game that has no row was put aside.
    :param prompt_tokens: What the model read in the finished games, if the player counts it.
    :param completion_tokens: What it wrote.
    :param leak_floor: Where the game has a known leak, the share of games that it alone wins.
    """

    rows: list[Info]
    not_understood: float
    transcripts: list[History] = field(repr=False)
    faults: dict[int, str] = field(default_factory=dict)
    prompt_tokens: int = 0
    completion_tokens: int = 0
    leak_floor: float | None = None


def evaluate_player(
    player: Player,
    id: str,
    *,
    split: str = "test",
    n_envs: int = 16,
    seed: int = 0,
    offer: bool = True,
    parse: Parser | None = None,
    transcripts: FilePath | None = None,
    name: str | None = None,
    progress_bar: bool | None = None,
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
    :param parse: A function from a reply to the command in it, as `Strings` takes it.
    :param transcripts: A JSON Lines file, which gets each game as it ends. The same call goes on from the last turn.
    :param name: Your word that this is the player that the file calls so. Without it, the player's code and
        settings must be unchanged.
    :param progress_bar: Whether to show one. By default, in a terminal.
    :param wrappers: Gymnasium wrappers to go inside `Strings`, the innermost first.
    :param arguments: The game's arguments. `games` sets how many are played, up to a million.
    """
    if not callable(player):
        raise refusal("player", player, "give a function from histories to commands, or score a model with evaluate")
    n_envs, seed = whole_number("n_envs", n_envs, 1, 65_536), whole_number("seed", seed, 0, 2**32 - 1)
    offer, path = check_value("offer", offer, bool), check_value("transcripts", transcripts, FilePath | None)
    name, progress_bar = check_value("name", name, str | None), check_value("progress_bar", progress_bar, bool | None)
    pool, file = Pool(id, split, wrappers, arguments), None
    with ExitStack() as stack:
        chats = [stack.enter_context(closing(Chat(pool.example, offer, parse)))]
        if path is not None:
            run = {
                "player": name or str(getattr(player, "name", getattr(player, "__name__", type(player).__name__))),
                "player_digest": None if name else fingerprint(player),
                "id": bare_id(id),
                "split": pool.split,
                "seed": seed,
                "offer": offer,
                "arguments": json.dumps(as_stored(arguments)),
                "wrappers": ", ".join(_wrapper_names(pool.example)),
                "wrappers_digest": fingerprint([list(wrappers or ()), parse]),
            }
            file = stack.enter_context(TranscriptFile(Path(path), run, chats[0], pool.games, split, bool(name)))
        table = _Table(pool.games, seed, file)
        chats += [stack.enter_context(closing(Chat(pool.make_env(), offer, parse))) for _ in table.waiting[1:n_envs]]
        hidden = None if progress_bar is None else not progress_bar
        counts = {"total": len(pool.games), "initial": len(table.records)}
        with seeded(player, seed), tqdm(**counts, unit="game", leave=False, disable=hidden) as bar:
            table.play(player, chats, bar)
    if faults := dict(sorted(table.faults.items())):
        again = "Make the same call again to finish them" if path else "With transcripts=, a second call finishes them"
        problem = f"{len(faults)} of {len(pool.games)} games were put aside, and have no row"
        warnings.warn(f"{problem}. {again}. The first fault was: {next(iter(table.faults.values()))}", stacklevel=2)
    rows = [table.records[game] for game in pool.games if game in table.records]
    histories = [row.pop("messages") for row in rows]
    steps, misses, read, written = (sum(row.get(key, 0) for row in rows) for key in _TOTALS)
    not_understood = misses / steps if steps else math.nan
    return PlayerScores(rows, not_understood, histories, faults, read, written, game_in(pool.example).leak_floor)


class _Table:
    """The games that wait, are in play, are finished or have been put aside."""

    def __init__(self, games: Sequence[int], seed: int, file: TranscriptFile | None) -> None:
        self._seed, self._file = seed, file
        self.records = dict(file.games) if file else {}
        self.waiting = [game for game in reversed(games) if game not in self.records]
        self.faults: dict[int, str] = {}
        self._tokens: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def play(self, player: Player, free: list[Chat], bar: tqdm) -> None:
        playing: list[Chat] = []
        failed_calls, spent = 0, Counter[str]()
        while (self.waiting or playing) and failed_calls < _MOST_FAILED_CALLS:
            while self.waiting and free:
                self._start(chat := free.pop())
                (free if chat.is_over else playing).append(chat)
            replies = _ask(player, playing) if playing else []
            for chat, reply in list(zip(playing, replies, strict=True)):
                if isinstance(reply, Fault):
                    self.faults[chat.game] = reply.reason
                else:
                    if self._file:
                        self._file.add_turn(chat, reply)
                    self._say(chat, reply)
                    spent.update(turns=1, **_tokens_of(reply))
                if chat.is_over or isinstance(reply, Fault):
                    playing.remove(chat)
                    free.append(chat)
            failed_calls = failed_calls + 1 if replies and all(isinstance(each, Fault) for each in replies) else 0
            bar.set_postfix(spent, refresh=False)
            bar.update(len(self.records) + len(self.faults) - bar.n)
        self.faults |= dict.fromkeys(self.waiting, "It was not begun, since the player kept failing.")
        if self._file and not self.faults:
            self._file.forget_turns()

    def _start(self, chat: Chat) -> None:
        game = self.waiting.pop()
        chat.start(game, seed_of_game(self._seed, game))
        while self._file and not chat.is_over and (reply := self._file.earlier_reply(chat)) is not None:
            self._say(chat, reply)

    def _say(self, chat: Chat, reply: str) -> None:
        chat.say(reply)
        self._tokens[chat.game].update(_tokens_of(reply))
        if chat.is_over:
            record = as_stored(chat.row() | dict(self._tokens.pop(chat.game)) | {"messages": chat.history})
            self.records[chat.game] = record
            if self._file:
                self._file.add(record)


def _tokens_of(reply: str) -> dict[str, int]:
    return dict(vars(reply)) if isinstance(reply, Reply) else {}


def _ask(player: Player, chats: list[Chat]) -> list[str | Fault]:
    """The player gets copies, which it may cut or add to."""
    given = player([list(map(dict, chat.history)) for chat in chats])
    replies = list(given) if hasattr(given, "__iter__") and not isinstance(given, str | dict) else None
    if replies is None or len(replies) != len(chats) or not all(isinstance(each, str | Fault) for each in replies):
        shown = f"{replies if replies is not None else given!r}"[:200]
        raise UsageError(
            f"The player got {len(chats)} histories and gave {shown}: return a string for each, in a list."
        )
    return replies


def _wrapper_names(env: AnyEnv) -> list[str]:
    return [*_wrapper_names(env.env), type(env).__name__] if isinstance(env, gym.Wrapper) else []
