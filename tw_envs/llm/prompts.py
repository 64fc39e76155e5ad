"""Histories as a model's tokens. Scoring and both kinds of training get them here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jinja2

from ..common.checks import UsageError
from ..wrappers.chat import History
from .context import fitted, without_system_role

Tokens = list[int]


class Prompts:
    """Writes prompts of at most `room` tokens in a tokenizer's chat template, or as plain text if it has none."""

    def __init__(self, tokenizer: Any, room: int, turns: int | None, template: Mapping[str, Any] | None) -> None:
        self.tokenizer, self.room, self.turns, self.template = tokenizer, room, turns, dict(template or {})
        probe = [{"role": "system", "content": "The task."}, {"role": "user", "content": "A room."}]
        self._has_system_role = True
        try:
            self._has_system_role = "The task." in self.text(probe)
        except jinja2.TemplateError:
            self._has_system_role = False
        self._opens_thought = self.text(probe).rstrip().endswith("<think>")

    def text(self, history: History) -> str:
        """The prompt after a message of the game, or the finished conversation after one of the player."""
        asks = history[-1]["role"] == "user"
        if self.tokenizer.chat_template:
            messages = history if self._has_system_role else without_system_role(history)
            options = {**self.template, "add_generation_prompt": asks, "tokenize": False}
            return str(self.tokenizer.apply_chat_template(messages, **options))
        texts = [
            f"Your command: {each['content']}" if each["role"] == "assistant" else each["content"] for each in history
        ]
        return "\n\n".join([*texts, "Your command:" if asks else ""])

    def tokens(self, history: History) -> Tokens:
        # A chat template writes the special tokens itself.
        adds_special = not self.tokenizer.chat_template
        return list(self.tokenizer.encode(self.text(history), add_special_tokens=adds_special, verbose=False))

    def shown(self, history: History, spare: int = 0) -> History:
        """What the model is shown of `history`, which leaves `spare` tokens of the room free."""
        kept = fitted(history, lambda each: len(self.tokens(each)) + spare <= self.room, self.turns)
        if kept is None:
            needed = len(self.tokens([history[0], history[-1]])) + spare
            raise UsageError(
                f"The task and one text of the game take {needed} tokens, and the context has room for {self.room}: "
                "give a larger context or shorter replies, or pass offer=False."
            )
        return kept

    def __call__(self, history: History) -> Tokens:
        return self.tokens(self.shown(history))

    def reply(self, written: Tokens, stops: set[int]) -> str:
        """Special tokens stay, since some mark thoughts. So does the start of a thought that the template wrote."""
        text: str = self.tokenizer.decode(written[:-1] if written[-1] in stops else written)
        if not self.tokenizer.chat_template:  # nothing teaches such a model to stop
            return text.strip().partition("\n")[0]
        return f"<think>{text}" if self._opens_thought else text


@dataclass
class Stretch:
    """Turns that can be learned as one sequence, because each prompt carries on from the reply before it."""

    tokens: Tokens = field(default_factory=list)
    is_own: list[int] = field(default_factory=list)  # 1 where the model wrote the token


def add_turn(stretches: list[Stretch], prompt: Tokens, written: Tokens) -> None:
    """A prompt that lost old turns, or in which the template rewrote them, starts a new stretch."""
    if not stretches or prompt[: len(stretches[-1].tokens)] != stretches[-1].tokens:
        stretches.append(Stretch())
    stretch = stretches[-1]
    stretch.is_own += [0] * (len(prompt) - len(stretch.tokens)) + [1] * len(written)
    stretch.tokens = prompt + written


def context_of(model: Any, tokenizer: Any) -> int:
    """The most tokens that a model reads. A tokenizer that does not know names a huge number."""
    config = model.config.get_text_config()
    return int(getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length)
