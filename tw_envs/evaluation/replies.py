"""What a player may return for a history, besides a plain string."""

from dataclasses import dataclass
from typing import Self


class Reply(str):
    """A player's text, with the tokens that it cost. `evaluate_player` adds these up for each game."""

    prompt_tokens: int
    completion_tokens: int

    def __new__(cls, text: str, prompt_tokens: int = 0, completion_tokens: int = 0) -> Self:
        reply = super().__new__(cls, text)
        reply.prompt_tokens, reply.completion_tokens = prompt_tokens, completion_tokens
        return reply


@dataclass(frozen=True)
class Fault:
    """In place of a reply that could not be had, as when a server fails. The game is put aside, and not scored.

    :param reason: One line for the user.
    """

    reason: str
