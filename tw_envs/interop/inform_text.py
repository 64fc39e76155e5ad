"""Lays out the native engine's replies as the interpreter prints them: blank lines, prompt and status line."""

import re

from ..engines.tw_make.game import CUT_BY, PORTABLES, Action, Edition
from ..engines.tw_make.state import State
from ..engines.tw_make.wording import filled_in, listed

_ENDING = re.compile(r"(.*?)(?:\n\n(Your score [^\n]*))?(?:\n\n(\*\*\* [^\n]*)\n\n(.*))?", re.DOTALL)
_INDENT = re.compile(r"\n +")  # which the interpreter drops
_SCREEN_WIDTH = 128
# With TextWorld's trace of actions on, the replies of these end in one more blank line.
_TRACED_LONGER = frozenset({"go", "look", "examine", "inventory", "take", "cook", "prepare", *CUT_BY})


def room_text(state: State) -> str:
    """Unlike the engine's, it keeps the empty paragraphs."""
    room = state.game.rooms[state.room]
    text, floor = _INDENT.sub("\n", f"{room.title}\n{filled_in(state, room.description)}"), _on_the_floor(state)
    return f"{text}\n\nThere is {listed(state, floor)} on the floor." if floor else text


def prompt(state: State, score: int, turn: int) -> str:
    return f">{' ' * (_SCREEN_WIDTH + (state.won or state.lost))}{state.game.rooms[state.room].title}{score}/{turn}"


def reply_text(state: State, action: Action, feedback: str, room: str, is_refusal: bool, is_traced: bool) -> str:
    """All that stands before the prompt. `state` and `room` are those after the action, and `feedback` the engine's."""
    reply, notice, banner, tally = feedback, None, None, None
    if "Your score " in feedback or state.won or state.lost:
        reply, notice, banner, tally = _ENDING.fullmatch(feedback).groups()  # type: ignore[union-attr]
    blank_lines = 2 + (is_traced and action.verb in _TRACED_LONGER)
    if action.verb == "take" and not action.second:
        blank_lines = 3
    elif is_refusal:
        blank_lines = 2 + (is_traced and action.verb == "take")
    elif action.verb in ("go", "look"):
        reply = "\n" * (action.verb == "go") + room
        blank_lines -= is_traced and bool(_on_the_floor(state))
    elif action.verb == "examine":
        written = filled_in(state, state.game.things[action.noun].description)
        if reply.endswith(written.strip()):
            reply += written[len(written.rstrip()) :]
    text = f"\n{reply}\n" + "\n" * blank_lines
    if notice:
        text += f"{notice}\n\n" + "\n" * bool(banner)
    if banner:
        menu = (
            "QUIT"
            if state.game.edition == Edition.GATA
            else "RESTART, RESTORE a saved game, QUIT or UNDO the last command"
        )
        text += f"{' ' * ((_SCREEN_WIDTH - len(banner)) // 2 - 1)}{banner}\n\n{tally}\n\n\nWould you like to {menu}?\n"
    return text


def _on_the_floor(state: State) -> list[str]:
    things = state.game.things
    return [thing for thing in state.contents[state.room] if things[thing].kind in PORTABLES]
