"""The house, its names and the ten quests, as in the paper's appendix C."""

from itertools import permutations, product
from typing import NamedTuple

COLOURS = {
    "train": "blue red brown white black".split(),
    "valid": "purple pink orange cyan ochre".split(),
    "test": "grey yellow vermilion crimson green".split(),
}
MATERIALS = {
    "train": "wooden gold silver bronze copper marble iron platinum oak ebony".split(),
    "valid": "plastic fabric cardboard brick stone".split(),
    "test": "metal clay ceramic paper diamond".split(),
}
# For each split: ((Color1, Color2), Material1)
DECORS = {split: list(product(permutations(COLOURS[split], 2), MATERIALS[split])) for split in COLOURS}

ROOMS = ("bedroom", "bathroom")
BEDROOM, BATHROOM = range(2)
CHEST_2, CHEST_1, SHELF, KEY_2, KEY_1, SHAMPOO = range(6)  # numbered by their colours
PORTABLES = (KEY_1, KEY_2, SHAMPOO)

VERBS = ("go", "take", "unlock", "open", "insert", "put")
NOUNS = ("west", "east", "key", "chest", "shelf", "shampoo")
ALL_COLOURS, ALL_MATERIALS = (tuple(word for words in each.values() for word in words) for each in (COLOURS, MATERIALS))
START, END = "<start>", "<end>"
WORDS = (END, START, *VERBS, "from", "with", "into", "on", *NOUNS, *ALL_COLOURS, *ALL_MATERIALS)
LONGEST_COMMAND = 6
CHOICES = 10


class Move(NamedTuple):
    """A command, by the things that it names. For `go`, `thing` is the room."""

    verb: str
    thing: int
    second: int | None = None


# A quest is won by the outcome of its last command; the way there follows from the house.
LAST_MOVES = (
    Move("insert", SHAMPOO, CHEST_1),
    Move("unlock", CHEST_2, KEY_2),
    Move("unlock", CHEST_1, KEY_1),
    Move("take", SHAMPOO, CHEST_2),
    Move("put", SHAMPOO, SHELF),
    Move("go", BATHROOM),
    Move("take", KEY_1, CHEST_2),
    Move("insert", KEY_2, CHEST_1),
    Move("insert", KEY_1, CHEST_1),
    Move("put", KEY_1, SHELF),
)


def form_of(command: str) -> str:
    """The command without its colours and materials."""
    return " ".join(word for word in command.split() if word not in (*ALL_COLOURS, *ALL_MATERIALS))
