"""Every name that a QAit world can hold, in the proportions of the original's catalogue."""

from importlib import resources

from ..world.description import Thing

ROOMS = tuple(
    "kitchen pantry livingroom bathroom bedroom backyard garden shed driveway street corridor supermarket".split()
)
SEARCH_VERBS = ("go", "open", "examine", "inventory", "wait")
VERBS = (*SEARCH_VERBS, *"take drop close eat drink slice chop dice cook put insert lock unlock enter".split())
ATTRIBUTES = tuple("portable holder openable edible drinkable cuttable cookable sharp heat_source".split())


def _things(kind: str, attributes: str, names: str, article: str = "") -> tuple[Thing, ...]:
    """`names` is like "oak/tall wardrobe, crate": each word before a noun makes one name."""
    things = []
    for entry in names.split(","):
        adjectives, _, noun = entry.strip().rpartition(" ")
        for adjective in adjectives.split("/"):
            things.append(Thing(f"{adjective} {noun}".strip(), kind, frozenset(attributes.split()), article))
    return tuple(things)


BY_KIND = {
    "barbecue": _things(
        "barbecue",
        "heat_source",
        "charcoal/tall/sooty barbecue, ceramic/electric/humming grill, bronze/clay/sooty brazier,"
        "brick/gas/steel smoker",
    ),
    "container": _things(
        "container",
        "holder openable",
        "black/white/blue/steel fridge, oak/painted/steel cabinet, leather/black/oak trunk",
    ),
    "door": _things(
        "door",
        "openable",
        "aluminium/fiberglass/oak/sliding/painted/screen/steel/arched/creaky/frosted door,"
        "plastic/iron/bamboo/rusty/wicker/tall gate",
    ),
    "food": (
        *_things(
            "food",
            "portable edible cuttable cookable",
            "red/green/yellow apple, red/green/yellow/orange pepper, red/white/pickled onion,"
            "orange/purple carrot, red/cherry tomato, green/ripe pear, mushroom, banana",
        ),
        *_things("food", "portable drinkable", "grape/lime/peach juice, iced/mint tea, milk, water, cider", "some"),
        *_things("food", "portable cuttable cookable", "red/purple/sweet potato, lamb/beef/tuna steak"),
        *_things("food", "portable edible", "black/green olive, raisin, almond"),
        *_things("food", "portable cookable", "brown/duck egg, prawn, dumpling"),
        *_things("food", "portable edible cuttable", "lettuce, melon"),
        *_things("food", "portable", "black/pink peppercorn, nutmeg"),
    ),
    "key": _things("key", "portable", "brass/iron/silver/tiny/steel key"),
    "object": (
        *_things("object", "portable sharp", "carving/folding/silver knife"),
        *_things(
            "object",
            "portable",
            "chipped/blue/enamel mug, chipped/china/white plate, clay/china/bamboo bowl,"
            "silver/bent/wooden spoon, dusty/red/leather book, wax/white candle, brass/dusty lantern,"
            "damp/striped/cotton towel, woollen/striped/cotton sock, rubber/muddy boot, straw/woollen hat,"
            "rubber/wooden mallet, rusty/muddy trowel, black/folding umbrella, blue/red/tiny pencil",
        ),
    ),
    "oven": _things("oven", "holder openable heat_source", "white/electric/black/steel oven"),
    "supporter": _things(
        "supporter",
        "holder",
        "oak/round/marble/folding table, marble/tiled/long counter, pine/narrow/dusty shelf,"
        "velvet/leather/sagging sofa, narrow/sagging/brass bed, wicker/plastic/velvet chair,"
        "stone/wooden/long bench, walnut/battered desk, round/wobbly stool, steel/wire rack,"
        "walnut/painted dresser, wire/creaky trolley, marble/stone pedestal, wooden/plastic pallet, wobbly workbench",
    ),
    "stove": _things("stove", "holder heat_source", "gas/iron/white stove, electric/greasy/black hob"),
}
THINGS = tuple(thing for things in BY_KIND.values() for thing in things)
NOUNS = tuple(sorted({thing.noun for thing in THINGS}))

# As in the original, a food's first word is part of its name and not an adjective.
ADJECTIVES = tuple(sorted({thing.name.split()[0] for thing in THINGS if thing.kind != "food"}))

# What the original variant's "no" questions ask about: besides the catalogue, names that no world holds.
ASKABLE_NAMES = tuple(
    dict.fromkeys(
        (
            *(thing.name for thing in THINGS),
            *(noun for noun in NOUNS if noun not in ("gate", "hob", "trunk")),
            *(f"{adjective} door" for adjective in "black blue bronze marble pine stone walnut white".split()),
        )
    )
)

MADE_UP = tuple(resources.files(__package__).joinpath("made_up_names.txt").read_text("utf-8").split())
_STRICT_MADE_UP = {"train": MADE_UP[:100], "valid": MADE_UP[100:130], "test": MADE_UP[130:]}


def made_up_names(variant: str, split: str) -> tuple[str, ...]:
    """The original shares one pool between its splits."""
    return _STRICT_MADE_UP["train" if variant == "original" else split]
