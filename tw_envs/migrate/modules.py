"""Keeps the module paths importable that stored pickles name."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

Moves = Mapping[str, str | tuple[str, ...]]

MOVED: Moves = {"spaces": "core.spaces"}  # in SB3's zips, saved policies and replay buffers of format 1


def alias_modules(package: str, moves: Moves) -> Callable[[str], ModuleType]:
    """Make old paths importable. Nothing is imported until one of them is asked for.

    :param package: The top package's name. Both sides of `moves` are paths inside it.
    :param moves: For each old path, its new one. A module that was split has a tuple of the modules that
        now hold its names, and a package that is gone has the empty tuple.
    :return: A `__getattr__` for the package, so that `package.old` works without an import of its own.
    """
    finder = _AliasFinder(package, moves)
    sys.meta_path.insert(0, finder)
    return lambda name: finder.child(package, name)


class _AliasFinder(MetaPathFinder, Loader):
    def __init__(self, package: str, moves: Moves) -> None:
        self._package = package
        self._moves = {f"{package}.{old}": new for old, new in moves.items()}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in self._moves else None

    def exec_module(self, module: ModuleType) -> None:
        new = self._moves[module.__name__]
        if isinstance(new, str):
            # The import system hands out whatever stands here afterwards, so both paths give one module.
            sys.modules[module.__name__] = self._import(new)
            return

        def find(name: str) -> object:
            for part in () if name.startswith("__") else map(self._import, new):
                if hasattr(part, name):
                    return getattr(part, name)
            return self.child(module.__name__, name)

        vars(module)["__getattr__"] = find

    def child(self, parent: str, name: str) -> ModuleType:
        if f"{parent}.{name}" not in self._moves:
            raise AttributeError(f"module {parent!r} has no attribute {name!r}")
        return import_module(f"{parent}.{name}")

    def _import(self, path: str) -> ModuleType:
        return import_module(f"{self._package}.{path}")
