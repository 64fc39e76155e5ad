"""Follows a game of `tw-make` in TextWorld's logic, for its facts, its last action and its winning policy.

TextWorld lists every valid action after each step, and searches them for the one that was played. The native engine
knows that one already, so only its own rules are tried.
"""

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import textworld
from textworld.generator.game import GameProgression
from textworld.generator.inform7 import Inform7Game
from textworld.logic import Placeholder, Variable

from ..engines.textworld.interpreter import TEXTWORLD_LOCK
from ..engines.tw_make.game import Action
from ..own_games.reading import GameFile, read_json

_CONSTANTS = {  # the fields of `EnvInfos` that never change, and what TextWorld's `Game` calls them
    "command_templates": "command_templates",
    "verbs": "verbs",
    "entities": "entity_names",
    "typed_entities": "objects_names_and_types",
    "possible_commands": "possible_commands",
    "possible_admissible_commands": "possible_admissible_commands",
    "objective": "objective",
    "max_score": "max_score",
}


class Logic:
    """What all episodes of one game share."""

    def __init__(self, file: GameFile) -> None:
        with TEXTWORLD_LOCK:
            self.game = textworld.Game.deserialize(read_json(file.path))
        self.inform = Inform7Game(self.game)
        self.readable = lru_cache(maxsize=None)(self.inform.get_human_readable_fact)
        self.readable_action = lru_cache(maxsize=4096)(self.inform.get_human_readable_action)
        self.known_actions: dict[object, Any] = {}
        self._rules = _rules_by_verb(self.game.kb)

    def constants(self, wanted: textworld.EnvInfos) -> dict[str, Any]:
        game = self.game
        fields = {field: getattr(game, name) for field, name in _CONSTANTS.items() if getattr(wanted, field)}
        for field, events in (("win_facts", "win_events"), ("fail_facts", "fail_events")):
            if getattr(wanted, field):
                fields[field] = [list(map(self._facts_of, getattr(quest, events))) for quest in game.quests]
        return fields | {"game": game} | {f"extra.{name}": game.metadata.get(name) for name in wanted.extras}

    def action_for(self, state: Any, action: Action, rooms: dict[str, str]) -> Any:
        """The logic's own action, or None if it has none for this here.

        `rooms` fills the rules' places for where the player is and goes, which spares most of TextWorld's slow search.
        """
        verb, things = (f"go {action.noun}", []) if action.verb == "go" else (action.verb, [*filter(None, action[1:])])
        variables = [Variable(thing, self.game.infos[thing].type) for thing in things]
        for rule, places in self._rules[verb, len(things)]:
            if not all(map(self._fits, places, variables)):
                continue
            mapping = self.game.kb.types.constants_mapping | dict(zip(places, variables, strict=True))
            mapping |= {place: Variable(rooms[place.name], "r") for place in rule.placeholders if place.name in rooms}
            if all(place in mapping for place in rule.placeholders):
                if state.is_applicable(found := rule.instantiate(mapping)):
                    return found
            elif found := next(state.all_instantiations(rule, mapping), None):
                return found
        return None

    @cached_property
    def first_facts(self) -> dict[Any, list[Any]]:
        return {kind: list(map(self.readable, facts)) for kind, facts in self.game.world.state.copy()._facts.items()}

    def _fits(self, place: Any, variable: Any) -> bool:
        return bool(self.game.kb.types.is_descendant_of(variable.type, place.type))

    def _facts_of(self, event: Any) -> tuple[Any, ...]:
        return tuple(map(self.readable, event.condition.preconditions))


logic_of = lru_cache(maxsize=512)(Logic)


class Tracker:
    """One episode. TextWorld's own code follows the quests, and only where `with_quests`, as that is slow."""

    def __init__(self, logic: Logic, with_quests: bool) -> None:
        self._logic = logic
        self._quests = GameProgression(logic.game) if with_quests else None
        self._state = self._quests.state if self._quests else logic.game.world.state.copy()
        self._facts = dict(logic.first_facts)  # by signature, in the state's own order
        self._last_action = None
        self._policy = self._quests and self._quests.winning_policy
        self._former_policy = None
        self.moves = 0

    def find(self, action: Action, rooms: dict[str, str], circumstances: object) -> Any:
        """`circumstances` are all that decides which of the logic's actions this is."""
        known, key = self._logic.known_actions, (action, circumstances)
        found = known.get(key)
        if found is None or not self._state.is_applicable(found):
            found = self._logic.action_for(self._state, action, rooms)
            if circumstances is not None:
                known[key] = found
        return found

    def pass_turn(self) -> None:
        self._former_policy = self._policy

    def follow(self, action: Any) -> None:
        """A turn in which the game did something, which `find` gave as `action`."""
        self._former_policy, self._last_action = self._policy, action
        if action is None:
            return
        self.moves += 1
        if action.added or action.removed:
            self._state.apply(action)
            for kind in [fact.signature for fact in chain(action.added, action.removed)]:
                self._facts[kind] = list(map(self._logic.readable, self._state.facts_with_signature(kind)))
        if self._quests:
            for quest in self._quests.quest_progressions:
                quest.update(action, self._state)
            self._policy = self._quests.winning_policy

    def report(self, wanted: textworld.EnvInfos, won: bool, lost: bool) -> dict[str, Any]:
        fields: dict[str, Any] = {"moves": self.moves} if wanted.moves else {}
        if wanted.facts:
            fields["facts"] = list(chain.from_iterable(self._facts.values()))
        if wanted.last_action and self._last_action is not None:
            fields["last_action"] = self._logic.readable_action(self._last_action)
        if wanted.policy_commands:
            fields["policy_commands"] = self._logic.inform.gen_commands_from_actions(self._policy or ())
        if wanted.intermediate_reward:
            gain = len(self._former_policy) - len(self._policy or ()) if self._former_policy is not None else 0
            fields["intermediate_reward"] = 1 if won else -1 if lost else (gain > 0) - (gain < 0)
        return fields


def _rules_by_verb(knowledge: Any) -> dict[tuple[str, int], list[tuple[Any, list[Any]]]]:
    """By verb and number of nouns. As in TextWorld, the rule with the most preconditions comes first."""
    rules = defaultdict(list)
    for name, rule in sorted(knowledge.rules.items(), key=lambda item: -len(item[1].preconditions)):
        command = knowledge.inform7_commands[name]
        by_name: dict[str, Placeholder] = {place.name: place for place in rule.placeholders}
        places = [by_name[each] for each in re.findall(r"{(.*?)}", command)]
        rules[command if command.startswith("go ") else command.split()[0], len(places)].append((rule, places))
    return rules
