"""Checks of what users give. Each error is one line that names the value and says what would do.

An option is declared once, in a signature:

    @checked
    def __init__(self, gamma: Probability = 0.99, width: Annotated[int, Between(1, 4096)] = 64) -> None: ...

`@checked` holds Python callers to it, and `check_arguments` the command line and suites.
"""

import inspect
import math
import os
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, wraps
from io import IOBase
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

T = TypeVar("T")
Taker = TypeVar("Taker", bound=Callable[..., object])


class UsageError(ValueError):
    """A mistake in what the user gave. The commands print it as one line; any other error keeps its traceback."""


class GameWarning(UserWarning):
    """Something of a game did not fit into the observation, such as a word that the vocabulary lacks."""


def refusal(name: str, value: object, advice: str) -> UsageError:
    """The error for a bad value. `advice` starts with a verb, as in "give a number"."""
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 200
    shown = " ".join(line.strip() for line in brief.repr(value).splitlines())
    return UsageError(f"{name}={shown} is not valid: {advice}.")


def one_of(name: str, value: T, valid: Collection[T]) -> T:
    if isinstance(value, np.ndarray) or value not in list(valid):
        raise refusal(name, value, f"choose from {_listed(valid)}" if valid else "there are none to choose from")
    return value


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise refusal(name, value, f"give a whole number {Between(low, high)}")
    return int(value)


def number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= cast(float, value) <= high:
        raise refusal(name, value, f"give a number {Between(low, high)}")
    if not abs(cast(float, value)) < 1e308:
        raise refusal(name, value, "give a finite number")
    return float(value)


class _Limit:
    """Narrows the type that it follows in `Annotated`."""

    def allows(self, value: Any) -> bool:
        return True

    def __get_pydantic_core_schema__(self, source: object, handler: Callable[[object], Any]) -> object:
        from pydantic_core import core_schema

        def narrow(value: T) -> T:
            if value is not None and not self.allows(value):
                raise ValueError(self)
            return value

        schema = handler(source)
        if schema["type"] == "float" and getattr(self, "high", None) == math.inf:
            schema = {**schema, "allow_inf_nan": True}
        return core_schema.no_info_after_validator_function(narrow, schema)


@dataclass(frozen=True)
class Between(_Limit):
    """From `low` to `high`, both included. Infinity passes only where `high` is `math.inf`."""

    low: float
    high: float | None = None

    def allows(self, value: float) -> bool:
        return self.low <= value and (self.high is None or value <= self.high)

    def __str__(self) -> str:
        return f"of {self.low} or more" if self.high in (None, math.inf) else f"from {self.low} to {self.high}"


@dataclass(frozen=True)
class Above(Between):
    """Like `Between`, but `low` itself is refused."""

    def allows(self, value: float) -> bool:
        return value != self.low and super().allows(value)

    def __str__(self) -> str:
        return f"above {self.low}" + ("" if self.high in (None, math.inf) else f" and at most {self.high}")


@dataclass(frozen=True, eq=False)
class Among(_Limit):
    """One of a table's keys or a list's members, for choices that a `Literal` would have to repeat."""

    valid: Collection[object]

    def allows(self, value: object) -> bool:
        return value in list(self.valid)


@dataclass(frozen=True)
class Described:
    """Words for the error, where the type alone says too little: `Described("a folder of games")`."""

    text: str


Count = Annotated[int, Between(1)]
Whole = Annotated[int, Between(0)]
Seed = Annotated[int, Between(0, 2**32 - 1)]
Probability = Annotated[float, Between(0, 1)]
Positive = Annotated[float, Above(0)]
NonNegative = Annotated[float, Between(0)]
FilePath = str | os.PathLike[str]


def checked(taker: Taker) -> Taker:
    """Checks and converts the arguments of each call as the signature declares them. Defaults are trusted.

    :param taker: A function, a method such as `__init__`, or a dataclass.
    """
    if isinstance(taker, type):
        cast(Any, taker).__init__ = checked(cast(Any, taker).__init__)
        return cast(Taker, taker)

    @wraps(taker)
    def check_and_call(*args: object, **kwargs: object) -> object:
        known = _own_parameters(taker)
        positional = (each for each in known.values() if each.kind <= each.POSITIONAL_OR_KEYWORD)
        first = [_check_parameter(parameter, value) for parameter, value in zip(positional, args, strict=False)]
        named = {key: _check_parameter(known[key], value) if key in known else value for key, value in kwargs.items()}
        return taker(*first, *args[len(first) :], **named)

    return cast(Taker, check_and_call)


def check_arguments(
    taker: Callable[..., object], given: Mapping[str, object], *, kind: str = "argument", without: Collection[str] = ()
) -> dict[str, Any]:
    """What `@checked` would pass on to `taker`, without calling it. It need not be decorated.

    :param taker: A function or a class.
    :param given: Values by name. Strings are read as the declared type, so `"0.5"` and `"no"` will do.
    :param kind: What an unknown name is called in the error.
    :param without: Names that may not be given, because the caller supplies them.
    """
    known = parameters_of(taker)
    is_open = any(each.kind is each.VAR_KEYWORD for each in known.values())
    valid = [name for name, each in known.items() if _is_named(each) and name not in without and name[0] != "_"]
    for name in given:
        if not is_open or name in without or not isinstance(name, str):
            one_of(kind, name, valid)
    return {name: _check_parameter(known[name], value) if name in valid else value for name, value in given.items()}


def check_value(name: str, value: object, annotation: object) -> Any:
    """One value, checked and converted as `annotation` declares."""
    validate = _validator(annotation)
    if validate is None:
        return value
    if isinstance(value, Iterator) and _takes_a_list(annotation):
        value = listed(name, value)
    try:
        (taken,) = validate((plain(value),))
    except (ValueError, TypeError, OverflowError):
        raise refusal(name, value, _advice(annotation)) from None
    if _takes_a_flag_for_a_number(value, taken):
        raise refusal(name, value, _advice(annotation))
    return value if isinstance(value, os.PathLike) and isinstance(taken, os.PathLike) else taken


def parameters_of(taker: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """The parameters of a function or class. A constructor's `**kwargs` stands for those of its parent."""
    if isinstance(taker, partial):
        return parameters_of(taker.func)
    if not isinstance(taker, type):
        return dict(_own_parameters(taker))
    found: dict[str, inspect.Parameter] = {}
    for parent in taker.__mro__:
        if inspect.isfunction(constructor := vars(parent).get("__init__")):
            own = list(_own_parameters(constructor).values())[1:]
            found = {name: each for name, each in found.items() if _is_named(each)}
            found |= {each.name: each for each in own if each.name not in found}
            if not any(each.kind is each.VAR_KEYWORD for each in own):
                break
    return found


def describe(annotation: object) -> str:
    """A type in words, as in "a whole number from 1 to 10, or None"."""
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        for note in reversed(parts[1:]):
            if isinstance(note, Described):
                return note.text
            if isinstance(note, Among):
                return f"one of {_listed(note.valid)}"
        return " ".join([describe(parts[0]), *(str(note) for note in parts[1:] if isinstance(note, Between))])
    if origin in (Union, UnionType):
        return ", or ".join(dict.fromkeys(map(describe, parts)))
    if origin is Literal:
        return f"one of {_listed(parts)}" if len(parts) > 1 else repr(parts[0])
    if origin is type:
        return f"a subclass of {getattr(parts[0], '__name__', parts[0])}" if parts else "a class"
    if origin is tuple and parts and ... not in parts:
        return f"a list of {len(parts)} ({'; '.join(map(describe, parts))})"
    if origin in (list, tuple, set, frozenset, Sequence, Collection, Iterable):
        return "a list" + (f" (each {describe(parts[0])})" if parts and parts[0] is not Any else "")
    if origin in (dict, Mapping):
        return "a dict" + (f" (each value {describe(parts[1])})" if parts and parts[1] is not Any else "")
    return _WORDS.get(origin) or f"an instance of {getattr(origin, '__name__', origin)}"


_WORDS: dict[object, str] = {
    Any: "anything",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "a string",
    NoneType: "None",
    None: "None",
    Callable: "a function",
    os.PathLike: "a path",
    Path: "a path",
}


def _advice(annotation: object) -> str:
    wanted = describe(annotation)
    return wanted.replace("one of", "choose from", 1) if wanted.startswith("one of") else f"give {wanted}"


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(repr, values))


def _is_named(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)


def _check_parameter(parameter: inspect.Parameter, value: object) -> object:
    if value is parameter.default or parameter.annotation is parameter.empty or parameter.kind is parameter.VAR_KEYWORD:
        return value
    return check_value(parameter.name, value, parameter.annotation)


@lru_cache(maxsize=1024)
def _own_parameters(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    parameters = dict(inspect.signature(function).parameters)
    for name, parameter in parameters.items():
        try:
            holder = SimpleNamespace(__annotations__={name: parameter.annotation})
            annotation = get_type_hints(holder, scope, include_extras=True)[name]
        except NameError:  # a type that is imported for type checkers alone
            annotation = parameter.empty
        parameters[name] = parameter.replace(annotation=annotation)
    return parameters


def _validator(annotation: object) -> Callable[[object], Any] | None:
    # Unions that differ in order alone are equal, but read a string differently: hence the repr.
    return _build_validator(repr(annotation), cast(Any, annotation))


@lru_cache(maxsize=1024)
def _build_validator(key: str, annotation: Any) -> Callable[[object], Any] | None:
    import pydantic  # it takes a fifth of a second, which `import tw_envs` and `--help` need not wait for
    from pydantic_core import SchemaError

    config = pydantic.ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:
        # Inside a tuple, since pydantic takes no config for a dataclass or a TypedDict on its own.
        return pydantic.TypeAdapter(tuple[annotation], config=config).validate_python
    except SchemaError:  # a Protocol that `isinstance` cannot test
        return None


def listed(name: str, value: Any) -> Any:
    """An iterator, such as `Path.glob` gives, as a list. Any other value stays as it is.

    Gymnasium and SB3 hand one iterator to each env of a vector in turn, so the latest are remembered.
    """
    if not isinstance(value, Iterator) or isinstance(value, IOBase):
        return value
    if id(value) not in _LISTED:
        items = list(islice(value, _MOST_ITEMS + 1))
        if len(items) > _MOST_ITEMS:
            raise refusal(name, value, f"give a list of at most {_MOST_ITEMS:,}")
        _LISTED[id(value)] = value, items  # the iterator is kept, so that its id stays its own
        for key in list(_LISTED)[:-_MOST_REMEMBERED]:
            _LISTED.pop(key, None)
    return list(_LISTED[id(value)][1])


_LISTED: dict[int, tuple[Iterator[Any], list[Any]]] = {}
_MOST_ITEMS, _MOST_REMEMBERED = 1_000_000, 64


def _takes_a_list(annotation: object) -> bool:
    origin = get_origin(annotation) or annotation
    if origin in (Annotated, Union, UnionType):
        return any(map(_takes_a_list, get_args(annotation)))
    return origin in (list, tuple, set, frozenset, Sequence, Collection, Iterable)


def plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and an iterator that was `listed` as its list, so that what is stored is JSON."""
    if id(value) in _LISTED:
        return listed("", value)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return value.item()
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return {key: plain(each) for key, each in value.items()} if type(value) is dict else value


def _takes_a_flag_for_a_number(given: object, taken: object) -> bool:
    if isinstance(given, list | tuple) and isinstance(taken, list | tuple):
        return any(map(_takes_a_flag_for_a_number, given, taken))
    if isinstance(given, dict) and isinstance(taken, dict):
        return any(map(_takes_a_flag_for_a_number, given.values(), taken.values()))
    return isinstance(given, bool | np.bool_) and not isinstance(taken, bool)
