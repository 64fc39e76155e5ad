"""Commands as players and language models type them, brought to their standard verbs."""

MOST_CHARACTERS = 200  # of one command
ARTICLES = frozenset(("the", "a", "an", "some"))
DIRECTIONS = {word: word for word in "north south east west northeast northwest southeast southwest up down".split()}
DIRECTIONS |= {word[0]: word for word in ("north", "south", "east", "west", "up", "down")}
DIRECTIONS |= {"ne": "northeast", "nw": "northwest", "se": "southeast", "sw": "southwest"}

_SYNONYMS = {
    "go": "walk, run",
    "look": "l",
    "inventory": "i, inv, take inventory",
    "examine": "x, read, check, describe, look at, l at",
    "take": "get, pick up, carry, hold",
    "drop": "put down, discard, throw",
    "close": "shut",
    "drink": "sip, swallow",
    "wait": "z",
}
_VERBS = {tuple(phrase.split()): verb for verb, phrases in _SYNONYMS.items() for phrase in phrases.split(", ")}


def standard_words(command: str) -> list[str]:
    """The words of a command in lower case, with an abbreviation or synonym replaced by its verb."""
    words = command.split()
    if len(words) > 2 and (words[0], words[-1]) in (("pick", "up"), ("put", "down")):
        words = [words[0], words[-1], *words[1:-1]]
    length = next((length for length in (2, 1) if tuple(words[:length]) in _VERBS), 0)
    if length:
        words = [_VERBS[tuple(words[:length])], *words[length:]]
    if words[:1] == ["look"] and words[1:]:
        return ["examine", *words[1:]] if words[1] != "around" else ["look"]
    if len(words) == 1 and words[0] in DIRECTIONS:
        words = ["go", *words]
    return ["go", DIRECTIONS[words[1]]] if len(words) == 2 and words[0] == "go" and words[1] in DIRECTIONS else words
