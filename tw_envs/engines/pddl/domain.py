"""A PDDL domain: its types, predicates and actions."""

from collections.abc import Iterator
from typing import NamedTuple

from .syntax import Case, Conditions, Expression, Literal, Unplayable, Variable, sections_of, typed_names, unknown

_MOST_ACTIONS = 256


class Effect(NamedTuple):
    literal: Literal
    when: list[Case] | None = None


class Schema(NamedTuple):
    """An action, before things are chosen for its parameters."""

    name: str
    parameters: dict[str, Variable]  # by their names, without the question mark
    precondition: list[Case]
    effects: list[Effect]


class Domain:
    """Typed STRIPS with `or`, `exists`, `=`, `when` and negated facts. Costs are read past, as play ignores them."""

    def __init__(self, text: str) -> None:
        self.parents: dict[str, str] = {}
        self.constants: dict[str, str] = {}
        self.predicates: dict[str, tuple[str, ...]] = {}
        actions = []
        for section in sections_of(text, "domain"):
            match section:
                case [":types", *words]:
                    self.parents |= typed_names(words)
                case [":constants", *words]:
                    self.constants |= typed_names(words)
                case [":predicates", *declarations]:
                    self.predicates |= dict(map(_declared, declarations))
                case [":action", str(name), *fields]:
                    actions.append((name, fields))
                case [":requirements" | ":functions", *_]:
                    pass
                case _:
                    unknown(section)
        if len(actions) > _MOST_ACTIONS:
            raise Unplayable(f"has over {_MOST_ACTIONS} actions")
        self.types = {"object", *self.parents, *self.parents.values()}
        self._conditions = Conditions(self.predicates)
        self.schemas = [self._schema(name, fields) for name, fields in actions]
        self.fluents = list(dict.fromkeys(each.literal.predicate for one in self.schemas for each in one.effects))
        self._named_things = frozenset(self._conditions.constants)

    def lineage(self, type_name: str) -> list[str]:
        """A type and those above it."""
        lineage = [type_name]
        while (parent := self.parents.get(lineage[-1], "object")) not in lineage:
            lineage.append(parent)
        return lineage

    def goal(self, expression: Expression) -> tuple[list[Case], frozenset[str]]:
        """A problem's goal, and the things that it or the domain names."""
        conditions = Conditions(self.predicates)
        return self._possible(conditions.cases(expression, {})), self._named_things | conditions.constants

    def _possible(self, cases: list[Case]) -> list[Case]:
        """Nothing has an undeclared type. ALFWorld relies on it: a stray comma keeps far things from being examined."""
        return [case for case in cases if all(variable.type in self.types for variable in case.variables)]

    def _schema(self, name: str, fields: Expression) -> Schema:
        parts: dict[str, Expression] = {":parameters": [], ":precondition": [], ":effect": []}
        for key, value in zip(fields[::2], [*fields[1::2], None], strict=False):
            if not isinstance(key, str) or key not in parts or not isinstance(value, list):
                unknown(key)
            parts[key] = value or []
        scope = self._conditions.declare(parts[":parameters"])
        cases = self._conditions.cases(parts[":precondition"], scope)
        precondition = self._possible([Case((*scope.values(), *case.variables), case.literals) for case in cases])
        parameters = {name.removeprefix("?"): variable for name, variable in scope.items()}
        return Schema(name, parameters, precondition, list(self._effects(parts[":effect"], scope)))

    def _effects(self, effect: object, scope: dict[str, Variable], when: list[Case] | None = None) -> Iterator[Effect]:
        match effect:
            case [] | ["increase", ["total-cost"], _]:
                pass
            case ["and", *parts]:
                for part in parts:
                    yield from self._effects(part, scope, when)
            case ["when", condition, inner] if when is None:
                yield from self._effects(inner, scope, self._possible(self._conditions.cases(condition, scope)))
            case _:
                literal = self._conditions.literal(effect, scope)
                yield Effect(literal, when) if literal.predicate != "=" else unknown("=")


def _declared(declaration: object) -> tuple[str, tuple[str, ...]]:
    match declaration:
        case [str(name), *words] if name[0].isalpha():
            return name, tuple(typed_names(words).values())
    return unknown(declaration)
