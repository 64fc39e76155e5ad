"""Tells whether two players, or two lists of wrappers, are the same, also from one process to the next."""

import hashlib
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType, SimpleNamespace


def fingerprint(value: object) -> str | None:
    """A digest of a value with all the code and data that it refers to, or None if some of that cannot be read."""
    digest = hashlib.sha256()
    try:
        _Fingerprinter(SimpleNamespace(write=digest.update)).dump(value)
    except Exception:  # pickling runs anyone's code
        return None
    return digest.hexdigest()[:16]


class _Fingerprinter(pickle.Pickler):
    """Pickle names functions and classes, and a name says nothing of a lambda. So users' code is spelt out."""

    def __init__(self, file: SimpleNamespace) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # the memo would tell equal strings apart by their address
        self._seen: dict[int, tuple[int, object]] = {}

    def persistent_id(self, value: object) -> object:
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if callable(identity := getattr(type(value), "identity", None)):
            return [type(value), identity(value)]
        if type(value).__module__.startswith("torch"):
            raise pickle.PicklingError("A network is too large to be read in passing.")
        return None

    def _definition(self, value: FunctionType | type) -> object:
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if isinstance(value, type):
            own = {} if _is_library(value.__module__) else vars(value)
            members = {name: getattr(each, "__func__", getattr(each, "fget", each)) for name, each in own.items()}
            kept = {
                name: each for name, each in members.items() if callable(each) or not name.startswith(("__", "_abc"))
            }
            return [value.__qualname__, value.__bases__, kept]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        if _is_library(value.__globals__.get("__name__", "")):
            return [value.__module__, value.__qualname__, value.__code__, closure]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, _globals_of(value)]


def _globals_of(function: FunctionType) -> list[object]:
    """The global values that a function names, and those that it names in the user's own modules."""
    names = sorted(set(_names_in(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [each for each in values if isinstance(each, ModuleType) and not _is_library(each.__name__)]
    return values + [vars(module)[name] for module in modules for name in names if name in vars(module)]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_library(module: str) -> bool:
    if module.partition(".")[0] in ("tw_envs", *sys.stdlib_module_names):
        return True
    return "-packages" in (getattr(sys.modules.get(module), "__file__", None) or "")  # site- or dist-packages
