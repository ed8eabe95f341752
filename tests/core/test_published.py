"""The published network. Its real checkpoints are not to hand, so these have random weights."""

import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from deepacc_core import DeepaccError, predict, read_protein
from deepacc_core.amino_acids import CB
from deepacc_core.network.published import checkpoints, load_published
from deepacc_core.network.published.inputs import voxels
from deepacc_core.network.published.predictor import random_weights
from deepacc_core.network.published.torch_files import read_tensors


def save_checkpoint(path, weights, **more):
    """Like the authors': torch's old container, with numpy 1 objects beside the weights."""
    history = {"total": [np.float64(1.5)], "esto": [np.ones(3, np.float32)]}
    content = {"model_state_dict": weights, "epoch": 3, "train_loss": history, **more}
    torch.save(content, path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"cnumpy._core.", b"cnumpy.core."))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("checkpoints")
    for seed, name in enumerate(["best.pkl", "second.pkl"]):
        save_checkpoint(made / name, random_weights(seed))
    return made


@pytest.fixture
def peptide(atom_lines, write):
    return read_protein(write(atom_lines("A", 1, 8)))


@pytest.fixture
def server(folder, tmp_path, monkeypatch):
    """Stands in for the authors' repository, and lists the requests that it gets."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        ids = {
            path.name: checkpoints.blob_id(path.read_bytes()) for path in sorted(folder.iterdir())
        }
        monkeypatch.setattr(checkpoints, "ADDRESS", f"http://127.0.0.1:{http.server_port}")
        monkeypatch.setattr(checkpoints, "BLOB_IDS", ids)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield requests
        http.shutdown()


def test_a_folder_is_the_mean_of_its_checkpoints(folder, peptide):
    first, second, both = (
        predict(peptide, path).chains[0]
        for path in (folder / "best.pkl", folder / "second.pkl", folder)
    )
    assert np.abs(first.lddt - second.lddt).max() > 0.01
    np.testing.assert_allclose(both.lddt, (first.lddt + second.lddt) / 2, atol=1e-6)
    np.testing.assert_allclose(both.estogram, (first.estogram + second.estogram) / 2, atol=1e-3)
    np.testing.assert_allclose(both.estogram.sum(0, float), 1, atol=2e-3)
    np.testing.assert_allclose(both.estogram, both.estogram.transpose(0, 2, 1), atol=1e-3)


def test_the_architecture_has_not_drifted(folder, peptide):
    # Recorded from the code that matched the authors' own network to 0.002.
    recorded = [0.2313, 0.2337, 0.2159, 0.2112, 0.203, 0.2414, 0.2372, 0.2303]
    np.testing.assert_allclose(predict(peptide, folder / "best.pkl").lddt, recorded, atol=5e-4)


def test_voxels_are_in_the_residue_frame_however_they_are_chunked(peptide):
    (chain,) = peptide.chains
    grids = np.concatenate(list(voxels(chain)))
    turned = replace(chain, xyz=chain.xyz @ Rotation.random(random_state=0).as_matrix() + 5)
    np.testing.assert_allclose(np.concatenate(list(voxels(turned, 3))), grids, atol=1e-4)
    # CA lies midway between the eight central points; Thr 4's Cβ lies along z from it.
    np.testing.assert_allclose(grids[:, 11:13, 11:13, 11:13, 0], 1 / 8, atol=1e-6)
    assert grids[3, 11:13, 11:13, 13:15, 16].sum() == pytest.approx(1)


def test_backbone_only_and_single_residues_get_scores(folder, peptide):
    (chain,) = peptide.chains
    chain.xyz[:, CB:] = np.nan
    single = replace(chain, residues=chain.residues[:1], sequence="P", xyz=chain.xyz[:1])
    assert np.isfinite(
        predict(replace(peptide, chains=(chain, single)), folder / "best.pkl").lddt
    ).all()


@pytest.mark.parametrize("zipped", [False, True])
def test_either_of_torchs_containers_is_read_exactly(tmp_path, zipped):
    grid = torch.arange(24.0).view(4, 6)
    saved = {"grid": grid, "view": grid[1:, ::2].T, "half": grid.half(), "count": torch.tensor(7)}
    path = tmp_path / "saved.pkl"
    torch.save({"a": saved, "b": np.ones(2)}, path, _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(read_tensors(path, "a"), saved, atol=0, rtol=0)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(DeepaccError, match="not a DeepAccNet checkpoint"):
        checkpoints.read_checkpoint(path)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    save_checkpoint(tmp_path / "trap.pkl", {}, extra=Trap())
    with pytest.raises(DeepaccError, match="more than plain data"):
        load_published(str(tmp_path / "trap.pkl"))
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_of_another_variant_is_refused(tmp_path):
    wider = random_weights() | {"conv1d_1.weight": torch.zeros(64, 710, 1)}
    save_checkpoint(tmp_path / "rosetta.pkl", wider)
    with pytest.raises(DeepaccError, match="conv1d_1.weight does not fit"):
        load_published(str(tmp_path / "rosetta.pkl"))


def test_blob_ids_are_gits():
    assert checkpoints.blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_downloads_are_cached_and_a_damaged_one_is_fetched_again(server):
    assert len(load_published("published").members) == 2
    (checkpoints.cache_folder() / "second.pkl").write_bytes(b"damaged")
    load_published("published")
    assert server == ["/best.pkl", "/second.pkl", "/second.pkl"]


@pytest.mark.parametrize(("name", "cause"), [("best.pkl", "blob id differs"), ("gone.pkl", "404")])
def test_a_wrong_or_missing_download_is_not_kept(name, cause, server, monkeypatch):
    monkeypatch.setattr(checkpoints, "BLOB_IDS", {name: "0" * 40})
    with pytest.raises(DeepaccError, match=cause):
        load_published("published")
    assert not checkpoints.cache_folder().exists()
