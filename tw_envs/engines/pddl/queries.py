"""Compiles conditions to Python comprehensions, which is what makes a step take microseconds.

Compiled code sees `fluents`, a set of facts for each predicate that actions change, and `tables`, the game's
`Tables`. A fact is a tuple of the numbers of things. Whatever a file says enters the code through `repr` alone.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .syntax import Case, Literal, Unplayable, Variable

Fact = tuple[int, ...]
Fluents = tuple[frozenset[Fact], ...]
Compiled = Callable[..., Any]

_BY_NAME = " by name"
_MOST_FREE_VARIABLES = 2  # each multiplies the work by the number of things


class Tables(dict[str, Any]):
    """All that never changes in a game. What compiled code asks for is worked out when it first does.

    | Key | Value |
    |---|---|
    | `near` | The facts of a predicate |
    | `near 10` | Its second arguments, by the first |
    | `near by name` | Its facts as a list, in which commands that are made of them come out nearly sorted |
    | `- room` | The things of a type, as facts |
    | `= oven` | The number of a constant |
    | `. name`, `. id`, `. type` | A string for each thing |
    | `. task` | The sentence that the game's grammar has of its own |
    """

    def __missing__(self, key: str) -> Any:
        if key.endswith(_BY_NAME):
            facts, names = self[key.removesuffix(_BY_NAME)], self[". name"]
            return self.setdefault(key, sorted(facts, key=lambda fact: [names[thing] for thing in fact]))
        predicate, _, pattern = key.rpartition(" ")
        if predicate in ("", "-"):
            return frozenset()
        return self.setdefault(key, _index(sorted(self[predicate]), pattern))


def _index(facts: Iterable[Fact], pattern: str) -> dict[Fact, list[Fact]]:
    """The arguments at a 0 of the pattern, by those at a 1."""
    columns, index = list(zip(*facts, strict=True)), dict[Fact, list[Fact]]()
    given, wanted = ([each for each, flag in zip(columns, pattern, strict=False) if flag == side] for side in "10")
    for key, value in zip(zip(*given, strict=True), zip(*wanted, strict=True), strict=True):
        index.setdefault(key, []).append(value)
    return index


_kept_index = lru_cache(maxsize=1024)(_index)  # for a crowded fluent, which few commands change


@dataclass(frozen=True)
class Compiler:
    """
    :param slots: Each fluent predicate's place in `fluents`.
    :param predicates: The declared types of the arguments, which every fact of the predicate keeps to.
    :param crowded: Fluents with many facts, which are searched last. It changes the speed, and no result.
    """

    slots: Mapping[str, int]
    predicates: Mapping[str, tuple[str, ...]]
    crowded: Collection[str]

    def clauses(self, case: Case, bound: Collection[Variable] = ()) -> str:
        """For a comprehension."""
        return " ".join(self.search(case, bound))

    def search(self, case: Case, bound: Collection[Variable] = ()) -> list[str]:
        """The `for` and `if` clauses that find the values of a case's variables, given those that are `bound`."""
        known, waiting, clauses = set(bound), [*case.literals, *self._type_tests(case)], []
        free = 0
        while waiting:
            literal = min(waiting, key=lambda each: self._cost(each, known))
            unbound = _unbound(literal, known)
            if len(unbound) == 1 and literal.is_true and literal.predicate == "=":
                waiting.remove(literal)
                known.update(unbound)
                (other,) = set(literal.terms) - set(unbound)
                clauses.append(f"for {unbound[0].code} in [{term_code(other)}]")
                continue
            if unbound and (not literal.is_true or literal.predicate == "="):
                literal = Literal(f"- {unbound[0].type}", (unbound[0],))
            else:
                waiting.remove(literal)
            free += bool(unbound) and literal.predicate.startswith("- ")
            clauses += self._loop(literal, known) if unbound else [f"if {self.test(literal)}"]
            known.update(_unbound(literal, known))
        if free > _MOST_FREE_VARIABLES:
            raise Unplayable(f"has a condition with {free} variables that no fact ties down")
        return clauses if clauses and clauses[0].startswith("for") else ["for _ in (0,)", *clauses]

    def holds(self, cases: Sequence[Case], bound: Collection[Variable] = ()) -> str:
        """An expression for whether any of the cases can be met."""
        tests = [
            f"any(True {self.clauses(case, bound)})"
            if case.variables or not case.literals
            else " and ".join(map(self.test, case.literals))
            for case in cases
        ]
        return f"({' or '.join(tests) or False})"

    def test(self, literal: Literal) -> str:
        if literal.predicate == "=":
            return (" == " if literal.is_true else " != ").join(map(term_code, literal.terms))
        return f"{tuple_code(literal.terms)} {'in' if literal.is_true else 'not in'} {self._facts(literal.predicate)}"

    def _facts(self, predicate: str) -> str:
        return f"fluents[{self.slots[predicate]}]" if predicate in self.slots else f"tables[{predicate!r}]"

    def _type_tests(self, case: Case) -> list[Literal]:
        """For the variables whose type follows from no fact."""
        implied = {
            term
            for literal in case.literals
            if literal.is_true and literal.predicate in self.predicates
            for term, declared in zip(literal.terms, self.predicates[literal.predicate], strict=True)
            if isinstance(term, Variable) and term.type in (declared, "object")
        }
        return [Literal(f"- {variable.type}", (variable,)) for variable in case.variables if variable not in implied]

    def _cost(self, literal: Literal, known: set[Variable]) -> int:
        unbound = _unbound(literal, known)
        if not unbound or (literal.is_true and literal.predicate == "=" and len(unbound) == 1):
            return 0
        if not literal.is_true or literal.predicate == "=":
            return 7
        if literal.predicate.startswith("- "):
            return 6
        if literal.predicate in self.slots and literal.predicate not in self.crowded:
            return 1
        is_narrowed = len(unbound) < len(literal.terms)
        return (2 if is_narrowed else 4) + (literal.predicate in self.slots)

    def _loop(self, literal: Literal, known: set[Variable]) -> list[str]:
        unbound = _unbound(literal, known)
        is_fluent = literal.predicate in self.slots
        is_narrowed = len(set(unbound)) == len(unbound) < len(literal.terms)
        if is_narrowed and (not is_fluent or literal.predicate in self.crowded):
            pattern = "".join("0" if term in unbound else "1" for term in literal.terms)
            given = tuple_code(term for term in literal.terms if term not in unbound)
            facts, key = self._facts(literal.predicate), f"{literal.predicate} {pattern}"
            index = f"index({facts}, {pattern!r})" if is_fluent else f"tables[{key!r}]"
            return [f"for {tuple_code(unbound)} in {index}.get({given}, ())"]
        targets: list[str] = []
        tests = []
        for place, term in enumerate(literal.terms):
            is_new = term in unbound and term_code(term) not in targets
            targets.append(term_code(term) if is_new else f"x{place}")
            tests += [] if is_new else [f"if x{place} == {term_code(term)}"]
        facts = self._facts(literal.predicate + _BY_NAME * (not is_fluent))
        return [f"for {', '.join(targets)}, in {facts}", *tests]


def term_code(term: Variable | str) -> str:
    return term.code if isinstance(term, Variable) else f"tables[{'= ' + term!r}]"


def tuple_code(terms: Iterable[Variable | str]) -> str:
    return f"({''.join(f'{term_code(term)},' for term in terms)})"


def function(expression: str, parameters: Iterable[Variable] = ()) -> Compiled:
    """The expression as a function of `fluents`, `tables` and the values of the `parameters`."""
    return _defined(", ".join(each.code for each in parameters), f" return {expression}")


def gatherer(searches: Iterable[tuple[str, list[str]]]) -> Compiled:
    """A function that gives, sorted, each expression's values under its clauses. Loops beat many comprehensions."""
    lines = [" found = []"]
    for expression, clauses in searches:
        statements = [*(f"{clause}:" for clause in clauses), f"found.append({expression})"]
        lines += [" " * depth + statement for depth, statement in enumerate(statements, 1)]
    return _defined("", "\n".join([*lines, " return sorted(found)"]))


@lru_cache(maxsize=4096)  # games share goals
def _defined(parameters: str, body: str) -> Compiled:
    names: dict[str, Any] = {"__builtins__": {}, "any": any, "sorted": sorted}
    names |= {"index": _kept_index, "listed": _listed, "unworded": _unworded}
    exec(f"def compiled(fluents, tables, {parameters}):\n{body}", names)
    compiled: Compiled = names["compiled"]
    return compiled


def _listed(items: list[str], empty: str, separator: str, last_separator: str) -> str:
    if len(items) < 2:
        return items[0] if items else empty
    return separator.join(items[:-1]) + last_separator + items[-1]


def _unworded(rule: str) -> str:
    raise Unplayable(f"has no wording of {rule!r} whose condition holds now")


def _unbound(literal: Literal, known: set[Variable]) -> list[Variable]:
    return [term for term in literal.terms if isinstance(term, Variable) and term not in known]
