"""Small games in the forms that other projects publish."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock
from making import game_file


def glulx_copy(name, folder):
    """One of `making`'s games in `folder`, as the `.ulx` and `.json` that older TextWorld wrote."""
    from textworld.generator.inform7.world2inform7 import I7_DEFAULT_PATH

    story, inform = game_file(name).with_suffix(".glulx"), Path(I7_DEFAULT_PATH) / "share/inform7"
    with FileLock(story.with_suffix(".lock")), tempfile.TemporaryDirectory() as project:
        if not story.exists():
            for part in ("Source", "Build"):
                os.mkdir(f"{project}/{part}")
            shutil.copy(story.with_suffix(".ni"), f"{project}/Source/story.ni")
            Path(project, "uuid.txt").touch()
            options = ["--internal", inform / "Internal", "--format=.ulx", "--project", project]
            subprocess.check_output([inform / "Compilers/ni", *options])
            subprocess.check_output([inform / "Compilers/inform6", "-E2wSGF0", f"{project}/Build/auto.inf", story])
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(story.with_suffix(".json"), folder)
    return Path(shutil.copy(story, folder / f"{name}.ulx"))


def dressing(folder):
    """A bare `.json` with a rule of its own, which Inform's library answers."""
    rules = """
type hat : o {
    predicates { worn(hat); }
    rules {
        don :: in(hat, I) -> worn(hat);
        doff :: worn(hat) -> in(hat, I);
    }
    inform7 {
        type { kind :: "hat-like"; definition :: "hat-like is wearable."; }
        predicates { worn(hat) :: "The player wears the {hat}"; }
        commands {
            don :: "don {hat}" :: "wearing the {hat}";
            doff :: "doff {hat}" :: "taking off the {hat}";
        }
    }
}
"""
    maker = _maker(_usual_logic() + rules)
    maker.set_player(hall := maker.new_room("hall"))
    hall.add(maker.new(type="hat", name="fedora"))
    maker.build().save(folder / "dressing.json")
    return folder / "dressing.json"


def tidying(folder, logic=None):
    """A bare `.json` in which things must be put away with two hands, as in TextWorld Commonsense."""
    from textworld.generator.game import Event, Quest

    maker = _maker(logic or _tidying_logic())
    bedroom, kitchen = maker.new_room("bedroom"), maker.new_room("kitchen")
    maker.new_door(maker.connect(bedroom.east, kitchen.west), "screen door").add_property("closed")
    kinds = {"wardrobe": "c", "fridge": "c", "TV stand": "s", "white socks": "o", "white skirt": "o", "milk": "f"}
    wardrobe, fridge, stand, socks, skirt, milk = (maker.new(type=kind, name=name) for name, kind in kinds.items())
    socks.infos.indefinite = "a pair of"
    wardrobe.add_property("open")
    fridge.add_property("closed")
    bedroom.add(wardrobe, stand, milk)
    kitchen.add(fridge, skirt)
    maker.inventory.add(socks)
    maker.set_player(bedroom)
    for state in ("used", "free"):
        maker.nowhere.append(slot := maker.new(type="slot", name=""))
        slot.add_property(state)
    places = {socks: [("in", wardrobe), ("on", stand)], skirt: [("in", wardrobe)], milk: [("in", fridge)]}
    maker.quests = [
        Quest(win_events=[Event(conditions={maker.new_fact(how, thing, place)}) for how, place in right], reward=1)
        for thing, right in places.items()
    ]
    game = maker.build()
    game.objective = "Put things away."
    game.save(folder / "tidying.json")
    return folder / "tidying.json"


def _maker(logic):
    import textworld
    from textworld.generator import KnowledgeBase
    from textworld.logic import GameLogic

    options = textworld.GameOptions()
    options.seeds = 0
    options.kb = KnowledgeBase(GameLogic.parse(logic), KnowledgeBase.default().text_grammars_path)
    return textworld.GameMaker(options)


def _usual_logic():
    from textworld.generator import KnowledgeBase

    return KnowledgeBase.default().logic.serialize()


def _tidying_logic():
    """TextWorld's own rules with slots, and without eating, `inventory`, or a look at doors and at what is held."""
    logic = re.sub(r"(?m)^ *(eat|inventory|examine/[Id]) ::.*$", "", _usual_logic())
    logic = re.sub(r"(?m)^( *take\S* +:: \$.*) (-> .*);", r"\1 & free(slot) \2 & used(slot);", logic)
    logic = re.sub(r"(?m)^( *(?:drop|insert|put) +:: \$.*) (-> .*);", r"\1 & used(slot) \2 & free(slot);", logic)
    more = '"When play begins, increase the carrying capacity of the player by 1."'
    slots = f"""
type slot {{
    predicates {{ free(slot); used(slot); }}
    inform7 {{
        type {{ kind :: "thing"; }}
        predicates {{ free(slot) :: {more}; used(slot) :: {more}; }}
        code :: \"\"\"
            The carrying capacity of the player is 0.
        \"\"\";
    }}
}}
"""
    return logic.replace("food is edible.", "") + slots
