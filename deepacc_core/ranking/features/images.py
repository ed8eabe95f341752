"""A model's distance map and the predicted one, compared as pictures."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from skimage.feature import ORB, match_descriptors
from skimage.metrics import structural_similarity
from skimage.transform import resize

from ...molecule.geometry import Floats
from .maps import FARTHEST, PredictedMap, correlation

NAMES = ("SSIM", "perceptual hash", "ORB", "GIST")
SIDE = 128
KEYPOINTS = 64
ORB_MARGIN = 16  # ORB skips this much of each edge


class _Description(NamedTuple):
    picture: Floats
    hash: NDArray[np.bool_]
    corners: NDArray[np.bool_]
    gist: Floats


@cache
def _gabor_filters() -> Floats:
    """Three scales and four directions, as gains on a half-size picture's spectrum."""
    across, down = np.meshgrid(*[scipy.fft.fftfreq(SIDE // 2)] * 2)
    return np.array(
        [
            np.exp(-((across - f * np.cos(a)) ** 2 + (down - f * np.sin(a)) ** 2) / (f / 2) ** 2)
            for f in (0.08, 0.16, 0.32)
            for a in np.arange(4) * np.pi / 4
        ],
        np.float32,
    )


def _pooled(pictures: Floats, side: int) -> Floats:
    step = pictures.shape[-1] // side
    return pictures.reshape(-1, side, step, side, step).mean((2, 4))


def _corners(picture: Floats) -> NDArray[np.bool_]:
    orb = ORB(n_scales=1, n_keypoints=KEYPOINTS)
    try:
        orb.detect_and_extract(np.pad(picture, ORB_MARGIN).astype(float))
    except RuntimeError:  # a featureless map
        return np.zeros((0, 256), bool)
    return orb.descriptors


@lru_cache(maxsize=4)  # the predicted map comes again with every model
def _describe(distances: bytes, size: int) -> _Description:
    nearness = 1 - np.frombuffer(distances, np.float32).reshape(size, size) / FARTHEST
    picture = resize(nearness, (SIDE, SIDE))
    coarse = scipy.fft.dctn(_pooled(picture, 32)[0])[:8, :8]
    responses = scipy.fft.ifft2(scipy.fft.fft2(_pooled(picture, SIDE // 2)) * _gabor_filters())
    gist = _pooled(np.abs(responses), 4)
    return _Description(picture, coarse > np.median(coarse), _corners(picture), gist)


def features(
    distance: Floats, predicted: PredictedMap, positions: NDArray[np.integer]
) -> NDArray[np.float32]:
    own, other = (
        _describe(np.asarray(values, np.float32).tobytes(), len(positions))
        for values in (distance, predicted.distance)
    )
    matches = 0
    if len(own.corners) and len(other.corners):
        matches = len(match_descriptors(own.corners, other.corners, max_distance=0.2))
    values = [
        structural_similarity(own.picture, other.picture, data_range=1),
        np.mean(own.hash == other.hash),
        matches / max(len(other.corners), 1),
        correlation(own.gist, other.gist),
    ]
    return np.array(values, np.float32)
