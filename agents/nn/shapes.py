"""Selections whose size would follow the data, in a form whose size need not.

On a CPU, eager code works on just the entries that matter, which is fastest there. Everywhere else (on a GPU, on the
`meta` device, under `torch.compile`) a selection keeps every entry and flags the real ones. Shapes then follow from
the inputs' shapes alone, nothing waits for the device, and nothing can overflow. The networks are written once, on
these functions.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch as th

from tw_envs import UsageError

Steps = dict[str, th.Tensor]  # each has a row for each step

MASKED = -1e9  # not -inf, whose product with a probability of 0 is NaN


def is_exact(tensor: th.Tensor) -> bool:
    """Whether shapes may follow this tensor's values."""
    if th.compiler.is_compiling():
        return False
    if th.jit.is_tracing():
        raise UsageError("torch.jit.trace would fix the sizes of one batch of texts: use torch.compile.")
    return tensor.is_cpu


def by_row(flags: th.Tensor, like: th.Tensor) -> th.Tensor:
    """One flag for each row, shaped to broadcast over `like`."""
    return flags.view(-1, *[1] * (like.ndim - 1))


class Picks(NamedTuple):
    """Some entries of a flattened tensor."""

    at: th.Tensor
    real: th.Tensor | None  # which of them were asked for, unless all were

    def only_real(self, values: th.Tensor) -> th.Tensor:
        """`values` has a row for each pick."""
        return values if self.real is None else values * by_row(self.real, values)

    def spread(self, values: th.Tensor, size: int) -> th.Tensor:
        """Each pick's row in its place among `size` rows, and zeros in the others."""
        return values.new_zeros((size, *values.shape[1:])).index_put((self.at,), self.only_real(values))

    def pick_of(self, size: int) -> th.Tensor:
        """For each of `size` entries, the index of its pick. One that was not picked gets 0."""
        return self.at.new_zeros(size).scatter_(0, self.at, th.arange(len(self.at), device=self.at.device))


def pick(flags: th.Tensor, among: th.Tensor | None = None) -> Picks:
    """The flagged entries. If the rows of `flags` stand for picks, `among` is those picks' `real`."""
    flags = (flags if among is None else flags & by_row(among, flags)).flatten()
    if is_exact(flags):
        return Picks(flags.nonzero().squeeze(1), None)
    return Picks(th.arange(len(flags), device=flags.device), flags)


def runs(keys: th.Tensor) -> tuple[th.Tensor, th.Tensor]:
    """The key of each run of equal keys, and each key's run. Spare runs are empty, and repeat the last key."""
    if is_exact(keys):
        return th.unique_consecutive(keys, return_inverse=True)
    run_of = (keys.diff(prepend=keys[:1]) != 0).cumsum(0)
    return keys[-1:].repeat(len(keys)).scatter(0, run_of, keys), run_of


def distinct(keys: th.Tensor) -> tuple[th.Tensor, th.Tensor, th.Tensor]:
    """The distinct keys in order, a place where each stands, and for each of `keys` its index among them."""
    ordered, order = keys.sort()
    unique, run_of = runs(ordered)
    return unique, th.zeros_like(unique).scatter(0, run_of, order), th.empty_like(keys).scatter(0, order, run_of)


def max_by(values: th.Tensor, groups: th.Tensor, count: int, real: th.Tensor | None = None) -> th.Tensor:
    """The maximum of each of `count` groups of rows, and zeros for an empty one."""
    if is_exact(values):
        return _MaxBy.apply(values, groups, count) if values.requires_grad else _max_by(values, groups, count)
    return _max_by(values, groups if real is None else groups.where(real, count), count + 1)[:count]


def _max_by(values: th.Tensor, groups: th.Tensor, count: int) -> th.Tensor:
    zeros = values.new_zeros((count, values.shape[1]))
    return zeros.scatter_reduce_(0, groups.unsqueeze(1).expand_as(values), values, "amax", include_self=False)


class _MaxBy(th.autograd.Function):
    """Torch's own gradient, in which tied rows share, in a form that is quicker on a CPU."""

    @staticmethod
    def forward(ctx: Any, values: th.Tensor, groups: th.Tensor, count: int) -> th.Tensor:
        ctx.save_for_backward(values, groups, best := _max_by(values, groups, count))
        return best

    @staticmethod
    def backward(ctx: Any, gradient: th.Tensor) -> tuple[th.Tensor, None, None]:
        values, groups, best = ctx.saved_tensors
        is_best = best.detach().index_select(0, groups).eq_(values.detach())
        ties = th.zeros_like(best).scatter_add_(0, groups.unsqueeze(1).expand_as(values), is_best).clamp_(min=1)
        return (gradient / ties).index_select(0, groups).mul_(is_best), None, None


def sum_by(table: th.Tensor, rows: th.Tensor, groups: th.Tensor, count: int, real: th.Tensor | None) -> th.Tensor:
    """The sum of each of `count` groups of a table's `rows`. `groups` must not fall."""
    if is_exact(table):  # `embedding_bag` has the CPU's fastest kernel for this
        return th.embedding_bag(table, rows, th.searchsorted(groups, th.arange(count)))[0]
    groups = groups if real is None else groups.where(real, count)
    return table.new_zeros((count + 1, table.shape[1])).index_add(0, groups, table[rows])[:count]


def only_where(flags: th.Tensor, function: Callable[[Steps], Steps], steps: Steps, otherwise: Steps) -> Steps:
    """What `function` gives for the flagged steps, and the rows of `otherwise` for the rest."""
    rows = pick(flags).at
    if len(rows) == 0:
        return otherwise
    if len(rows) == len(flags):
        found = function(steps)
        return {key: found[key].where(by_row(flags, part), part) for key, part in otherwise.items()}
    found = function({key: part.index_select(0, rows) for key, part in steps.items()})
    return {key: part.index_copy(0, rows, found[key]) for key, part in otherwise.items()}
