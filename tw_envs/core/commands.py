"""Commands as people type them."""

import string

from ..common.checks import UsageError

_ARTICLES = frozenset(("the", "a", "an", "some"))
_LINKS = frozenset("at from in inside into off on onto out over through to under up with".split())
_OPENING, _CLOSING = (string.whitespace + "\"'`" + marks for marks in (">", ".!"))


def typed_words(command: str) -> list[str]:
    """The words of a command, less capitals, a prompt, quotation marks and closing marks."""
    if not isinstance(command, str):
        raise UsageError(f"The command {command!r} has no action: give a string.")
    return " ".join(command.lower().split()).lstrip(_OPENING).rstrip(_CLOSING).split()


def command_words(command: str) -> list[str]:
    """`typed_words` less the articles. These follow a verb or a preposition, so `keycard A` keeps its letter."""
    words = typed_words(command)
    return [
        word
        for place, word in enumerate(words)
        if not (word in _ARTICLES and place < len(words) - 1 and (place <= 1 or words[place - 1] in _LINKS))
    ]
