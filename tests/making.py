"""Makes the TextWorld games that the tests play. Each is compiled once in a run, when it is first asked for."""

import os
import re
from pathlib import Path

from filelock import FileLock

from tw_envs.cooking.generator import Skills, generate


def game_file(name):
    """The `.z8` of one of this module's games, with its `.json` beside it."""
    from textworld.generator.inform7 import compile_inform7_game, generate_inform7_source

    story = Path(os.environ["TW_ENVS_CACHE"]).with_name("made") / f"{name}.z8"
    story.parent.mkdir(exist_ok=True)
    with FileLock(story.with_suffix(".lock")):
        if not story.exists():
            game = globals()[name]()
            source = generate_inform7_source(game)
            game.save(story.with_suffix(".json"))
            compile_inform7_game({"older": _as_in_2021, "gata": _as_in_2019}.get(name, str)(source), str(story))
    return story


def _options(seed):
    import textworld

    options = textworld.GameOptions()
    options.seeds, options.kb = seed, textworld.generator.KnowledgeBase.default()
    return options


def _challenge(name, seed, **settings):
    from textworld.challenges import CHALLENGES

    return CHALLENGES[name][1](settings, _options(seed))


def treasure():
    return _challenge("tw-treasure_hunter", 3, level=12)


def aimless():
    return _challenge("tw-simple", 5, rewards="sparse", goal="none", test=False)


def simple():
    return _challenge("tw-simple", 5, rewards="dense", goal="detailed", test=False)


def coin():
    return _challenge("tw-coin_collector", 8, level=103)


def custom():
    import textworld

    options = _options(21)
    options.nb_rooms, options.nb_objects, options.quest_length = 2, 14, 4
    options.grammar.include_adj = options.grammar.blend_descriptions = True
    return textworld.generator.make_game(options)


def kitchen():
    """One room, so the words of the other rooms are missing."""
    return generate(Skills(recipe=2, take=1, open=True, cook=True, cut=True), "train", 0)


def overfull():
    """The player starts with more things than slots, and there is something to drink."""
    return generate(Skills(recipe=3, take=1, go=12, cut=True, drop=True), "train", 40)


def keycards():
    """Names within other names, an empty description, a reward of 149 and a penalty."""
    import textworld
    from textworld.generator.game import Event, Quest

    maker = textworld.GameMaker(_options(0))
    hall, vault = maker.new_room("hall"), maker.new_room("vault")
    door = maker.new_door(maker.connect(hall.east, vault.west), "gate")
    names = {"keycard": "k", "keycard A": "k", "box": "c", "A box": "c", "table": "s", "low table": "s"}
    things = {name: maker.new(type=kind, name=name) for name, kind in (names | {"pie": "f", "apple pie": "f"}).items()}
    things["box"].infos.desc = ""
    for thing, position, key in ((door, "locked", "keycard A"), (things["box"], "closed", "keycard")):
        thing.add_property(position)
        maker.add_fact("match", things[key], thing)
    things["A box"].add_property("open")
    hall.add(*things.values())
    maker.set_player(hall)

    def quest(*fact, **options):
        return Quest(win_events=[Event(conditions={maker.new_fact(*fact)})], **options)

    maker.quests = [
        quest("eaten", things["pie"], reward=-23, optional=True),
        quest("on", things["keycard"], things["low table"], reward=1100, optional=True),
        quest("at", maker.player, vault, reward=149),
    ]
    game = maker.build()
    game.objective = "Get into the vault."
    return game


def older():
    """Compiled as TextWorld did in 2021."""
    return _challenge("tw-treasure_hunter", 1, level=1)


def gata():
    """With the rules of GATA's games, and compiled as they were in 2019."""
    import textworld

    data = generate(Skills(recipe=2, take=2, go=6, open=True, cook=True, cut=True, drop=True), "train", 1).serialize()
    logic = re.sub(r"(reverse_)?rules {\s*look ::[^}]*}|commands {\s*look ::[^}]*}", "", data["KB"]["logic"])
    logic = re.sub(r"inventory :: (at|inv).*|(south|east)_of\S*\(.*\) = .*", "", logic)
    logic = re.sub(r"go/west +:: at.*", r"\g<0>\nlook :: at(P, r) -> at(P, r);", logic)
    data["KB"]["logic"] = re.sub(r'go/west :: "go.*', r'\g<0>\nlook :: "look" :: "looking";', logic)
    return textworld.Game.deserialize(data)


def _as_in_2021(source):
    source = source.replace("turn[s]", "turn(s)").replace("You scored a total of", "You scored")
    return re.sub(r"if quest\d+ completed is true.*:(?=\s+end the story finally)", "if score is maximum score:", source)


def _as_in_2019(source):
    for new, old in {
        "The print standard inventory rule is not listed in any rulebook.": "",
        "Carry out taking inventory (this is the new print inventory rule)": "This is the spare rule",
        'of the inventory:\n\tsay "You are carrying: "': 'of the inventory:\n\tsay "Inventory:[line break]"',
        "extra moves command": "spare",
        "tw-extra-infos moves": "tw-spare",
        "Carry out tracing the actions:\n\tDecrease turn count by 1;": "Carry out tracing the actions:",
        "eat edible food": "cook cookable food with something",
    }.items():
        assert new in source
        source = source.replace(new, old)
    menu = ("RESTART", "RESTORE a saved game", "UNDO the last command")
    rows = (
        f'choose row with a final question wording of "{each}" in the Table of Final Question Options' for each in menu
    )
    rule = "When play begins:\n" + ";\n".join(f"\t{row};\n\tblank out the whole row" for row in rows)
    return f"{_as_in_2021(source)}\n\n{rule}.\n"
