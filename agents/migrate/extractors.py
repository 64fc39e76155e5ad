"""The compact encoder of SB3's zips from formats 1 and 2, whose arguments may hold `candidates`."""

from gymnasium import spaces

from ..nn.encoders import compact


class TextExtractor(compact.TextExtractor):
    def __init__(self, observation_space: spaces.Space, *, candidates: bool = True, **sizes: int) -> None:
        super().__init__(observation_space if candidates else compact.without_candidates(observation_space), **sizes)
