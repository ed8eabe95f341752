"""Drawing training examples, and keeping their features on disk."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from ...amino_acids import ALPHABET, CB, UNKNOWN
from ...comparison.lddt import beta_lddt
from ...errors import DeepaccError
from ...molecule.protein import beta_carbons
from ...network.accuracy import AccuracyNetwork
from ...network.agreement import language_features
from ...network.distogram import Distogram
from ...network.esm import LanguageModel, SequenceEmbedding, embed
from ...network.features import Features, as_tensors, chain_arrays
from ...support.files import atomic_path
from .targets import Target, native_coordinates, read_chain

FEATURE_VERSION = 1  # raise it when a feature's meaning changes, so that caches are rebuilt
_EXACT = ("points", "native_points", "atoms", "native_atoms")


@dataclass(frozen=True)
class Example:
    model: Path
    native: Path
    backbone_only: bool = False
    resolution: float | None = None  # set where the model is the experimental structure, or mostly


class Pool:
    """Examples to draw from. A cluster of homologues counts little more than one protein."""

    def __init__(self, targets: Sequence[Target], natives: bool = False) -> None:
        members = [
            (t, Example(path, t.native, resolution=t.resolution if natives or t.altered else None))
            for t in targets
            for path in ([t.native] if natives else t.models)
        ]
        self.examples = [example for _, example in members]
        in_target = Counter(target.name for target, _ in members)
        in_cluster = Counter(target.cluster for target in targets if target.name in in_target)
        weights = np.array(
            [in_target[t.name] ** -0.6 * in_cluster[t.cluster] ** -0.75 for t, _ in members]
        )
        self.cumulative = np.cumsum(weights) / max(weights.sum(), 1e-9)

    def __len__(self) -> int:
        return len(self.examples)

    def draw(self, random: np.random.Generator, backbone_share: float = 0) -> Example:
        index = min(int(np.searchsorted(self.cumulative, random.random())), len(self) - 1)
        # Only every third example has a backbone-only form, which keeps the cache small.
        stripped = index % 3 == 0 and random.random() < 3 * backbone_share
        return replace(self.examples[index], backbone_only=stripped)


class Mixture:
    """Draws from the `others` at their shares, unless they are empty, and else from `main`."""

    def __init__(self, main: Pool, others: Mapping[Pool, float]) -> None:
        if not len(main):
            raise DeepaccError("no models to train on: expected <target>/models/*.pdb")
        self.pools = [*others, main]
        self.limits = np.cumsum([share * bool(len(pool)) for pool, share in others.items()])

    def draw(self, random: np.random.Generator, backbone_share: float = 0) -> Example:
        pool = self.pools[int(np.searchsorted(self.limits, random.random(), "right"))]
        return pool.draw(random, backbone_share)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def weights_digest(module: nn.Module | None) -> str:
    tensors = [] if module is None else module.state_dict().values()
    return hashlib.sha256(b"".join(t.cpu().numpy().tobytes() for t in tensors)).hexdigest()


def _identity(example: Example) -> str:
    files = [(str(f.resolve()), f.stat().st_mtime_ns) for f in (example.model, example.native)]
    return _digest(FEATURE_VERSION, files, example.backbone_only)


def sequence_of(features: Features) -> str:
    return "".join((ALPHABET + UNKNOWN)[index] for index in features["types"].tolist())


def plausible_truth(features: Features, resolution: float) -> Tensor:
    """Cβ atoms that an experimental structure might be an estimate of.

    Trained as exact, crystal structures teach the network only to recognise crystallography.
    The error grows with resolution, and is largest where a residue is least held.
    """
    mobility = features["covariance"].diagonal().clamp(min=1e-3)
    spread = 0.05 * resolution**2 * (mobility / mobility.median()).sqrt().clamp(0.6, 2.5)
    native = features["native_points"]
    return native + spread[:, None] * torch.randn_like(native)


def _compact(name: str, tensor: Tensor) -> Tensor:
    if name not in _EXACT:
        tensor = tensor.half() if tensor.is_floating_point() else tensor.int()
    return tensor.cpu().contiguous()


class FeatureCache:
    """Computes an example's features the first time that it is drawn."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.folder, self.device = folder, device

    def stored(self, kind: str, key: str, compute: Callable[[], Features]) -> Features:
        path = self.folder / kind / f"{key}.safetensors"
        if not path.exists():
            tensors = {name: _compact(name, tensor) for name, tensor in compute().items()}
            with atomic_path(path) as temporary:
                safetensors.torch.save_file(tensors, temporary)
        return as_tensors(safetensors.torch.load_file(path), self.device)

    def structure(self, example: Example) -> Features:
        """The model's own features, and `native_points` to make labels from."""

        def compute() -> Features:
            model = read_chain(example.model)
            native = model if example.model == example.native else read_chain(example.native)
            xyz = model.xyz.copy()
            if example.backbone_only:
                xyz[:, CB + len(model) % 2 :] = np.nan  # some such files keep Cβ
            points = beta_carbons(native_coordinates(model, native))
            return as_tensors(chain_arrays(model.sequence, xyz) | {"native_points": points})

        return self.stored("structures", _identity(example), compute)

    def atoms(self, example: Example) -> Features:
        """The model's atoms in the order of its features, the native's, and a summary."""

        def compute() -> Features:
            model = read_chain(example.model)
            native = native_coordinates(model, read_chain(example.native))
            present = ~np.isnan(model.xyz[..., 0])
            arrays = {
                "atoms": model.xyz[present],
                "native_atoms": native[present],
                "atom_slot": np.nonzero(present)[1],
                "length": len(model),
                "lddt": np.nanmean(beta_lddt(model.xyz, native)),
            }
            return as_tensors(arrays)

        return self.stored("atoms", _identity(example), compute)

    def embedding(self, sequence: str, source: LanguageModel) -> SequenceEmbedding:
        folder = self.folder / source.repository.rpartition("/")[2]
        path = folder / f"{hashlib.sha256(sequence.encode()).hexdigest()}.npz"
        if not path.exists():
            with atomic_path(path) as temporary:
                np.savez(temporary, **embed(sequence, source)._asdict())
        with np.load(path) as stored:
            return SequenceEmbedding(**stored)


class NetworkInputs:
    """Adds what a network's pre-trained parts say about an example."""

    def __init__(self, cache: FeatureCache, network: AccuracyNetwork) -> None:
        self.cache, self.network = cache, network
        self.fit_digest = weights_digest(network.fit)
        self.head_digest = weights_digest(network.distances)

    def _language(self, features: Features) -> Features:
        head, sequence = self.network.distances, sequence_of(features)
        assert head is not None

        def compute() -> Features:
            summary, distogram = head.predict(self.cache.embedding(sequence, head.source))
            return {"summary": summary, "probabilities": torch.from_numpy(distogram.probabilities)}

        return self.cache.stored("distograms", _digest(self.head_digest, sequence), compute)

    def features(
        self, example: Example, outside: Callable[[Features, Tensor], Tensor] | None = None
    ) -> Features:
        """`outside` turns the head's distance map into one like another predictor's."""
        features, fit = self.cache.structure(example), self.network.fit
        identity = _identity(example)
        if fit is not None:
            key = _digest(self.fit_digest, identity)
            features |= self.cache.stored(
                "fit", key, lambda: {"node_fit": fit.node_features(features)}
            )
        if self.network.distances is None:
            return features

        def agreement() -> Features:
            read = self._language(features)
            predicted = read["probabilities"]
            predicted = outside(features, predicted) if outside else predicted
            return language_features(features, read["summary"], Distogram(predicted.cpu().numpy()))

        key = _digest(self.head_digest, identity, outside is not None)
        return features | self.cache.stored("agreement", key, agreement)
