"""Compiles a game's grammar, which words its commands and replies from the facts."""

import ast
import json
import re
import reprlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .queries import Compiler, tuple_code
from .syntax import Case, Literal, Unplayable, Variable, variable_names

DENIED = "not_"  # before a predicate: the facts that an action has made false, as TextWorld names them
Scope = Mapping[str, Variable]

_PART = re.compile(
    r'''\s+ | \#.* | action \s+ (?P<action>[\w/-]+) \s* \{ | (?P<end>\})
    | (?P<key>template|feedback|grammar|pddl) \s* :: \s* (?: """(?P<block>(?s:.*?))""" | "(?P<line>[^"]*)" ) \s* ;''',
    re.VERBOSE,
)
_CHOICE = r"\{ (?: \#(?P<rule>[^#{}]+)\# | (?P<value>[^|\[\]{}\n<>]+) ) (?: \s*\|\s* (?P<query>[^;|{}\n\[\]#]+) )? \}"
_SYMBOL = re.compile(
    rf"""\t* (?: (?P<list>\[)? {_CHOICE} (?(list)\]) | \#(?P<plain_rule>[\w()/!<>\-\s,.]+)\#
    | "(?P<quoted>[^;|"<>\[\]#{{}}]*)" | (?P<text>[^;|"<>\[\]#{{}}]+) )""",
    re.VERBOSE,
)
_ATOM = re.compile(r"\s*([\w/-]+)\s*\(([^()]*)\)\s*")
_TASK = re.compile(r'("task"\s*:\s*\[\s*\{\s*"rhs"\s*:\s*")([^"\\;|<>\[\]#{}\s][^"\\;|<>\[\]#{}]*)(?=")')
_TASK_MARK = "\ue000"
_ARTICLES = {"indefinite": "a", "definite": "the"}
_LIST_RULES = ("list_empty", "list_separator", "list_last_separator")
_MOST_DEPTH, _MOST_SYMBOLS = 16, 20_000


class Phrasing(NamedTuple):
    template: str
    feedback: str


def without_task(grammar: str) -> tuple[str, str]:
    """ALFWorld's grammars differ in the task alone. With that set apart, thousands of games share one."""
    task = _TASK.search(grammar)
    return (grammar[: task.start(2)] + _TASK_MARK + grammar[task.end(2) :], task[2]) if task else (grammar, "")


class Grammar:
    """`phrasings` has each action's, by its name in lower case, and `code` compiles any text."""

    def __init__(self, text: str, compiler: Compiler, arities: Mapping[str, int]) -> None:
        self.phrasings: dict[str, Phrasing] = {}
        self.rules: dict[str, Any] = {}
        self.words: list[str] = []  # the fixed pieces of all that has been compiled
        self._compiler, self._arities, self._names = compiler, arities, variable_names("w")
        self._symbols = 0
        action, fields, position = "", dict[str, Any](), 0
        while position < len(text):
            part = _PART.match(text, position)
            if not part:
                raise Unplayable(f"has a grammar that cannot be read from {text[position : position + 40]!r} on")
            position = part.end()
            if part["action"]:
                action, fields = part["action"].lower(), {}
            elif part["key"] == "grammar":
                self.rules |= _rules_in(part["block"] or "")
            elif part["key"]:
                fields[part["key"]] = part["line"] or ""
            elif part["end"] and {"template", "feedback"} <= fields.keys():
                self.phrasings[action] = Phrasing(fields["template"], fields["feedback"])

    def code(self, text: str, scope: Scope, known: Collection[Literal] = (), depth: int = 0) -> str:
        """An expression that words `text`, where the literals in `known` hold."""
        pieces, position = [], 0
        text = text.lstrip()
        while symbol := _SYMBOL.match(text, position):  # like TextWorld, it ends at a mark that begins no symbol
            position, self._symbols = symbol.end(), self._symbols + 1
            if self._symbols > _MOST_SYMBOLS:
                raise Unplayable(f"has a grammar that expands to over {_MOST_SYMBOLS} symbols")
            if symbol["plain_rule"]:
                pieces.append(self._rule(symbol["plain_rule"], scope, depth))
            elif symbol["rule"] or symbol["value"]:
                pieces.append(self._choice(symbol, scope, known, depth))
            else:
                words = symbol["text"] or symbol["quoted"]
                pieces.append("tables['. task']" if words == _TASK_MARK else repr(words))
                self.words.append(words.replace(_TASK_MARK, ""))
        return f"({' + '.join(pieces) or repr('')})"

    def _rule(self, name: str, scope: Scope, depth: int) -> str:
        if name not in self.rules:
            raise Unplayable(f"has a grammar without the rule {name!r}")
        if depth > _MOST_DEPTH:
            raise Unplayable(f"has a grammar whose rule {name!r} is nested over {_MOST_DEPTH} deep")
        options: list[Any] = []
        for option in self.rules[name]:
            wording = self.code(option["rhs"], scope, depth=depth + 1)
            if not option.get("condition"):
                return f"({' '.join([*options, wording])})"
            case, _ = self._query(option["condition"], scope)
            options.append(f"{wording} if {self._compiler.holds([case], scope.values())} else")
        return f"({' '.join(options)} unworded({name!r}))"

    def _choice(self, symbol: re.Match[str], scope: Scope, known: Collection[Literal], depth: int) -> str:
        case, inner = self._query(symbol["query"], scope) if symbol["query"] else (Case((), ()), scope)
        item = self._rule(symbol["rule"], inner, depth) if symbol["rule"] else self._value(symbol["value"], inner)
        if not case.variables and all(literal in known for literal in case.literals):
            return item
        found = tuple_code(case.variables)
        items = f"[{item} for {found} in sorted([{found} {self._compiler.clauses(case, scope.values())}])]"
        if not symbol["list"]:
            return f"''.join({items})"
        return f"listed({', '.join([items, *(self._rule(name, scope, depth) for name in _LIST_RULES)])})"

    def _query(self, query: str, scope: Scope) -> tuple[Case, Scope]:
        """As in all of TextWorld's logic, no two variables stand for one thing."""
        inner, own, literals, distinct = dict(scope), [], [], []
        for part in query.split("&"):
            atom = _ATOM.fullmatch(part)
            arguments = atom[2].split(",") if atom and atom[2].strip() else []
            if not atom or self._arities.get(atom[1].removeprefix(DENIED)) != len(arguments):
                raise Unplayable(f"has a grammar that asks for {reprlib.repr(part.strip())}, which its domain lacks")
            terms = []
            for argument in arguments:
                name, _, type_name = map(str.strip, argument.partition(":"))
                if name not in inner or inner[name].type != (type_name or name):
                    new = Variable(next(self._names), type_name or name)
                    distinct += [Literal("=", (new, old), False) for old in inner.values() if old.type == new.type]
                    inner[name] = new
                    own.append(new)
                terms.append(inner[name])
            literals.append(Literal(atom[1], tuple(terms)))
        return Case(tuple(own), (*literals, *distinct)), inner

    def _value(self, expression: str, scope: Scope) -> str:
        """What stands in braces, such as `o.indefinite + ' ' + o.name`."""

        def code(node: ast.expr) -> str:
            match node:
                case ast.Constant(str(text)):
                    self.words.append(text)
                    return repr(text)
                case ast.Name(name) if name in scope:
                    return f"tables['. name'][{scope[name].code}]"
                case ast.Attribute(ast.Name(name), "name" | "id" | "type" as field) if name in scope:
                    return f"tables['. {field}'][{scope[name].code}]"
                case ast.Attribute(ast.Name(name), field) if name in scope and field in _ARTICLES:
                    return code(ast.Constant(_ARTICLES[field]))
                case ast.BinOp(left, ast.Add(), right):
                    return f"({code(left)} + {code(right)})"
                case ast.BoolOp(ast.Or(), values):
                    return f"({' or '.join(map(code, values))})"
            raise SyntaxError

        try:
            return code(ast.parse(expression.strip(), mode="eval").body)
        except (SyntaxError, ValueError):
            raise Unplayable(f"has a grammar with {reprlib.repr(expression)}, which the engine does not know") from None


def _rules_in(block: str) -> dict[str, Any]:
    try:
        rules = json.loads("\n".join(line for line in block.split("\n") if not line.lstrip().startswith("#")))
        for options in rules.values():
            if not all(isinstance(each["rhs"], str) and isinstance(each.get("condition", ""), str) for each in options):
                raise TypeError("a rule is not text")
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise Unplayable(f"has a grammar whose rules cannot be read ({error!r})") from None
    return rules
