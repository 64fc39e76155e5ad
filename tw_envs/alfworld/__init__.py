"""ALFWorld's household tasks (Shridhar et al. 2021), from the user's own copy of its data."""

from .tasks import TASKS, success_by_task

__all__ = ["TASKS", "success_by_task"]
