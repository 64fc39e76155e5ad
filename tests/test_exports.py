"""What the two packages export is documented and typed."""

import dataclasses
import inspect
import re

import pytest

import tw_agents
import tw_envs

EXPORTED = [getattr(module, name) for module in (tw_envs, tw_envs.wrappers, tw_agents) for name in module.__all__]


@pytest.mark.parametrize("exported", [each for each in EXPORTED if callable(each)], ids=lambda each: each.__name__)
def test_an_exported_name_documents_and_types_its_arguments(exported):
    has_own = inspect.isfunction(exported) or dataclasses.is_dataclass(exported)
    has_own = (
        has_own
        or hasattr(exported, "_fields")
        or ("__init__" in vars(exported) and not getattr(exported, "_is_protocol", False))
    )
    assert vars(exported).get("__doc__") or exported.__doc__
    for name, parameter in (inspect.signature(exported).parameters if has_own else {}).items():
        if name.startswith("_"):  # SB3's `_init_setup_model`
            continue
        assert re.search(rf":param {name}:|`{name}`", exported.__doc__), name
        assert str(parameter.annotation) not in ("typing.Any", str(parameter.empty)), name
