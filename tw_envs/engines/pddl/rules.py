"""A domain and its grammar, compiled together. Games that differ only in their problem share one `Rules`."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from .domain import Domain, Effect, Schema
from .grammar import DENIED, Grammar
from .queries import Compiled, Compiler, function, gatherer, term_code, tuple_code
from .syntax import Case, Literal, Unplayable, Variable


class Action(NamedTuple):
    """Both functions take `fluents`, `tables` and a thing for each of the schema's parameters."""

    schema: Schema
    successor: Compiled  # the next fluents
    feedback: Compiled
    keeps_offers: bool = False  # it changes nothing that a precondition tests


class Rules:
    """`fluents` names the slots of a state: each predicate that actions change, and then each one's denials."""

    def __init__(self, domain: Domain, grammar_text: str, crowded: Collection[str]) -> None:
        self.domain = domain
        self.fluents = [*domain.fluents, *(DENIED + predicate for predicate in domain.fluents)]
        self.slots = {predicate: slot for slot, predicate in enumerate(self.fluents)}
        self.compiler = Compiler(self.slots, _well_typed(domain), crowded)
        arities = {predicate: len(types) for predicate, types in domain.predicates.items()}
        grammar = Grammar(grammar_text, self.compiler, arities)
        if unworded := [schema.name for schema in domain.schemas if schema.name not in grammar.phrasings]:
            raise Unplayable(f"has no template and feedback in its grammar for the action {unworded[0]!r}")

        self.phrasings = grammar.phrasings
        self.templates = sorted({phrasing.template for phrasing in grammar.phrasings.values()})
        self.intro = function(grammar.code("#intro#", {}))
        self.objective = function(grammar.code("#task#" if "task" in grammar.rules else "", {}))
        self.actions: list[Action] = []
        offers = []
        for number, schema in enumerate(domain.schemas):
            template, feedback = grammar.phrasings[schema.name]
            parameters = schema.parameters.values()
            reply = function(grammar.code(feedback, schema.parameters), parameters)
            self.actions.append(Action(schema, function(self._successor(schema), parameters), reply))
            for case in schema.precondition:
                command = grammar.code(template, schema.parameters, case.literals)
                clauses = [*self.compiler.search(case), *filter(None, [_changes_something(schema, case)])]
                offers.append((f"({command}, ({number}, {tuple_code(parameters)}))", clauses))
        self.offers = gatherer(offers)
        tested = {each.predicate for schema in domain.schemas for case in schema.precondition for each in case.literals}
        self.actions = [
            action._replace(keeps_offers=tested.isdisjoint(each.literal.predicate for each in action.schema.effects))
            for action in self.actions
        ]
        self.words = tuple(grammar.words)
        self._achievers: dict[str, Compiled] = {}

    def achievers(self, predicate: str) -> Compiled:
        """A function of a fact's things: the arguments of the actions that add it, and that no lasting fact bars."""
        if predicate not in self._achievers:
            things = [Variable(f"t{place}", "object") for place in range(len(self.domain.predicates[predicate]))]
            found = []
            for schema in self.domain.schemas:
                added = [each for each, _ in schema.effects if each.predicate == predicate and each.is_true]
                for literal, case in ((literal, case) for literal in added for case in schema.precondition):
                    lasting = [each for each in case.literals if each.predicate not in self.slots]
                    ties = [Literal("=", pair) for pair in zip(literal.terms, things, strict=True)]
                    used = {term for each in (*lasting, *ties) for term in each.terms}
                    variables = tuple(each for each in case.variables if each in used)
                    clauses = self.compiler.clauses(Case(variables, (*lasting, *ties)), things)
                    found.append(f"*[{tuple_code(variables)} {clauses}]")
            self._achievers[predicate] = function(f"[{', '.join(found)}]", things)
        return self._achievers[predicate]

    def _successor(self, schema: Schema) -> str:
        def facts(effects: list[Effect], conditional: bool = True) -> str:
            parts = [
                f"*([{tuple_code(literal.terms)}] if {self.compiler.holds(when, schema.parameters.values())} else [])"
                if when is not None and conditional
                else tuple_code(literal.terms)
                for literal, when in effects
            ]
            return f"{{{', '.join(parts)}}}"

        slots = [f"fluents[{slot}]" for slot in range(len(self.fluents))]
        for predicate in dict.fromkeys(effect.literal.predicate for effect in schema.effects):
            own = [effect for effect in schema.effects if effect.literal.predicate == predicate]
            added, deleted = ([each for each in own if each.literal.is_true == side] for side in (True, False))
            true, denied = self.slots[predicate], self.slots[DENIED + predicate]
            if deleted:
                slots[true] += f" - {facts(deleted)}"
            if added:
                slots[true] += f" | {facts(added)}"
                slots[denied] += f" - {facts(added)}"
            if deleted:  # TextWorld records a denial even where its `when` did not hold
                slots[denied] += f" | {facts(deleted, conditional=False)}"
        return f"({''.join(f'{slot}, ' for slot in slots)})"


def _changes_something(schema: Schema, case: Case) -> str:
    """The planner under TextWorld drops an action whose precondition implies its effects, such as going nowhere."""

    def is_among(literal: Literal, others: Collection[Literal]) -> str:
        alike = [each for each in others if each.predicate == literal.predicate]
        pairs = ([pair for pair in zip(literal.terms, each.terms, strict=True) if pair[0] != pair[1]] for each in alike)
        tests = [" and ".join(f"{term_code(a)} == {term_code(b)}" for a, b in each) or "True" for each in pairs]
        return f"({' or '.join(tests)})" if tests else ""

    needed, barred = ([each for each in case.literals if each.is_true == side] for side in (True, False))
    added = [literal for literal, when in schema.effects if literal.is_true and when is None]
    idle = [is_among(literal, needed if literal.is_true else [*barred, *added]) for literal, _ in schema.effects]
    return f"if not ({' and '.join(idle) or True})" if all(idle) else ""


def _well_typed(domain: Domain) -> dict[str, tuple[str, ...]]:
    """The predicates, less those to which an action adds facts of other types than they declare."""
    loose = {
        literal.predicate
        for literal, _ in chain.from_iterable(schema.effects for schema in domain.schemas)
        for term, declared in zip(literal.terms, domain.predicates[literal.predicate], strict=True)
        if not (isinstance(term, Variable) and declared in domain.lineage(term.type))
    }
    return {predicate: types for predicate, types in domain.predicates.items() if predicate not in loose}
