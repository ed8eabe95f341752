"""How much of lDDT's credit the pairs between two chains keep."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .tensors import Features, rows_of

WIDTH = 48
_KNOTS = 7


class InterfaceHead(nn.Module):
    """Judges each pair by its two residues and by the whole of its interface."""

    knots: Tensor

    def __init__(self, node_width: int) -> None:
        super().__init__()
        self.residue = nn.Linear(node_width, 2 * WIDTH)
        self.distance = nn.Linear(_KNOTS, WIDTH)
        self.whole = nn.Sequential(
            nn.Linear(WIDTH + 2, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH, bias=False)
        )
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, 2)
        self.register_buffer("knots", torch.linspace(3, 15, _KNOTS), persistent=False)

    def forward(self, nodes: Tensor, features: Features) -> Features:
        """Each pair's expected `credit`; each interface's `kept` credit and its number of `pairs`.

        That counts the pairs that are within 15 Å only in the truth, too.
        """
        first, second, interface = (features[f"pair_{n}"] for n in ("first", "second", "interface"))
        contacts, points = features["interface_contacts"][:, None], features["points"]
        distance = (
            (rows_of(points, first) - rows_of(points, second)).square().sum(1, keepdim=True).sqrt()
        )
        summand, factor = self.residue(nodes).chunk(2, -1)
        pairs = self.distance((1 - (distance - self.knots).abs() / 2).relu())
        pairs = pairs + rows_of(summand, first) + rows_of(summand, second)
        pairs = torch.addcmul(pairs, rows_of(factor, first), rows_of(factor, second)).relu()

        def totals(values: Tensor) -> Tensor:
            zeros = contacts.new_zeros(contacts.shape[0], values.shape[1])
            return zeros.index_add(0, interface, values.float())

        closeness = ((13 - distance) / 7).clamp(0.1, 1.0)
        size = totals(closeness)
        summary = [totals(pairs * closeness) / (size + 1), size.log1p() - 4, contacts.log1p() - 3]
        whole = rows_of(self.whole(torch.cat(summary, 1)), interface)
        credit, missed = self.output((self.mix(pairs) + whole).relu()).float().chunk(2, -1)
        # Nearly a pair is missed for each that the model has wrongly.
        counted = 1 + nn.functional.softplus(missed) * (1 - credit.sigmoid())
        return {
            "credit": credit.sigmoid()[:, 0],
            "kept": totals(credit.sigmoid())[:, 0],
            "pairs": totals(counted)[:, 0],
        }
