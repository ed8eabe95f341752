"""Running networks of the standard architecture without torch, which takes seconds to import.

The graphs hold no weights. `python -m deepacc_core.network.onnx_export` makes them from the torch
definition, and a test holds the two together.
"""

from __future__ import annotations

import json
import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..features.columns import Arrays
from ..support.cores import available_cores
from .architecture import Architecture
from .row_pieces import encoded
from .weights import Weights, blaming, stored_name

GRAPHS = Path(__file__).parent / "graphs"
EXPORTED = Architecture()
MOST_THREADS = 4  # more only wait for each other on a protein's small arrays


@cache
def _parameters() -> dict[str, list[str]]:
    """The names of the weights that each step's graph reads."""
    return dict(json.loads((GRAPHS / "parameters.json").read_bytes()))


@cache
def _library() -> Any:
    """ONNX Runtime, with one arena for all sessions: fresh pages cost more than arithmetic."""
    import onnxruntime as ort

    ort.disable_telemetry_events()
    arena = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = ort.OrtMemoryInfo("Cpu", arena, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 1}))
    return ort


class _Session:
    """A compiled graph, with the names that it is slow to give."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled
        self.types = {
            wanted.name: np.float32 if "float" in wanted.type else np.int64
            for wanted in compiled.get_inputs()
        }
        self.outputs = [output.name.removeprefix("output_") for output in compiled.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        feed = {name: np.ascontiguousarray(inputs[name], kind) for name, kind in self.types.items()}
        return dict(zip(self.outputs, self.compiled.run(None, feed), strict=True))


class OnnxEnsemble:
    """A `Runtime`. Each member's step is compiled when it is first run."""

    def __init__(self, weights: Weights, path: Path) -> None:
        self.architecture, self.size, self.maps = (
            weights.architecture,
            weights.members,
            weights.maps,
        )
        self.profile_share, self._arrays, self._path = weights.profile_share, weights.arrays, path
        self._sessions: dict[tuple[str, int], _Session] = {}

    def run(self, step: str, member: int, inputs: Arrays) -> Arrays:
        """A step that begins with an encoder has a graph `<step>.<stage>` for each stage of it."""
        stages = [name for name in _parameters() if name.startswith(f"{step}.")]
        if not stages:
            return self._run(step, member, inputs)
        nodes = encoded([partial(self._run, name, member) for name in stages], inputs)
        read = self._run(step, member, inputs | {"encoded": nodes})
        return read | {"nodes": nodes} if step == "residues" else read

    def _run(self, step: str, member: int, inputs: Arrays) -> Arrays:
        if (step, member) not in self._sessions:
            with blaming(self._path, "weights"):
                self._sessions[step, member] = _Session(self._compiled(step, member))
        return self._sessions[step, member].run(inputs)

    def _compiled(self, step: str, member: int) -> Any:
        onnxruntime = _library()
        options = onnxruntime.SessionOptions()
        asked = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = (
            int(asked) if asked.isdecimal() else min(available_cores(), MOST_THREADS)
        )
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        names = _parameters()[step]
        arrays = [self._arrays[stored_name(name, member)] for name in names]
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in arrays]
        options.add_external_initializers(names, values)
        graph = (GRAPHS / f"{step}.onnx").read_bytes()
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
