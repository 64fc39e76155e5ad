"""The types and limits of the options that several learners have."""

import math
from typing import Annotated

from stable_baselines3.common.type_aliases import Schedule

from tw_envs.common.checks import Above, Between, NonNegative

LearningRate = NonNegative | Schedule
GradientNorm = Annotated[float, Above(0, math.inf)]
BatchSize = Annotated[int, Between(1, 1_000_000)]
BufferSize = Annotated[int, Between(1, 20_000_000)]
Repeats = Annotated[int, Between(1, 10_000)]
Verbosity = Annotated[int, Between(0)] | bool
MOST_ROLLOUT_STEPS = 10_000_000  # over all envs
