"""A player's games on disk: JSON Lines with a row for each finished game, and beside it the turns of the others."""

import hashlib
import json
import math
import os
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..common.checks import UsageError, plain
from ..common.files import write_atomically
from ..core.base_env import Info, game_in
from ..migrate import transcripts as migrate
from ..registry import default_arguments
from ..wrappers.chat import Chat, History, without_offer
from .replies import Reply
from .tour import seed_of_game

FORMAT = 2
_GAME_KEYS = {"game", "is_success", "steps", "return", "not_understood", "messages"}
_FILE_KEYS = ("format", "run", "game_digest")


def as_stored(record: Info) -> Info:
    """What a record is once it has been written and read."""
    return _parsed(as_line(record)) or {}


class TranscriptFile(ExitStack):
    """Open for adding games. A file of another player or other games is refused, and left as it is.

    :param run: What is being played, as each row stores it.
    :param chat: For looking at the games, which are told apart by their content where the env has `game_digest`.
    :param is_named: Whether the user named the player, and so vouches that it is the same.
    """

    def __init__(
        self, path: Path, run: Info, chat: Chat, games: Sequence[int], asked_split: str, is_named: bool
    ) -> None:
        super().__init__()
        self._path, self._run, self._chat, self._is_named = path, run, chat, is_named
        self._turns_path = path.with_name(f".{path.name}.turns")
        self._digests = self._game_digests(games)
        self._openings: dict[int, str] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as opened:
            try:
                opened.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
            except Timeout:
                raise UsageError(f"Another process is writing {path}: wait for it, or name another file.") from None
            if not path.exists():  # whoever deletes the file wants to start anew
                self._turns_path.unlink(missing_ok=True)
                path.touch()
            rows, self._turns = self._read_rows(asked_split), self._read_turns()
            self.games = self._rows_by_game(rows)
            self._file = opened.enter_context(path.open("ab"))
            self._turns_file = opened.enter_context(self._turns_path.open("ab"))
            self.push(opened.pop_all())

    def add(self, record: Info) -> None:
        about = {"format": FORMAT, "run": self._run, "game_digest": self._digests[record["game"]]}
        self._file.write(as_line(about | record))
        self._file.flush()
        os.fsync(self._file.fileno())

    def add_turn(self, chat: Chat, reply: str) -> None:
        """Note a reply to a game in play, before it is played."""
        tokens = [reply.prompt_tokens, reply.completion_tokens] if isinstance(reply, Reply) else None
        turn = {"at": self._moment(chat), "reply": reply, "tokens": tokens}
        run = {} if self._turns_file.tell() else {"run": self._run}
        # The line break comes first, so that a line that a kill cut short spoils no other.
        self._turns_file.write(b"\n" + json.dumps(run | turn).encode())
        self._turns_file.flush()

    def earlier_reply(self, chat: Chat) -> str | None:
        """What the player said at this point of the game, in a run that was stopped."""
        return self._turns.pop(self._moment(chat), None) if self._turns else None

    def forget_turns(self) -> None:
        self._turns_file.close()
        self._turns_path.unlink(missing_ok=True)

    def _moment(self, chat: Chat) -> str:
        shown = json.dumps([self._digests[chat.game], chat.history])
        return hashlib.sha256(shown.encode()).hexdigest()[:24]

    def _game_digests(self, games: Sequence[int]) -> dict[int, str]:
        digest_of = getattr(game_in(self._chat.strings), "game_digest", "game {}".format)
        digests, copies = {}, Counter[str]()
        for game in games:
            digest = digest_of(game)
            digests[game] = f"{digest}, copy {copies[digest]}" if copies[digest] else digest
            copies[digest] += 1
        return digests

    def _read_rows(self, asked_split: str) -> list[Info]:
        *whole, last = self._path.read_bytes().split(b"\n")
        # A kill or a full disk can cut the last line short. That game's turns are still at hand.
        is_torn = _parsed(last) is None and (whole or last.startswith(b'{"format": '))
        lines = [(number, line) for number, line in enumerate([*whole, b"" if is_torn else last], 1) if line.strip()]
        records = [_parsed(line) or {} for _, line in lines]
        if records and not any("format" in record for record in records):
            raise UsageError(f"{self._path} holds no transcripts in UTF-8: name another file.")
        rows = migrate.upgraded(records, self._run, asked_split)
        for (number, _), row in zip(lines[len(lines) - len(rows) :], rows, strict=True):
            if row.get("format", FORMAT) != FORMAT:
                raise UsageError(f"{self._path} has format {row['format']!r}: open it with a newer tw-envs.")
            if "messages" in row and "not_understood" not in row and "game_digest" not in row:
                raise UsageError(f"{self._path} holds the games of a model, from evaluate: name another file.")
            if not _is_whole(row):
                raise UsageError(f"Line {number} of {self._path} is damaged: delete it to play that game again.")
        for run in {json.dumps(row["run"]): row["run"] for row in rows}.values():
            self._check(run)
        return rows

    def _read_turns(self) -> dict[str, str]:
        lines = self._turns_path.read_bytes().splitlines() if self._turns_path.exists() else []
        turns = [turn for turn in map(_parsed, lines) if turn]
        if not turns or "run" not in turns[0]:
            self._turns_path.unlink(missing_ok=True)
            return {}
        self._check(turns[0]["run"])
        return {
            each["at"]: Reply(each["reply"], *each["tokens"]) if each["tokens"] else each["reply"] for each in turns
        }

    def _check(self, stored: Info) -> None:
        then, now = self._settings(stored), self._settings(self._run)
        for key in now | then:
            if then.get(key) != now.get(key):
                raise UsageError(
                    f"{self._path} was played with {key}={then.get(key)!r}, not {now.get(key)!r}: name another file."
                )
        wrappers, player = (self._run[key] for key in ("wrappers_digest", "player_digest"))
        if stored.get("wrappers_digest") != wrappers or not (wrappers or self._is_named):
            raise UsageError(f"{self._path} was played with other wrappers or another parser: name another file.")
        if not self._is_named and not (player and stored.get("player_digest") == player):
            raise UsageError(
                f"{self._path} is not known to be this player's: name another file, or pass "
                f"name={stored['player']!r} if it is the same player with the same settings."
            )

    def _settings(self, run: Info) -> Info:
        """Game i is the same in a pool of any size, and a game with a digest is the same wherever its file is."""
        arguments = as_stored(default_arguments(self._run["id"])) | json.loads(run["arguments"])
        free = {"games", *getattr(game_in(self._chat.strings), "file_arguments", ())}
        shared = {key: run.get(key) for key in ("player", "id", "split", "seed", "offer", "wrappers")}
        return shared | {name: value for name, value in arguments.items() if name not in free | shared.keys()}

    def _rows_by_game(self, rows: list[Info]) -> dict[int, Info]:
        """Also writes the file anew, with each row under its game's present number."""
        strays = migrate.find_games(rows, list(self._digests), self._replay)
        games, numbers = {}, {digest: game for game, digest in self._digests.items()}
        for row in (rows := [row for row in rows if not any(row is stray for stray in strays)]):
            game = numbers.get(row["game_digest"])
            if game is not None and not self._opens_alike(game, row["messages"]):
                raise UsageError(f"Game {game} has changed since {self._path} was written: name another file.")
            if game is not None:
                row["game"] = game
                games[game] = {key: value for key, value in row.items() if key not in _FILE_KEYS}
            elif row["game"] in self._digests:
                row["game"] = None  # its file has left the pool, and another has its number
        if strays:
            aside = self._path.with_suffix(".set-aside.jsonl")
            write_atomically(aside, (aside.read_bytes() if aside.exists() else b"") + b"".join(map(as_line, strays)))
            problem = f"{len(strays)} games of {self._path} do not replay to their scores, and are played anew"
            warnings.warn(f"{problem}. Their rows are now in {aside}.", stacklevel=4)
        if (content := b"".join(map(as_line, rows))) != self._path.read_bytes():
            write_atomically(self._path, content)
        return games

    def _opens_alike(self, game: int, messages: History) -> bool:
        if game not in self._openings:
            self._openings[game] = _opening(self._chat.start(game, seed_of_game(self._run["seed"], game)))
        return self._openings[game] == _opening(messages)

    def _replay(self, game: int, row: Info) -> Info | None:
        if not self._opens_alike(game, row["messages"]):
            return None
        self._chat.start(game, seed_of_game(self._run["seed"], game))
        for message in row["messages"][2::2]:
            if not self._chat.is_over:
                self._chat.say(message["content"])
        return as_stored(self._chat.row()) | {"game_digest": self._digests[game]} if self._chat.is_over else None


def _opening(messages: History) -> str:
    return " ".join(" ".join(without_offer(each["content"]) for each in messages[:2]).lower().split())


def _is_whole(row: Info) -> bool:
    run, messages = row.get("run"), row.get("messages")
    return (
        row.keys() >= _GAME_KEYS | {"game_digest"}
        and isinstance(run, dict)
        and _parsed(str(run.get("arguments")).encode()) is not None
        and isinstance(row["game"], int | None)
        and isinstance(messages, list)
        and all(isinstance(each, dict) and isinstance(each.get("content"), str) for each in messages)
    )


def as_line(record: Info) -> bytes:
    """JSON has no infinity, which the top score of a repeatable quest is. `not_finite` names what stands as null."""
    record = plain(record)
    lacking = {
        key: str(value) for key, value in record.items() if isinstance(value, float) and not math.isfinite(value)
    }
    text = json.dumps(record | {"not_finite": json.dumps(lacking)}, default=str, ensure_ascii=False)
    valid = json.loads(text.encode(errors="replace"), parse_constant=lambda name: None)  # half an emoji is invalid too
    return json.dumps(valid).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
        lacking = json.loads(record.pop("not_finite", "{}"))
        return dict(record) | {key: float(value) for key, value in lacking.items()}
    except (ValueError, TypeError, AttributeError):
        return None
