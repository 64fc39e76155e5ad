"""Sealed attribute questions: the house is worded first, and the answer is tossed for afterwards.

Each question has two worlds that differ in one attribute of one thing. The player is in one of them.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from ..common.dice import Dice
from ..engines.interface import Command, WorldEngine
from ..engines.native.engine import NativeEngine
from ..text.grammar import CONTENTS
from ..text.vocabulary import Packed
from ..world.description import CONTAINERS, HOLDERS, INVENTORY, SUPPORTERS, Passage, RoomWording, Thing, floor_of
from . import wording
from .catalogue import ATTRIBUTES
from .generator import QAitWorld
from .oracle import Oracle
from .questions import ATTRIBUTE_QUESTIONS, Question
from .scoring import StrictScore


class _Pair(NamedTuple):
    """What the thing in question is, with the attribute and without."""

    verb: str  # of the simplest test
    shared: str = ""  # the attributes that it has either way
    kind: str = "object"  # with the attribute
    rivals: Collection[str] = ()  # kinds of which a room has one at most, so that a verb's tool is never in doubt


_PAIRS = {
    "portable": _Pair("take"),
    "holder": _Pair("put", kind="supporter", rivals=SUPPORTERS),
    "openable": _Pair("open", kind="container", rivals=CONTAINERS),
    "edible": _Pair("eat", "portable"),
    "drinkable": _Pair("drink", "portable"),
    "cuttable": _Pair("slice", "portable"),
    "cookable": _Pair("cook", "portable edible"),  # or lists would call it raw
    "sharp": _Pair("slice", "portable"),
    "heat_source": _Pair("cook", kind="barbecue", rivals=("oven", "stove", "barbecue")),
}


@dataclass(frozen=True, eq=False)
class _TossedWorld(QAitWorld):
    """It reads as the house did before the toss, until something is put in or on the thing."""

    house: QAitWorld = field(kw_only=True)

    def word_room(self, room: int) -> RoomWording:
        title, passages = self.house.wording(room)
        for thing in self.veiled:
            name, kind, *_ = self.things[thing]
            if kind in HOLDERS and self.places[thing] == floor_of(room):
                say = wording.vocabulary().phrase
                filled = say("{} the {} you see {}.", say("In" if kind in CONTAINERS else "On"), say(name), CONTENTS)
                passages = (*passages, Passage(thing, "", filled=filled))
        return RoomWording(title, passages)

    def word_thing(self, thing: int) -> Packed:
        return self.house.word_thing(thing)


class Toss(NamedTuple):
    question: Question
    world: QAitWorld
    twin: QAitWorld  # where the answer is the other one


def toss(dice: Dice, house: QAitWorld) -> Toss:
    attribute = dice.pick(ATTRIBUTES)
    thing = dice.pick([each for each in house.renamed if _could_have(house, each, _PAIRS[attribute])])
    has_it = dice.random() < 0.5
    name, answer = house.things[thing].name, "yes" if has_it else "no"
    question = Question(ATTRIBUTE_QUESTIONS[attribute], name, thing, answer, attribute)
    return Toss(question, _world(house, thing, attribute, has_it), _world(house, thing, attribute, not has_it))


def _could_have(house: QAitWorld, thing: int, pair: _Pair) -> bool:
    place = house.places[thing]
    if "portable" in pair.shared:
        return True
    return place < INVENTORY and not any(house.things[other].kind in pair.rivals for other in house.contents[place])


def _world(house: QAitWorld, thing: int, attribute: str, has_it: bool) -> QAitWorld:
    pair = _PAIRS[attribute]
    attributes = frozenset([*pair.shared.split(), *([attribute] if has_it else [])])
    kind = pair.kind if has_it else "object" if "portable" in attributes else "fixture"
    things = (*house.things[:thing], Thing(house.things[thing].name, kind, attributes), *house.things[thing + 1 :])
    closed = house.closed | {thing} if kind in CONTAINERS else house.closed
    world = object.__new__(_TossedWorld)  # the constructor would work out again what the house already has
    vars(world).update(vars(house), things=things, closed=closed, veiled=frozenset({thing}), house=house, _wordings={})
    return world


class _TwinEngine(NativeEngine):
    """It leaves a room unworded unless the thing in question is there, since nothing else can differ."""

    thing: int

    def is_away(self) -> bool:
        return self.state.room_of(self.thing) not in (self.state.room, None)

    def _describe(self) -> Packed:
        return "" if self.is_away() else super()._describe()


class SealedScore(StrictScore):
    """Evidence is anything shown that the twin world, played alike, would have shown differently."""

    def __init__(self, engine: WorldEngine, question: Question, twin: QAitWorld) -> None:
        assert question.thing is not None
        self._twin: Any = _TwinEngine(engine.vocabulary)  # in a score that is only kept, what that saved
        self._twin.thing = question.thing
        self._twin.start(twin)
        super().__init__(engine, question)

    def copy(self, engine: Any) -> Self:
        score = super().copy(engine)
        if engine is None:
            score._twin = self._twin.save()
        else:
            score._twin = _TwinEngine(engine.vocabulary)
            score._twin.thing = self.question.thing
            score._twin.restore(self._twin)
        return score

    def _has_evidence(self, thing: int, command: Command) -> bool:
        if not self._steps:
            return False
        otherwise = self._twin.play(command), self._twin.description
        return otherwise != (self._feedback, self._engine.description) and not self._twin.is_away()


class SealedOracle(Oracle):
    """It runs the same experiment whatever the answer, so its commands give nothing away."""

    def experiment(self, thing: int, attribute: str) -> Command:
        verb = _PAIRS[attribute].verb
        if attribute == "heat_source":
            return self._cook_with(thing)
        if attribute != "sharp":
            return self.approach(thing) or self._command(verb, thing)
        for rival in self._having("sharp"):
            if rival != thing and self._state.holds(rival):
                return self._command("drop", rival)
        food = self._nearest("cuttable", self._state.cut)
        return self._hold(thing) or self.approach(food) or self._command(verb, food)
