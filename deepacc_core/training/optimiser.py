"""Muon for the hidden matrices and AdamW for the rest.

torch.optim.Muon works in bfloat16, which is many times slower on processors that lack it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.92


def _orthogonalised(update: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    tall = update.shape[0] > update.shape[1]
    matrix = update.T if tall else update
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix.T if tall else matrix


class Optimiser:
    def __init__(self, modules: Iterable[nn.Module], decay: float) -> None:
        parts = [part for module in modules for part in module.modules()]
        self.matrices: list[Tensor] = [
            part.weight
            for part in parts
            if isinstance(part, (nn.Linear, nn.Conv2d)) and len(part.weight) > 20
        ] + [p for part in parts if isinstance(part, nn.ParameterDict) for p in part.values()]
        taken = {id(matrix) for matrix in self.matrices}
        rest = [p for part in parts for p in part.parameters(recurse=False) if id(p) not in taken]
        self.parameters = self.matrices + rest
        self.velocities = [torch.zeros_like(matrix) for matrix in self.matrices]
        self.adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self.decay = decay

    @torch.no_grad()
    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.parameters, 2.0, error_if_nonfinite=True)
        for matrix, velocity in zip(self.matrices, self.velocities, strict=True):
            if matrix.grad is not None:
                velocity.lerp_(matrix.grad, 1 - MOMENTUM)
                update = _orthogonalised(matrix.grad.lerp(velocity, MOMENTUM).flatten(1))
                # This scale makes a step as large as Adam's at the same rate.
                scale = 0.2 * max(update.shape) ** 0.5
                matrix.mul_(1 - rate * self.decay).sub_(update.view_as(matrix), alpha=rate * scale)
                matrix.grad = None
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        self.adam.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return {"velocities": self.velocities, "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.velocities = state["velocities"]
        self.adam.load_state_dict(state["adam"])
