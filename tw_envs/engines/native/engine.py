"""Plays a world in Python: the default engine, and the tuned one."""

from typing import Any

from ...text.vocabulary import Packed
from ...world.description import DIRECTIONS, World
from ..interface import Command, WorldEngine
from . import two_nouns
from .parser import parse, reachable_things
from .rules import NEEDS, RULES, go
from .scene import Scene

_DIRECTION_OF = {word: index for index, word in enumerate(DIRECTIONS)}


class _View:
    """What follows from the state in one room. Most commands change nothing, so it is worth keeping."""

    __slots__ = ("description", "idle_replies", "reachable")

    def __init__(self, description: Packed) -> None:
        self.description = description
        self.idle_replies: dict[Command, Packed] = {}
        self.reachable: list[int] | None = None


class NativeEngine(WorldEngine):
    _views: dict[int, _View]
    _inventory: Packed | None

    def start(self, world: World) -> None:
        self.resume(Scene(world, self.vocabulary))

    def resume(self, scene: Scene) -> None:
        """Go on from a `scene`, with a new trail."""
        self.scene, self.world, self.state = scene, scene.world, scene.state
        self.trail = [scene.state.room]
        self._forget()
        self._look()

    def play(self, command: Command) -> Packed:
        self.stood_still = True
        reply = self._view.idle_replies.get(command)
        if reply is not None:
            return reply
        aside, reply = self._carry_out(command)
        if reply is None:
            self.trail.append(self.state.room)
            self._look()
            return aside + self.description
        if self.scene.changed:
            self._forget()
            self._look()
        else:
            self._view.idle_replies[command] = aside + reply
        return aside + reply

    def reachable(self) -> list[int]:
        """The things that a command can name now."""
        if self._view.reachable is None:
            self._view.reachable = reachable_things(self.scene)
        return self._view.reachable

    def inventory(self) -> Packed:
        if self._inventory is None:
            self._inventory = self.scene.inventory()
        return self._inventory

    def save(self) -> Any:
        """The views are shared, not copied: they hold for this state, and a change replaces them."""
        views = self._views, self._view, self._inventory, self.stood_still
        return self.world, self.state.copy(), self.scene.contents.copy(), self.trail[:], views

    def restore(self, saved: Any) -> None:
        world, state, contents, trail, (self._views, self._view, self._inventory, self.stood_still) = saved
        if getattr(self, "world", None) is not world:
            self.scene, self.world = Scene(world, self.vocabulary), world
        self.scene.state = self.state = state.copy()
        self.scene.contents, self.trail, self.description = contents.copy(), trail[:], self._view.description

    def _forget(self) -> None:
        self.scene.changed = False
        self._views = {}
        self._inventory = None

    def _look(self) -> None:
        view = self._views.get(self.state.room)
        if view is None:
            view = self._views[self.state.room] = _View(self._describe())
        self._view, self.description, self.stood_still = view, view.description, False

    def _describe(self) -> Packed:
        return self.scene.describe()

    def _carry_out(self, command: Command) -> tuple[Packed, Packed | None]:
        """The parser's aside, and the reply, which is None after a move."""
        scene = self.scene
        verb, words = command
        if not words:
            return "", self.inventory() if verb == "inventory" else scene.say("Time passes.")
        if words[0] in _DIRECTION_OF:
            if verb == "go":
                return "", go(scene, _DIRECTION_OF[words[0]])
            if verb == "examine":
                return "", scene.say("You see nothing unexpected in that direction.")
            return "", scene.say("You must name something more substantial.")
        reachable = self._view.reachable or self.reachable()
        if len(words) > 2:
            link, rule = two_nouns.RULES[verb]
            parts = (words[: words.index(link)], words[words.index(link) + 1 :])
            first, second = (parse(scene, reachable, Command(verb, part))[0] for part in parts)
            if first is not None and second is not None:
                rule(scene, first, second)
            return "", ""
        thing, aside = parse(scene, reachable, command)
        if thing is None:
            return "", aside
        if verb != "examine" and self.state.is_shut_in(thing):
            return aside, scene.say("{} isn't open.", scene.the(self.state.places[thing]))
        if (need := NEEDS.get(verb)) and need.attribute not in scene.things[thing].attributes:
            return aside, scene.say(need.refusal, scene.the(thing))
        return aside, RULES[verb](scene, thing)
