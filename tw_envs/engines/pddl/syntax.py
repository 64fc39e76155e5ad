"""Reads PDDL: its lists, its typed names, and its conditions."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from itertools import count, product
from math import prod
from typing import Any, NamedTuple

Expression = list[Any]  # of words and expressions

_COMMENT = re.compile(r";.*")
_MOST_DEPTH, _MOST_CASES, _MOST_LITERALS = 32, 64, 64


class Unplayable(Exception):
    """What a game has that the engine cannot play. The message follows the file's name."""


class Literal(NamedTuple):
    """A term is a `Variable`, or the name of a constant."""

    predicate: str
    terms: tuple["Variable | str", ...]
    is_true: bool = True


class Variable(NamedTuple):
    code: str  # its name in compiled code, which no file has a say in
    type: str


class Case(NamedTuple):
    """One way to meet a condition: values for its own `variables` that make all its `literals` hold."""

    variables: tuple[Variable, ...]
    literals: tuple[Literal, ...]


def variable_names(letter: str) -> Iterator[str]:
    return (f"{letter}{number}" for number in count())


def sections_of(text: str, kind: str) -> list[Expression]:
    """The lists inside `(define (kind name) ...)`, in lower case."""
    stack: list[Expression] = [[]]
    for word in _COMMENT.sub("", text).lower().replace("(", " ( ").replace(")", " ) ").split():
        if word == "(":
            stack.append([])
            if len(stack) > _MOST_DEPTH:
                raise Unplayable(f"has a PDDL {kind} that is nested over {_MOST_DEPTH} deep")
        elif word != ")":
            stack[-1].append(word)
        elif len(stack) > 1:
            closed = stack.pop()
            stack[-1].append(closed)
        else:
            raise Unplayable(f"has a PDDL {kind} with a ')' too many")
    match stack:
        case [[["define", [found, str()], *sections]]] if found == kind:
            return [section if isinstance(section, list) and section else unknown(section) for section in sections]
    raise Unplayable(f"has a PDDL {kind} that is cut off, or is no (define ({kind} ...) ...)")


def unknown(expression: object) -> Any:
    """Refuses an expression by its first word."""
    head = expression[0] if isinstance(expression, list) and expression else expression
    raise Unplayable(f"uses {reprlib.repr(head)} in its PDDL in a way that the engine does not know")


def typed_names(words: Expression) -> dict[str, str]:
    """`a b - room c` as each name's type."""
    types, waiting, rest = {}, [], iter(words)
    for word in rest:
        if not isinstance(word, str):
            unknown(word)
        if word != "-":
            waiting.append(word)
            continue
        type_name = next(rest, word)
        if not isinstance(type_name, str) or type_name == "-":
            unknown(type_name)
        for name in waiting:
            types[name] = type_name
        waiting = []
    return types | dict.fromkeys(waiting, "object")


class Conditions:
    """Reads the conditions of one domain, whose `predicates` give the type of each argument."""

    def __init__(self, predicates: Mapping[str, tuple[str, ...]]) -> None:
        self.predicates = {**predicates, "=": ("object", "object")}
        self.names = variable_names("v")
        self.constants: set[str] = set()  # those met so far

    def declare(self, words: Expression) -> dict[str, Variable]:
        return {name: Variable(next(self.names), type_name) for name, type_name in typed_names(words).items()}

    def literal(self, expression: object, scope: Mapping[str, Variable]) -> Literal:
        match expression:
            case ["not", inner]:
                literal = self.literal(inner, scope)
                return literal._replace(is_true=not literal.is_true)
            case [str(predicate), *rest] if predicate in self.predicates and all(isinstance(t, str) for t in rest):
                terms = list(map(str, rest))
                if len(terms) != len(self.predicates[predicate]):
                    raise Unplayable(f"gives the predicate {predicate!r} {len(terms)} arguments")
                if undeclared := [term for term in terms if term[0] == "?" and term not in scope]:
                    raise Unplayable(f"never declares the variable {undeclared[0]!r}")
                self.constants.update(term for term in terms if term not in scope)
                return Literal(predicate, tuple(scope.get(term, term) for term in terms))
        return unknown(expression)

    def cases(self, expression: object, scope: Mapping[str, Variable]) -> list[Case]:
        """A condition in disjunctive normal form."""
        match expression:
            case []:
                cases = [Case((), ())]
            case ["and", *parts]:
                factors = [self.cases(part, scope) for part in parts]
                _limit(prod(map(len, factors)), _MOST_CASES)
                cases = [
                    Case(sum((each.variables for each in chosen), ()), sum((each.literals for each in chosen), ()))
                    for chosen in product(*factors)
                ]
            case ["or", *parts]:
                cases = [case for part in parts for case in self.cases(part, scope)]
            case ["exists", list(words), inner]:
                own = self.declare(words)
                inside = self.cases(inner, {**scope, **own})
                cases = [Case((*own.values(), *case.variables), case.literals) for case in inside]
            case _:
                cases = [Case((), (self.literal(expression, scope),))]
        _limit(len(cases), _MOST_CASES)
        _limit(max((len(case.literals) for case in cases), default=0), _MOST_LITERALS)
        return cases


def _limit(size: int, most: int) -> None:
    if size > most:
        raise Unplayable(f"has a PDDL condition of over {most} parts")
