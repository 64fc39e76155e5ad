"""State dicts for what is no torch module."""

from typing import Any, ClassVar


class Stateful:
    """Its state is plain data under the names in `state_names`, so a checkpoint does not depend on the classes."""

    state_names: ClassVar[tuple[str, ...]] = ()

    def state_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in self.state_names}
        return {name: part.state_dict() if hasattr(part, "state_dict") else part for name, part in parts.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """What `state` lacks stays as it is."""
        for name in state.keys() & self.state_names:
            if hasattr(part := getattr(self, name), "load_state_dict"):
                part.load_state_dict(state[name])
            else:
                setattr(self, name, state[name])
