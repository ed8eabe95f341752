"""Muon for the hidden matrices and AdamW for the rest.

torch.optim.Muon always works in bfloat16, which is many times slower on processors that lack it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.92
LONGEST_GRADIENT = 6.0


def _orthogonalised(updates: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value of (n, rows, columns) near 1."""
    tall = updates.shape[1] > updates.shape[2]
    matrices = updates.mT if tall else updates
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices.mT if tall else matrices


class Optimiser:
    def __init__(self, modules: Iterable[nn.Module], decay: float, halved: bool) -> None:
        parts = [part for module in modules for part in module.modules()]
        matrices: list[Tensor] = [
            part.weight
            for part in parts
            if isinstance(part, (nn.Linear, nn.Conv2d)) and len(part.weight) > 20
        ] + [p for part in parts if isinstance(part, nn.ParameterDict) for p in part.values()]
        taken = {id(matrix) for matrix in matrices}
        rest = [p for part in parts for p in part.parameters(recurse=False) if id(p) not in taken]
        self.parameters = matrices + rest
        alike = defaultdict(list)
        for matrix in matrices:
            alike[matrix.shape].append(matrix)
        self.groups = list(alike.values())
        self.velocities = [torch.stack(group).detach().zero_() for group in self.groups]
        self.adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self.decay, self.dtype = decay, torch.bfloat16 if halved else torch.float32

    @torch.no_grad()
    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.parameters, LONGEST_GRADIENT, error_if_nonfinite=True)
        matrices: list[Tensor] = []
        steps: list[Tensor] = []
        for group, velocity in zip(self.groups, self.velocities, strict=True):
            gradient = torch.stack(
                [torch.zeros_like(m) if m.grad is None else m.grad for m in group]
            )
            velocity.lerp_(gradient, 1 - MOMENTUM)
            updates = _orthogonalised(gradient.lerp_(velocity, MOMENTUM).flatten(2).to(self.dtype))
            # This scale makes a step as large as Adam's at the same rate.
            scale = 0.2 * max(updates.shape[1:]) ** 0.5
            used = [index for index, matrix in enumerate(group) if matrix.grad is not None]
            shaped = (updates.float() * scale).reshape(velocity.shape).contiguous().unbind()
            matrices += [group[index] for index in used]
            steps += [shaped[index] for index in used]
        if matrices:
            torch._foreach_mul_(matrices, 1 - rate * self.decay)
            torch._foreach_add_(matrices, steps, alpha=-rate)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        for parameter in self.parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"velocities": self.velocities, "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.velocities = state["velocities"]
        self.adam.load_state_dict(state["adam"])
