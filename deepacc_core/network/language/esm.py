"""What ESM-2 knows about a sequence."""

from __future__ import annotations

import os
import threading
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...errors import DeepaccError
from ..device import best_device

WINDOW = 768  # residues read at once
LONGEST_WAIT = 86_400  # seconds
Pair = tuple[Tensor, Tensor]


class LanguageModel(NamedTuple):
    repository: str
    width: int
    pair_channels: int


LANGUAGE_MODELS = {
    "35M": LanguageModel("facebook/esm2_t12_35M_UR50D", 480, 16),
    "150M": LanguageModel("facebook/esm2_t30_150M_UR50D", 640, 48),
}
# The networks were trained on what these very commits say.
REVISIONS = {
    "facebook/esm2_t12_35M_UR50D": "6fbf070e65b0b7291e7bbcd451118c216cff79d8",
    "facebook/esm2_t30_150M_UR50D": "a695f6045e2e32885fa60af20c13cb35398ce30c",
}
_FILES = (
    "config.json",
    "vocab.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "model.safetensors",
)


class SequenceEmbedding(NamedTuple):
    residues: NDArray[np.float16]  # (L, width)
    pairs: NDArray[np.float16]  # (L, L, pair_channels): contact logit, then attention maps


def _download(repository: str) -> str:
    """The folder with the pinned files. Only those that the cache lacks contact the hub."""
    from huggingface_hub import constants, hf_hub_download

    # Years, set to mean no limit, overflow the HTTP client's wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    try:
        paths = [
            hf_hub_download(repository, name, revision=REVISIONS[repository]) for name in _FILES
        ]
    except Exception as error:  # each of the hub's transports has errors of its own
        raise DeepaccError(
            f"could not download {repository} from Hugging Face ({type(error).__name__}); "
            "run again to fetch the rest"
        ) from error
    return os.path.dirname(paths[0])


def _load(repository: str) -> tuple[Any, Any]:
    try:
        import transformers
    except ImportError as error:
        raise DeepaccError(
            "the language model needs transformers: install deepacc with its 'language' extra"
        ) from error
    folder = _download(repository)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.EsmModel.from_pretrained(
        folder, use_safetensors=True, add_pooling_layer=False, attn_implementation="eager"
    )
    return transformers.EsmTokenizer.from_pretrained(folder), model.eval()


def _without_average_product(maps: Tensor) -> Tensor:
    """Symmetric maps (..., L, L), less what their row and column totals alone explain."""
    maps = maps + maps.mT
    rows = maps.sum(-1, keepdim=True)
    return maps - rows * rows.mT / rows.sum(-2, keepdim=True)


class _Reader:
    """ESM-2, and the attention heads that its contact regression weighs."""

    def __init__(self, source: LanguageModel, device: torch.device) -> None:
        self.tokenizer, self.model = _load(source.repository)
        self.model.to(device)
        self.device, self.pair_channels = device, source.pair_channels
        regression, self.layers = self.model.contact_head.regression, self.model.encoder.layer
        weights = regression.weight[0].detach()
        self.weights, self.bias = weights.view(len(self.layers), -1), regression.bias.item()
        strongest = weights.abs().argsort(descending=True, stable=True)[: source.pair_channels - 1]
        self.channels = {
            divmod(head, self.weights.shape[1]): channel
            for channel, head in enumerate(strongest.tolist(), 1)
        }
        # A card takes a layer's heads together; a processor's cache holds one at a time.
        self.heads = [
            [slice(0, len(row))]
            if device.type == "cuda"
            else [slice(head, head + 1) for head in row.nonzero()[:, 0].tolist()]
            for row in self.weights
        ]
        self.lock = threading.Lock()  # hooks belong to the model, not to one call

    @torch.inference_mode()
    def read(self, sequence: str) -> SequenceEmbedding:
        square = len(sequence), len(sequence)
        pairs = torch.zeros(self.pair_channels, *square, dtype=torch.float16, device=self.device)
        contact = torch.full(square, self.bias, device=self.device)

        # Each layer's maps are dropped once read: all 600 of a window would take 1.4 GB.
        def digest(layer: int, _module: object, _inputs: object, output: Pair) -> Pair:
            context, maps = output
            for heads in self.heads[layer]:
                corrected = _without_average_product(maps[0, heads, 1:-1, 1:-1].float())
                contact.add_(torch.tensordot(self.weights[layer, heads], corrected, 1))
                for head, own in enumerate(corrected, heads.start):
                    if channel := self.channels.get((layer, head)):
                        pairs[channel] = torch.asinh(100 * own)
            return context, torch.empty(0)

        with self.lock, ExitStack() as hooks:
            for index, layer in enumerate(self.layers):
                attach = layer.attention.self.register_forward_hook
                hooks.enter_context(attach(partial(digest, index), prepend=True))
            tokens = self.tokenizer(sequence, return_tensors="pt").to(self.device)
            output = self.model(**tokens, output_attentions=True)
        pairs[0] = contact / 4 + 1
        residues = output.last_hidden_state[0, 1:-1].half()
        return SequenceEmbedding(residues.cpu().numpy(), pairs.permute(1, 2, 0).cpu().numpy())


_reader = cache(_Reader)


def embed(sequence: str, source: LanguageModel) -> SequenceEmbedding:
    """Read a sequence; a long one in overlapping windows, with zeros for pairs in none of them."""
    length = len(sequence)
    residues = np.zeros((length, source.width), np.float16)
    pairs = np.zeros((length, length, source.pair_channels), np.float16)
    last = max(length - WINDOW, 0)
    for start in [*range(0, last, WINDOW // 2), last]:
        window = slice(start, start + WINDOW)
        vectors, pairs[window, window] = _reader(source, best_device()).read(sequence[window])
        # A window's first residues had more context in the window before.
        skip = WINDOW // 4 if start else 0
        residues[start + skip : start + WINDOW] = vectors[skip:]
    return SequenceEmbedding(residues, pairs)
