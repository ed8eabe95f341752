"""Predictions as messages. The scores travel first, and the maps when someone wants them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..molecule.fingerprint import fingerprint
from ..molecule.protein import Protein, consecutive_slices
from ..prediction import ChainPrediction, InterfacePrediction, Maps, Prediction
from ..prediction.blocks import ChainPair, mapped_blocks
from ..prediction.maps import Drawn
from ..support.progress import Progress
from .messages import Message

DrawBlock = Callable[[ChainPair, Progress], Drawn]


def pack(prediction: Prediction, maps: bool) -> Message:
    """The scores; with `maps`, also every block's estogram and mask, drawn now if need be."""
    blocks = mapped_blocks(prediction) if maps else {}
    return {
        "model": prediction.model,
        "lddt": prediction.lddt,
        "interfaces": [[*each.chains, each.lddt] for each in prediction.interfaces],
        "interface_lddt": prediction.interface_lddt,
        "plddt": prediction.plddt,
        "notes": prediction.notes,
        "maps": [[*pair, *block.maps.draw()] for pair, block in blocks.items()],
    }


def unpack(message: Message, protein: Protein, draw: DrawBlock) -> Prediction:
    """What `pack` was given, for `protein`. Maps that it left out come from `draw`."""
    sent = {(i, j): (estogram, mask) for i, j, estogram, mask in message["maps"]}

    def maps(*pair: int) -> Maps:
        key = pair[0], pair[1]
        return Maps(sent[key] if key in sent else partial(draw, key))

    parts = consecutive_slices(map(len, protein.chains))
    if parts[-1].stop != len(message["lddt"]):
        raise ValueError(f"the scores are not those of {protein.name}'s residues")
    return Prediction(
        model=message["model"],
        chains=tuple(
            ChainPrediction(chain.residues, message["lddt"][part], maps(k, k))
            for k, (chain, part) in enumerate(zip(protein.chains, parts, strict=True))
        ),
        left_out=protein.left_out,
        interfaces=tuple(
            InterfacePrediction((i, j), lddt, maps(i, j)) for i, j, lddt in message["interfaces"]
        ),
        interface_lddt=message["interface_lddt"],
        plddt=message["plddt"],
        notes=tuple(message["notes"]),
        fingerprint=fingerprint(protein),
    )
