"""What ESM-2 knows about a sequence."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..errors import DeepaccError

WINDOW = 768  # residues read at once


class LanguageModel(NamedTuple):
    repository: str
    width: int
    pair_channels: int


LANGUAGE_MODELS = {
    "35M": LanguageModel("facebook/esm2_t12_35M_UR50D", 480, 16),
    "150M": LanguageModel("facebook/esm2_t30_150M_UR50D", 640, 48),
}
DEFAULT_SIZE = "150M"


class SequenceEmbedding(NamedTuple):
    residues: NDArray[np.float16]  # (L, width)
    pairs: NDArray[np.float16]  # (L, L, pair_channels): contact logit, then attention maps


def _download(repository: str) -> tuple[Any, Any]:
    try:
        import transformers
    except ImportError as error:
        raise DeepaccError(
            "the language model needs transformers: install deepacc with its 'language' extra"
        ) from error
    transformers.logging.set_verbosity_error()

    def load(offline: bool) -> tuple[Any, Any]:
        options = {"add_pooling_layer": False, "attn_implementation": "eager"}
        model = transformers.EsmModel.from_pretrained(
            repository, local_files_only=offline, use_safetensors=True, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(repository, local_files_only=offline)
        return tokenizer, model.eval()

    # Once it is downloaded, nothing contacts the hub again.
    transformers.logging.disable_progress_bar()
    with suppress(OSError):
        return load(offline=True)
    transformers.logging.enable_progress_bar()
    try:
        return load(offline=False)
    except OSError as error:
        raise DeepaccError(f"could not download {repository} from Hugging Face") from error


def _without_average_product(maps: Tensor) -> Tensor:
    """Symmetric maps (..., L, L), less what their row and column totals alone explain."""
    maps = maps + maps.mT
    rows = maps.sum(-1, keepdim=True)
    return maps - rows * rows.mT / rows.sum(-2, keepdim=True)


class _Reader:
    """ESM-2, made to return only the attention heads that its contact regression weighs."""

    def __init__(self, source: LanguageModel) -> None:
        self.tokenizer, self.model = _download(source.repository)
        regression, layers = self.model.contact_head.regression, self.model.encoder.layer
        weights = regression.weight[0].detach()
        for layer, weighed in zip(layers, (weights != 0).view(len(layers), -1), strict=True):
            # All 600 maps of a window would take 1.4 GB.
            layer.attention.self.register_forward_hook(
                lambda _module, _inputs, output, kept=weighed: (output[0], output[1][:, kept]),
                prepend=True,
            )
        self.weights, self.bias = weights[weights != 0], regression.bias
        by_weight = self.weights.abs().argsort(descending=True, stable=True)
        self.telling = by_weight[: source.pair_channels - 1].tolist()

    @torch.inference_mode()
    def read(self, sequence: str) -> tuple[Tensor, Tensor]:
        output = self.model(**self.tokenizer(sequence, return_tensors="pt"), output_attentions=True)
        heads = [head[1:-1, 1:-1] for layer in output.attentions for head in layer[0]]
        pairs = torch.empty(1 + len(self.telling), *heads[0].shape, dtype=torch.float16)
        contact = self.bias
        for index, (weight, head) in enumerate(zip(self.weights, heads, strict=True)):
            corrected = _without_average_product(head)
            contact = contact + weight * corrected
            if index in self.telling:
                pairs[1 + self.telling.index(index)] = torch.asinh(100 * corrected)
        pairs[0] = contact / 4 + 1
        return output.last_hidden_state[0, 1:-1], pairs.permute(1, 2, 0)


_reader = cache(_Reader)


def embed(sequence: str, source: LanguageModel) -> SequenceEmbedding:
    """Read a sequence; a long one in overlapping windows, with zeros for pairs in none of them."""
    length = len(sequence)
    residues = np.zeros((length, source.width), np.float16)
    pairs = np.zeros((length, length, source.pair_channels), np.float16)
    last = max(length - WINDOW, 0)
    for start in [*range(0, last, WINDOW // 2), last]:
        window = slice(start, start + WINDOW)
        window_residues, window_pairs = _reader(source).read(sequence[window])
        # A window's first residues had more context in the window before.
        skip = WINDOW // 4 if start else 0
        residues[start + skip : start + WINDOW] = window_residues[skip:].numpy()
        pairs[window, window] = window_pairs.numpy()
    return SequenceEmbedding(residues, pairs)
