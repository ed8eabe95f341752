"""The ways in which a decoy is wrong. Each gives a Plan, which is then built like any other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...amino_acids import CA
from ...mechanics.kernels import Array
from .templates import LOOP, Library, Template


@dataclass
class Plan:
    """What a modeller believes about each residue."""

    guide: Array  # (L, 5, 3) backbone to take distances from; NaN where there is no belief
    torsions: Array
    side_chains: Array  # (L, 14, 3) to prefer when packing; NaN for none
    trusted: Array | None = None  # (L, L): the pairs whose distances are used
    blur: float = 0.0  # Å of noise on those distances
    collapse: float = 1.0


@dataclass
class DecoyMaking:
    native: Template
    library: Library
    random: np.random.Generator

    def copy_of(self, template: Template, matches: Array) -> Plan:
        """Residues without a match, and those beside a gap, are left to be built freely."""
        plan = Plan(
            template.backbone[matches], template.torsions[matches], template.chain.xyz[matches]
        )
        plan.side_chains[template.types[matches] != self.native.types] = np.nan
        loose = matches < 0
        for gap in np.flatnonzero(np.diff(matches) != 1):
            loose[max(gap - self.random.integers(2), 0) : gap + 2 + self.random.integers(2)] = True
        self.forget(plan, loose)
        return plan

    def truth(self) -> Plan:
        return self.copy_of(self.native, np.arange(len(self.native)))

    def forget(self, plan: Plan, loose: Array) -> None:
        plan.guide[loose] = plan.side_chains[loose] = np.nan
        bounds = np.flatnonzero(np.diff(loose, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in bounds:
            plan.torsions[start:stop] = self.library.fragments(
                self.native.types[start:stop], self.random
            )

    def some_loops(self, count: int) -> Array:
        """Windows on exposed loops and termini, where real models go wrong most."""
        size = len(self.native)
        odds = ((self.native.secondary == LOOP) + 0.08) / (1 + self.native.burial)
        odds[[0, -1]] += 0.1 * odds.sum()
        loose = np.zeros(size, bool)
        for centre in self.random.choice(size, count, p=odds / odds.sum()):
            reach = 2 + int(self.random.gamma(2, 1.3))
            loose[max(centre - reach, 0) : centre + reach] = True
        return loose & (np.cumsum(loose) < size // 2)

    def elements(self) -> Array:
        """A number for each residue that steps up inside the loops."""
        cuts = [0]
        for index in np.flatnonzero(self.native.secondary == LOOP):
            if index - cuts[-1] > self.random.integers(7, 16):
                cuts.append(int(index))
        return np.searchsorted(cuts, np.arange(len(self.native)), "right") - 1

    def unsettle(self, plan: Plan, size: float) -> None:
        """Move each element as a body by about `size` Å, the exposed ones furthest."""
        element = self.elements()
        for index in range(element[-1] + 1):
            members = element == index
            scale = (
                size
                * self.random.lognormal(0, 0.5)
                * (1.5 - 0.35 * self.native.burial[members].mean())
            )
            centre = self.native.backbone[members, CA].mean(0)
            turn = Rotation.from_rotvec(self.random.normal(0, 0.12 * scale, 3)).as_matrix()
            shift = self.random.normal(0, 0.5 * scale, 3)
            plan.guide[members] = (plan.guide[members] - centre) @ turn + centre + shift
        if size > 1:
            plan.side_chains[:] = np.nan


def control(making: DecoyMaking) -> Plan:
    """No mistake, so that being rebuilt is no sign of being wrong."""
    return making.truth()


def loops(making: DecoyMaking) -> Plan:
    plan = making.truth()
    making.forget(
        plan, making.some_loops(int(making.random.integers(1, 2 + len(making.native) // 40)))
    )
    return plan


def drift(making: DecoyMaking) -> Plan:
    """The right fold, as a remote homologue would have it."""
    plan = loops(making)
    making.unsettle(plan, making.random.uniform(0.4, 2.8))
    return plan


def shift(making: DecoyMaking) -> Plan:
    """Stretches of sequence out of register."""
    size, element = len(making.native), making.elements()
    matches = np.arange(size)
    for first in making.random.integers(element[-1] + 1, size=making.random.integers(1, 4)):
        moved = (element >= first) & (element <= first + making.random.poisson(0.5))
        matches[moved] = np.flatnonzero(moved) + making.random.choice(
            [-4, -3, -2, -2, -1, 1, 2, 2, 3, 4]
        )
    # Template residues that two stretches now claim go to the first.
    taken = np.maximum.accumulate(np.r_[-1, matches[:-1]])
    plan = making.copy_of(
        making.native, np.where((matches > taken) & (matches < size), matches, -1)
    )
    making.unsettle(plan, making.random.uniform(0, 1))
    return plan


def thread(making: DecoyMaking) -> Plan:
    """On a homologue if the library has one, else on an unrelated fold that suits the sequence."""
    found = making.library.threadings(
        making.native, making.random.uniform(0.2, 1.2), 3, making.random
    )
    if not found:
        return refold(making)
    return making.copy_of(*found[min(making.random.poisson(0.4), len(found) - 1)])


def refold(making: DecoyMaking) -> Plan:
    """From mostly right secondary structure and the distances between a few pairs of elements."""
    plan, element = making.truth(), making.elements()
    making.forget(
        plan, making.some_loops(len(making.native) // int(making.random.integers(12, 30)))
    )
    known = np.triu(
        making.random.random((element[-1] + 1,) * 2) < making.random.uniform(0.05, 0.55)
    )
    plan.trusted = (known | known.T | np.eye(len(known), dtype=bool))[element][:, element]
    plan.side_chains[:] = np.nan
    plan.blur, plan.collapse = making.random.uniform(0.3, 2), 2.0
    return plan


MISTAKES: dict[Callable[[DecoyMaking], Plan], float] = {
    control: 0.08, loops: 0.14, drift: 0.18, shift: 0.14, thread: 0.32, refold: 0.14,
}  # fmt: skip
SAME_FOLD = (control, loops, drift, shift)
