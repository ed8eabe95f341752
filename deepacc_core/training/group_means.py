"""Means over each example, interface or piece of map of a batch."""

from __future__ import annotations

from torch import Tensor


class GroupMeans:
    """Weighted means over groups of values. Where `true` is NaN, a value has no weight."""

    def __init__(self, group: Tensor, weight: Tensor, true: Tensor, count: int) -> None:
        self.group, self.true, self.count = group, true.nan_to_num(), count
        weight = weight * ~true.isnan()
        total = weight.new_zeros(count).index_add_(0, group, weight)
        self.weight, self.present = weight / (total[group] + 1e-6), total > 0

    def __call__(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.count).index_add(0, self.group, values * self.weight)

    def correlation(self, values: Tensor, floor: float) -> Tensor:
        """Each group's Pearson's r with the truth, damped where either varies less than `floor`."""
        own, true = (each - self(each).index_select(0, self.group) for each in (values, self.true))
        spreads = (self(own.square()) + floor**2) * (self(true.square()) + floor**2)
        return self(own * true) / spreads.sqrt()
