"""Builds a vocabulary for the user's games."""

from ..text.vocabulary import Vocabulary
from .files import Files, GameFile, find_games, inspect_game
from .wording import challenge_words, released_common_words


def released_vocabulary(files: Files) -> Vocabulary:
    """The vocabulary that release 0.1.0 built for these games, which a model saved with it needs.

    :param files: A `.z8` file, a folder, a pattern, or a list of these.
    """
    return Vocabulary(_released(_inspected(files)))


def complete_vocabulary(files: Files) -> Vocabulary:
    """All that these games can print, and the words of TextWorld's challenges, for games that are held out.

    It starts with the words of `released_vocabulary`, under the same ids.

    :param files: A `.z8` file, a folder, a pattern, or a list of these.
    """
    games = _inspected(files)
    return Vocabulary([*_released(games), *sorted(challenge_words().union(*(game.own_words for game in games)))])


def default_vocabulary(files: Files) -> Vocabulary:
    """The released vocabulary, so that saved models still fit, unless it lacks a word of these very games."""
    released = released_vocabulary(files)
    lacks_a_word = any(word not in released.ids for game in _inspected(files) for word in game.own_words)
    return complete_vocabulary(files) if lacks_a_word else released


def _inspected(files: Files) -> list[GameFile]:
    return [inspect_game(story) for story in find_games(files)]


def _released(games: list[GameFile]) -> list[str]:
    return sorted(released_common_words().union(*(game.released_words for game in games)))
