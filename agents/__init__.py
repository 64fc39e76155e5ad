"""Agents for tw-envs, on Stable-Baselines3's base classes."""

import lazy_loader

from tw_envs.migrate.modules import alias_modules

from .migrate.modules import MOVED

# Torch takes seconds to import, so each name in `__init__.pyi` is fetched on first use and `--help` stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
alias_modules(__name__, MOVED)
