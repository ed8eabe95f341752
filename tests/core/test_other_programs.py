"""Failures that come from numba's cache, AlphaFold's pickles and the model hub."""

import pickle
import sys
import types

import numpy as np
import pytest

from deepacc_core import DeepaccError
from deepacc_core.network.language.distogram import read_distogram
from deepacc_core.support.compiling import compiled


def test_compiling_works_where_no_cache_can_be_written(monkeypatch):
    import numba
    from numba.core import caching

    def read_only(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(lambda x: x + 1)
    assert compiled(fastmath=True)(lambda x: x + 1)(1) == 2


@pytest.mark.parametrize(
    "builder",
    ["jax._src.device_array.reconstruct_device_array", "jax._src.array._reconstruct_array"],
)
def test_alphafold_pickles_of_jax_arrays_are_read_without_jax(builder, tmp_path, monkeypatch):
    def rebuild():
        pass

    rebuild.__module__, _, rebuild.__qualname__ = builder.rpartition(".")

    class DeviceArray:
        def __init__(self, array):
            self.array = array

        def __reduce__(self):
            return rebuild, (*self.array.__reduce__(), {"weak_type": False})

    plain = {
        "logits": np.random.default_rng(0).normal(size=(4, 4, 64)),
        "bin_edges": np.linspace(2.3125, 21.6875, 63),
    }
    with monkeypatch.context() as patch:
        for name in ("jax", "jax._src", rebuild.__module__):
            patch.setitem(
                sys.modules, name, types.SimpleNamespace(**{rebuild.__qualname__: rebuild})
            )
        wrapped = {name: DeviceArray(array) for name, array in plain.items()}
        (tmp_path / "result.pkl").write_bytes(pickle.dumps({"distogram": wrapped}))
    np.savez(tmp_path / "result.npz", **plain)
    found, expected = (read_distogram(tmp_path / f"result.{s}", "ACDE") for s in ("pkl", "npz"))
    np.testing.assert_array_equal(found.probabilities, expected.probabilities)


def test_a_download_that_stopped_is_finished_by_the_next_run(monkeypatch, tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    from deepacc_core.network.language import esm

    repository = esm.LANGUAGE_MODELS["150M"].repository
    fetched, failures = set(), [ConnectionError()]

    def download(_, name, revision):
        assert revision == esm.REVISIONS[repository] and len(revision) == 40
        if name == "vocab.txt" and failures:
            raise failures.pop()
        fetched.add(name)
        return str(tmp_path / name)

    monkeypatch.setattr(hub, "hf_hub_download", download)
    with pytest.raises(DeepaccError, match="could not download"):
        esm._download(repository)
    assert esm._download(repository) == str(tmp_path)
    assert fetched >= {"config.json", "vocab.txt", "model.safetensors"}
