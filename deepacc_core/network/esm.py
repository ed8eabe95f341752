"""What ESM-2 knows about a sequence."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import DeepaccError

REPOSITORY = "facebook/esm2_t12_35M_UR50D"
EMBEDDING_WIDTH = 480
PAIR_CHANNELS = 16
WINDOW = 768  # residues read at once: all 240 attention maps of a window are in memory together


class SequenceEmbedding(NamedTuple):
    residues: NDArray[np.float16]  # (L, EMBEDDING_WIDTH)
    pairs: NDArray[np.float16]  # (L, L, PAIR_CHANNELS): contact logit, then attention maps


@cache
def _language_model() -> tuple[Any, Any]:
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
            REPOSITORY, local_files_only=offline, use_safetensors=True, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(REPOSITORY, local_files_only=offline)
        return tokenizer, model.eval()

    # Once it is downloaded, nothing contacts the hub again.
    transformers.logging.disable_progress_bar()
    with suppress(OSError):
        return load(offline=True)
    transformers.logging.enable_progress_bar()
    try:
        return load(offline=False)
    except OSError as error:
        raise DeepaccError(f"could not download {REPOSITORY} from Hugging Face") from error


def _without_average_product(maps: torch.Tensor) -> torch.Tensor:
    """Symmetric maps (..., L, L), less what their row and column totals alone explain."""
    maps = maps + maps.mT
    rows = maps.sum(-1, keepdim=True)
    return maps - rows * rows.mT / rows.sum(-2, keepdim=True)


@torch.inference_mode()
def _embed_window(sequence: str) -> tuple[torch.Tensor, torch.Tensor]:
    tokenizer, model = _language_model()
    output = model(**tokenizer(sequence, return_tensors="pt"), output_attentions=True)
    heads = [head[1:-1, 1:-1] for layer in output.attentions for head in layer[0]]
    regression = model.contact_head.regression
    weights = regression.weight[0]
    contact = regression.bias + sum(
        weight * _without_average_product(head) for weight, head in zip(weights, heads, strict=True)
    )
    telling = weights.abs().argsort(descending=True, stable=True)[: PAIR_CHANNELS - 1]
    maps = _without_average_product(torch.stack([heads[index] for index in telling]))
    pairs = torch.cat([contact[None] / 4 + 1, torch.asinh(100 * maps)])
    return output.last_hidden_state[0, 1:-1], pairs.permute(1, 2, 0)


def embed(sequence: str) -> SequenceEmbedding:
    """Read a sequence; a long one in overlapping windows, with zeros for pairs in none of them."""
    length = len(sequence)
    residues = np.zeros((length, EMBEDDING_WIDTH), np.float16)
    pairs = np.zeros((length, length, PAIR_CHANNELS), np.float16)
    last = max(length - WINDOW, 0)
    for start in [*range(0, last, WINDOW // 2), last]:
        window = slice(start, start + WINDOW)
        window_residues, window_pairs = _embed_window(sequence[window])
        # A window's first residues had more context in the window before.
        skip = WINDOW // 4 if start else 0
        residues[start + skip : start + WINDOW] = window_residues[skip:].numpy()
        pairs[window, window] = window_pairs.numpy()
    return SequenceEmbedding(residues, pairs)
