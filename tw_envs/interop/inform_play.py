"""An episode of a game of `tw-make`, as TextWorld reports it.

The native engine plays for as long as it is sure of the result. TextWorld itself then replays the episode, and
plays the rest of it.
"""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import textworld
from textworld.core import GameState

from ..engines.textworld.interpreter import TEXTWORLD_LOCK
from ..engines.tw_make import parser
from ..engines.tw_make.engine import TwMakeEngine
from ..engines.tw_make.game import OPPOSITES, Action, Edition, Game
from ..engines.tw_make.interpreter import compiled
from ..engines.tw_make.nouns import called
from ..engines.tw_make.refusals import refusal
from ..engines.tw_make.rules import perform
from ..engines.tw_make.state import State
from ..engines.tw_make.wording import full_name
from ..own_games.reading import GameFile, read_json
from .inform_logic import Tracker, logic_of
from .inform_text import prompt, reply_text, room_text

_TRACKED = ("intermediate_reward", "policy_commands", "admissible_commands", "facts", "last_action")
_NO_VERB, _UNSEEN = "That's not a verb I recognise.", "You can't see any such thing."
_LINKS = ("the", "from", "on", "into", "with")
# These crash or hang the interpreter, write files, or put the game out of step with its facts.
_UNSAFE = re.compile(
    r"[\\\x00-\x1f]|.{150}|(^|[.,;!?]|\bthen\b)\s*(q|quit|restart|restore|save|script|transcrip\w*|undo|tw-\S*)\b",
    re.IGNORECASE,
)
_banners: dict[Edition, str] = {}


class _Unsure(Exception):
    """Only TextWorld can tell what this command does."""


class InformPlay:
    def __init__(self, file: GameFile, wanted: textworld.EnvInfos) -> None:
        self._file, self._wanted, self._logic = file, wanted, logic_of(file)
        self._constants = self._logic.constants(wanted)
        self._is_traced = any(getattr(wanted, field) for field in _TRACKED)
        self._real: Any = None

    def reset(self) -> GameState:
        self.close()
        self._history: list[str] = []
        game, wanted = self._file.native, self._wanted
        is_gata = game is not None and game.edition == Edition.GATA
        if game is None or (is_gata and wanted.moves and not self._is_traced):  # these may not tell their moves
            return self._hand_over()
        self._engine = TwMakeEngine(game)
        with_quests = wanted.policy_commands or wanted.intermediate_reward
        self._tracker = Tracker(self._logic, with_quests) if self._is_traced else None
        state = self._engine.state
        self._room, self._moves = room_text(state), 0
        # In GATA's games, the command that turns TextWorld's trace on takes a turn, and the engine counts on that.
        self._hidden_turns = int(is_gata)
        state.turns -= is_gata and not self._is_traced
        return self._report(f"{self._banner(game)}{game.objective}\n\n{self._room}\n\n{prompt(state, 0, 1)}", None)

    def step(self, command: str) -> GameState:
        command = command.strip()
        if self._real is None:
            try:
                report = self._play(command)
            except _Unsure:
                self._hand_over()
            else:
                self._history.append(command)
                return report
        return self._play_for_real(command)

    def close(self) -> None:
        if self._real is not None:
            self._real.close()
            self._real = None

    def _play(self, command: str) -> GameState:
        engine, tracker, state = self._engine, self._tracker, self._engine.state
        try:
            action, preface = self._read(command)
        except parser.NotUnderstood as complaint:
            if tracker:
                tracker.pass_turn()
            return self._report(f"\n{complaint}\n\n{self._prompt(state.score)}", command)
        score, objection = state.score, refusal(state, action)
        offered = next((each for each, known in engine.actions.items() if known == action), None)
        if objection is None and offered is None and action.verb not in ("examine", "inventory"):
            raise _Unsure
        if tracker and objection:
            tracker.pass_turn()
        elif tracker:
            tracker.follow(self._in_the_logic(tracker, action) if offered else None)
        if objection or offered is None:
            feedback = preface + perform(state, action)
            state.turns += 1
        else:
            description = engine.turn.description
            engine.play(offered)
            feedback = engine.turn.feedback
            if engine.turn.description is not description:
                self._room = room_text(state)
        if not state.lost:  # the game stops before it tells TextWorld of the last turn
            self._moves = state.turns
        text = reply_text(state, action, feedback, self._room, objection is not None, self._is_traced)
        return self._report(text + self._prompt(score if state.won or state.lost else state.score), command)

    def _read(self, command: str) -> parser.Parsed:
        state = self._engine.state
        game, offered = state.game, self._engine.actions.get(command)
        if offered and _doubtful_things(game).isdisjoint(offered):
            return parser.Parsed(Action(*offered))
        if _UNSAFE.search(command):
            raise parser.NotUnderstood(_NO_VERB)
        verb, *rest = words = command.lower().split() or [""]
        if verb not in parser.VERBS or not _plain_words(game).issuperset(rest) or (verb == "look" and rest):
            raise _Unsure
        try:
            action, preface = parser.parse(state, words)
        except parser.NotUnderstood as complaint:
            if str(complaint) == _UNSEEN and _is_plainly_unseen(state, rest):
                raise
            raise _Unsure from None
        if action != offered and (preface or not _doubtful_things(game).isdisjoint(action)):
            raise _Unsure
        if action.verb == "take" and not action.second and state.places[action.noun] in game.things:
            action = action._replace(second=state.places[action.noun])
        return parser.Parsed(action, preface)

    def _in_the_logic(self, tracker: Tracker, action: Action) -> Any:
        """What TextWorld takes an offered action for."""
        state, noun = self._engine.state, action.noun
        if action.verb == "examine" and full_name(state, noun) != state.game.things[noun].name:
            return None  # the trace says "examining the raw potato", which matches none of its actions
        has_slots = state.game.logic.slots
        rooms = {"r": state.room} | ({"r'": state.game.rooms[state.room].exits[noun][0]} if action.verb == "go" else {})
        found = tracker.find(
            action, rooms, None if has_slots else (state.room, state.traits.get(noun), state.places.get(noun))
        )
        is_overfull = action.verb == "prepare" and has_slots and len(state.held) != state.used_slots
        if found is None or action.verb == "drink" or is_overfull:  # here TextWorld loses track of the game
            raise _Unsure
        return found

    def _prompt(self, score: int) -> str:
        state = self._engine.state
        return prompt(state, score, state.turns + self._hidden_turns + (not (state.won or state.lost)))

    def _report(self, feedback: str, command: str | None) -> GameState:
        turn, wanted = self._engine.turn, self._wanted
        report = GameState(self._constants, feedback=feedback, last_command=command, score=turn.score)
        report.update(won=turn.won, lost=turn.lost, done=turn.won or turn.lost, inventory=turn.inventory)
        report.update(description=self._room.strip(), admissible_commands=turn.commands[:], moves=self._moves)
        if self._tracker:
            report.update(self._tracker.report(wanted, turn.won, turn.lost))
        return report

    def _banner(self, game: Game) -> str:
        """What TextWorld's games print first. It is read from one of them."""
        if game.edition not in _banners:
            opening = self._hand_over().feedback
            self.close()
            _banners[game.edition] = opening[: opening.index("\n\n", opening.index("$")) + 2] if "$" in opening else ""
        return _banners[game.edition]

    def _hand_over(self) -> GameState:
        with TEXTWORLD_LOCK:
            self._real = textworld.start(str(_story_of(self._file)), self._wanted)
            self._latest = self._real.reset()
        for command in self._history:
            self._play_for_real(command)
        return self._latest

    def _play_for_real(self, command: str) -> GameState:
        if _UNSAFE.search(command):
            return GameState(self._latest, feedback=f"\n{_NO_VERB}\n\n>", last_command=command, done=False)
        with TEXTWORLD_LOCK:
            self._latest = self._real.step(command)[0]
        return self._latest


def _story_of(file: GameFile) -> Path:
    return file.path if file.path.suffix == ".z8" else compiled(read_json(file.path))


@lru_cache(maxsize=512)
def _doubtful_things(game: Game) -> frozenset[str]:
    """Those that the compiled game may take for another, even in a command that it offers."""
    with_article = (thing for thing, each in game.things.items() if re.match(r"(?i)(an?|some|the) ", each.name))
    return game.confusable.union(with_article)


@lru_cache(maxsize=512)
def _plain_words(game: Game) -> frozenset[str]:
    words = {word for thing in game.things.values() for word in thing.name.lower().split()}
    return frozenset({*words, *_LINKS, *OPPOSITES, "meal"} - {"a", "an", "some", "all", "and"})


def _is_plainly_unseen(state: State, words: list[str]) -> bool:
    """Whether each noun is a whole name, and none that is out of sight begins as one does that is in sight."""
    names = {thing.name.lower() for thing in state.game.things.values()}
    nouns = [noun.removeprefix("the ") for noun in re.split(" (?:from|on|into|with) ", " ".join(words), maxsplit=1)]
    return all(noun in names and (called(state, noun) or not called(state, noun.split()[0])) for noun in nouns)
