"""Words furnished rooms from TextWorld's house grammar."""

from functools import cache

from ..common.dice import Dice
from ..text.grammar import BREAK, DIRECTION, STATE, Grammar, Name
from ..text.vocabulary import Vocabulary
from .description import CONTAINERS, DIRECTIONS, HOLDERS, NO_EXIT, Passage, RoomWording, Thing, World, floor_of

# These cut the grammar's Inform conditions into forms that an engine chooses between. A holder's
# adjective is always given, since questions and masks need it.
_RULES = """
inform7:(state)
inform7A:(state)
i7_closed/open:(state)
i7_list_in:(contents)
container:#room_desc_(c)_1_name#
container_filled:#opencontainer##suffix#
supporter:#room_desc_(s)_1_noun# The (name-n) is (name-adj).;#room_desc_(s)_1_name#
supporter_empty:#emptysupporter##suffix_(s)_end_angry#
supporter_filled:#on_top##suffix_(s)_end#
on_top:On the (name) #how_see_u# (contents);On the (name) #how_see_u# (contents);#seen_on_top#
seen_on_top:On the (name) #how_see_u# (contents);You see (contents) on the (name-n)
"""
_EXITS = sorted(zip(DIRECTIONS, range(4), strict=True))  # TextWorld lists them in alphabetical order


class House(Grammar):
    def __init__(self, vocabulary: Vocabulary, own_rules: str) -> None:
        super().__init__(vocabulary, _RULES + own_rules)
        self._say = cache(vocabulary.phrase)
        self._names: dict[str | tuple[str, str], Name] = {}

    def describe_room(self, dice: Dice, world: World, room: int, name: str) -> RoomWording:
        say, expand, random, things = self._say, self.expand, dice.random, world.things
        passages = [Passage(None, self.draw_name(dice, name).fill(expand("dec", random)))]
        for index in world.contents.get(floor_of(room), ()):
            if things[index].kind in HOLDERS:
                passages.append(self._describe_holder(dice, index, things[index], index in world.keys))
        doorless, exits = "", world.exits[room]
        for word, direction in _EXITS:
            if (door := world.doors.get((room, direction))) is not None:
                text = self.draw_name(dice, things[door].name).fill(expand("room_desc_(d)", random))
                text = text.replace(DIRECTION, say(word))
                passages.append(
                    Passage(door, text.replace(STATE, say("an open")), text.replace(STATE, say("a closed")))
                )
            elif exits[direction] != NO_EXIT:
                doorless += expand("room_desc_(dir)", random).replace(DIRECTION, say(word))
        return RoomWording(say("-= {} =-", say(name)), (*passages, Passage(None, doorless)))

    def draw_name(self, dice: Dice, name: str) -> Name:
        """Where the grammar wants an adjective and the name has none, it gets a bland one."""
        key = name if " " in name else (dice.pick(self.rules["ordinary_adj"]), name)
        if key not in self._names:
            adjective, noun = key.rsplit(" ", 1) if isinstance(key, str) else key
            self._names[key] = Name(self._vocabulary, name, noun, adjective)
        return self._names[key]

    def _describe_holder(self, dice: Dice, index: int, holder: Thing, lockable: bool) -> Passage:
        say, fill = self._say, self.draw_name(dice, holder.name).fill
        if holder.kind not in CONTAINERS:
            texts = self.expand("supporter;supporter_empty;supporter_filled", dice.random)
            opening, empty, filled = fill(texts).split(BREAK)
            return Passage(index, opening + empty, "", opening + filled)
        opening, empty, filled = fill(self.expand("container;emptyreaction;container_filled", dice.random)).split(BREAK)
        opened, closed = opening.replace(STATE, say("an opened")), opening.replace(STATE, say("a closed"))
        locked = opening.replace(STATE, say("a locked")) if lockable else ""
        return Passage(index, opened + empty, closed, opened + filled, locked)
