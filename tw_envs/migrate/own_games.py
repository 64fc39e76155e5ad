"""The spaces of a run of format 1 on the user's own games. It stored only its vocabulary's hash."""

from collections.abc import Sequence

FORMAT_1_SIZES = {"max_commands": 64, "command_length": 12, "text_length": 512, "goal_length": 256}
_MARKS = 3  # for padding, unknown words and the separator


def format_1_words(words: Sequence[str]) -> Sequence[str]:
    """Given those of `complete_vocabulary`, which are two sorted runs: the first run."""
    return words[: next(place for place in range(_MARKS + 1, len(words)) if words[place] < words[place - 1])]
