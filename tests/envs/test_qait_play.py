"""QAit's rules and scores, in a small house laid out by hand."""

import pytest
from playing import QAIT, make

from tw_envs.qait import env as env_module
from tw_envs.qait.catalogue import THINGS
from tw_envs.qait.generator import QAitWorld
from tw_envs.qait.questions import Question
from tw_envs.world.description import DOORWAY, INVENTORY, floor_of

KITCHEN, SHED = floor_of(0), floor_of(1)
PLACES = {
    "oak door": DOORWAY,
    "black oven": KITCHEN,
    "round table": KITCHEN,
    "red potato": KITCHEN,
    "brass key": KITCHEN,
    "iron key": KITCHEN,
    "carving knife": 2,
    "prawn": 1,
    "milk": INVENTORY,
    "oak trunk": SHED,
    "melon": 9,
    "tall barbecue": SHED,
}
NAMES = list(PLACES)
MADE_UP = {"melon": "laping", "milk": "aque", "tall barbecue": "pinic", "carving knife": "tabalt"}


@pytest.fixture
def start(monkeypatch):
    def start(question="attribute", about="melon", answer="yes", attribute="", rename=False, **arguments):
        by_name = {thing.name: thing for thing in THINGS}
        names = MADE_UP if rename else {}
        things = tuple(by_name[name]._replace(name=names.get(name, name)) for name in NAMES)
        exits = ((-1, -1, 1, -1), (-1, -1, -1, 0))
        doors, closed = {(0, 2): 0, (1, 3): 0}, frozenset({0, 1, 9})
        world = QAitWorld(
            "house", exits, 0, things, tuple(PLACES.values()), doors, closed, room_names=("kitchen", "shed")
        )
        thing = NAMES.index(about) if about in NAMES else None
        asked = Question("is {} edible ?", names.get(about, about), thing, answer, attribute)
        monkeypatch.setitem(env_module.QUESTIONS, question, lambda *_: asked)
        env = make(QAIT, question=question, **arguments)
        env.start_world(world)
        return env

    return start


def play(env, commands):
    """The last step's result."""
    return [env.step(env.action_from(command)) for command in commands.split(", ")][-1]


TO_THE_TRUNK = "open door, go east, open trunk"
REPLIES = {
    "take melon": "You can't see any such thing.",
    "take key": "Which do you mean, the brass key or the iron key?",
    "take iron key, take key": "(the brass key) You pick up the brass key from the ground.",
    "take iron key, drop key": "(the iron key) You drop the iron key on the ground.",
    "take black key": "I only understood you as far as wanting to take the black oven.",
    "open north": "You must name something more substantial.",
    "go east": "You have to open the oak door first.",
    "open door, enter door": "",
    "go table": "That's not something you can enter.",
    "take table": "That's fixed in place.",
    "take prawn": "The black oven isn't open.",
    "take knife": "You take the carving knife from the round table.",
    "drop knife": "You haven't got that.",
    "open oven": "You open the black oven, revealing a raw prawn.",
    "close oven": "That's already closed.",
    "eat potato": "You should cook the red potato first.",
    "eat knife": "That's plainly inedible.",
    "drink potato": "You cannot drink the red potato.",
    "drink milk, inventory": "Inventory. You are carrying nothing.",
    "slice milk": "Can only cut cuttable food.",
    "cook milk": "The milk is not cookable.",
    "slice potato": "Cutting something requires something sharp like a knife.",
    "take knife, dice potato": "You need to take the red potato first.",
    "take knife, take potato, dice potato": "You dice the red potato using the carving knife.",
    "take knife, take potato, dice potato, chop potato": "The red potato has already been diced.",
    "cook potato": "The red potato has to be in your inventory or placed on or in a source of heat.",
    "open oven, cook prawn": "You roast the prawn using the black oven.",
    "take potato, cook potato, inventory": "Inventory. You are carrying: a roasted red potato and some milk.",
    "take potato, cook potato, eat potato": "You eat the red potato. Not bad.",
    "take potato, cook potato, cook potato, eat potato": "That's plainly inedible.",
    "put milk": "(on the round table) You put the milk on the round table.",
    "insert milk": "(in the black oven) The black oven is closed.",
    "open door, go east, put milk": "What do you want to put the milk on?",
    "lock table": "That doesn't seem to be something you can lock.",
}


@pytest.mark.parametrize(("commands", "reply"), REPLIES.items())
@pytest.mark.parametrize("backend", ["native", "textworld"])
def test_replies(start, commands, reply, backend):
    env = start(backend=backend)
    play(env, commands)
    assert env.sections()[3] == reply


def test_masks_offer_what_the_text_and_the_inventory_name(start):
    env = start(question="location")
    offered = {
        slot: {word for word, on in zip(words, env.action_masks()[columns], strict=True) if on}
        for (slot, words), columns in zip(env.action_space.slots.items(), env.action_space.columns, strict=True)
    }
    assert offered["verb"] == {"go", "open", "examine", "inventory", "wait"}
    assert offered["modifier"] == {"", "oak", "black", "round", "brass", "iron", "carving"}  # "red" is a food's
    assert offered["noun"] == set("north south east west door oven table potato key knife milk".split())
    play(env, "take knife")
    assert env.sections()[3] == "That's not a verb I recognise."


def test_novelty_is_paid_for_each_new_pair_of_room_and_inventory(start):
    env = start()
    commands = ["inventory", "open door", "close door", "drink milk", "open door"]
    assert [play(env, command)[1] for command in commands] == [0, 0.1, 0, 0.1, 0.1]


@pytest.mark.parametrize(
    ("question", "about", "answer", "commands", "original", "strict"),
    [
        ("location", "milk", "inventory", "examine milk", 0, 1),
        ("location", "milk", "inventory", "inventory", 1, 1),
        ("location", "brass key", "kitchen", "open door, go east", 0, 1),
        ("existence", "melon", "yes", "examine melon", 0, 0),  # typing a name is not finding it
        ("existence", "melon", "yes", TO_THE_TRUNK, 1, 1),
        ("existence", "red apple", "no", "open door, go east", 1 / 2, 1 / 3),
        ("existence", "red apple", "no", TO_THE_TRUNK, 1, 2 / 3),  # the oven is still shut
    ],
)
def test_sufficient_information(start, question, about, answer, commands, original, strict):
    for variant, expected in (("original", original), ("strict", strict)):
        env = start(question, about, answer, variant=variant)
        _, reward, terminated, _, info = play(env, f"{commands}, answer {answer}")
        assert reward == info["sufficient_information"] == pytest.approx(expected)
        assert (terminated, info["is_success"], info["answer"]) == (True, True, answer)


@pytest.mark.parametrize(
    ("about", "attribute", "answer", "commands", "original", "strict"),
    [
        ("melon", "edible", "yes", f"{TO_THE_TRUNK}, take laping, eat laping", True, True),
        ("melon", "edible", "yes", f"{TO_THE_TRUNK}, take laping, eat laping, inventory", False, True),
        ("melon", "edible", "yes", f"{TO_THE_TRUNK}, eat laping", False, True),
        ("melon", "edible", "yes", TO_THE_TRUNK, False, False),
        ("milk", "drinkable", "yes", "inventory, drink aque", False, True),
        ("milk", "drinkable", "yes", "drop aque, take aque, drink aque", True, True),
        ("tall barbecue", "heat_source", "yes", "take potato, open door, go east, cook potato", True, True),
        ("tall barbecue", "heat_source", "yes", "open door, go east, go west, take potato, cook potato", False, False),
        ("tall barbecue", "edible", "no", "open door, go east, take pinic", True, True),
        ("carving knife", "sharp", "yes", "take tabalt, take potato, slice potato", True, True),
        ("carving knife", "cookable", "no", "cook tabalt", False, True),
        ("carving knife", "cookable", "no", "take tabalt, cook tabalt", True, True),
    ],
)
def test_attribute_evidence(start, about, attribute, answer, commands, original, strict):
    for variant, is_credited in (("original", original), ("strict", strict)):
        env = start("attribute", about, answer, attribute, rename=True, variant=variant)
        information = play(env, f"{commands}, wait")[4]["sufficient_information"]
        assert (1.1 if is_credited else 0) <= information <= (1.2 if is_credited else 0.2) + 1e-9


def test_the_last_step_answers_whatever_the_verb(start):
    for answer, reward in (("yes", 1), ("no", 0)):
        env = start("existence", max_steps=2, reward="answer", bonus=0)
        action = env.action_from("open door")
        action[3] = env.action_from(f"answer {answer}")[3]
        assert env.step(action)[1:4] == (0, False, False)
        assert env.step(action)[1:4] == (reward, True, False)


@pytest.mark.parametrize(
    "command", ["answer fridge", "go red north", "open", "open oak oak door", "take unicorn", "look"]
)
def test_a_command_without_an_action_is_named(command):
    with pytest.raises(ValueError, match=f"{command!r} has no action"):
        make(QAIT).action_from(command)
