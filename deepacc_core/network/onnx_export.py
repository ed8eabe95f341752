"""Export the standard architecture's graphs: python -m deepacc_core.network.onnx_export

Run it after changing a network's code. It needs the packages onnx and onnxscript.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..features.arrays import structure_arrays
from ..features.graph import Graph
from ..features.inputs import NetworkInput
from ..features.pairs import SIDE_ARRAYS, interface_arrays, rectangle_arrays
from ..support.files import atomic_path, write_text
from .accuracy import AccuracyNetwork
from .onnx_runtime import EXPORTED, GRAPHS
from .tensors import Features, as_tensors, with_empty_row


class _Recording(dict[str, Tensor]):
    """Features that note which of them are read."""

    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self.read: dict[str, None] = {}

    def __getitem__(self, name: str) -> Tensor:
        self.read[name] = None
        return super().__getitem__(name)


class _Step(AccuracyNetwork):
    step: str

    def read(self, features: Features) -> Features:
        """`read_<step>`, but for its encoder; or with `<step>.<stage>`, one stage of that."""
        assert self.fit is not None
        step, _, stage = self.step.partition(".")
        if stage:
            return (self.fit if step == "fit" else self).encoder.advance(int(stage), features)
        if step == "fit":
            return self.fit.conclude(features["encoded"], features)
        if step == "residues":
            return {"lddt": self.residue_lddt(features["encoded"])}
        return dict(getattr(self, f"read_{step}")(features))

    def forward(self, features: Features) -> tuple[Tensor, ...]:
        return tuple(self.read(features).values())

    def steps(self) -> Iterator[str]:
        assert self.fit is not None
        for step, encoder in (("fit", self.fit.encoder), ("residues", self.encoder)):
            yield from (f"{step}.{stage}" for stage in range(len(encoder.layers) + 1))
            yield step
        yield from ("interfaces", "sides", "rectangle")


def _example() -> Features:
    """Random atoms. No two of the sizes that vary are equal, or the exporter would tie them."""
    random, size = np.random.default_rng(0), 101
    xyz = random.normal(0, 9, (size, 1, 3)) + random.normal(0, 1, (size, 14, 3))
    xyz[:, 5:] = np.nan
    chains = np.arange(size) // 21
    structure = NetworkInput(np.zeros(size, np.int64), xyz.astype("f"), chains, np.ones(size, "f"))
    arrays = structure_arrays(structure, Graph(structure.xyz, chains))
    return as_tensors(arrays | interface_arrays(arrays["points"], chains))


def _rectangle(features: Features) -> Features:
    sides = {name: features[name] for name in (*SIDE_ARRAYS, "summand", "factor", "vectors")}
    mobility = torch.ones(len(features["points"]))
    rectangle = rectangle_arrays("row", sides, slice(37), mobility)
    rectangle |= rectangle_arrays("column", sides, slice(43), mobility)
    rectangle["covariance"] = torch.zeros(37, 43)
    return {name: tensor[None].clone() for name, tensor in rectangle.items()}


def _varying_axes(name: str) -> Iterable[int]:
    if name == "covariance":
        return 1, 2
    if name.startswith(("row_", "column_")):
        return (1,)
    return {"region_members": (0, 1), "region_weights": (0, 2)}.get(name, (0,))


def _export(network: _Step, features: Features) -> tuple[Features, list[str]]:
    """Write the graph of `network.step`. Returns its outputs, and the names of its weights."""
    import onnx
    import onnxscript.optimizer

    recording = _Recording(features)
    with torch.no_grad():
        outputs = network.read(recording)
    inputs = {name: features[name].contiguous() for name in recording.read}
    axes = {name: dict.fromkeys(_varying_axes(name), torch.export.Dim.DYNAMIC) for name in inputs}
    program: Any = torch.onnx.export(
        network,
        (),
        kwargs={"features": inputs},
        input_names=list(inputs),
        output_names=[f"output_{name}" for name in outputs],
        dynamic_shapes={"features": axes},
        opset_version=18,
        optimize=False,
        verbose=False,
    )
    # As inputs, the weights are safe from being folded into constants.
    graph, stored = program.model.graph, network.state_dict()
    weights = [
        value for name, value in graph.initializers.items() if name in stored and value.uses()
    ]
    for value in weights:
        graph.initializers.pop(value.name)
        value.const_value = None
        graph.inputs.append(value)
    onnxscript.optimizer.optimize(program.model)
    model, names = program.model_proto, [value.name for value in weights]
    del model.graph.input[len(inputs) :]
    for name in names:
        empty = onnx.TensorProto(
            name=name, dims=stored[name].shape, data_type=onnx.TensorProto.FLOAT
        )
        empty.data_location = onnx.TensorProto.EXTERNAL
        empty.external_data.add(key="location", value="weights")
        model.graph.initializer.append(empty)
    # The exporter notes the source lines of every node, with their paths.
    del model.graph.value_info[:]
    parts = model.graph.node, model.graph.input, model.graph.output, model.graph.initializer
    for part in (model, model.graph, *(part for listed in parts for part in listed)):
        del part.metadata_props[:]
    with atomic_path(GRAPHS / f"{network.step}.onnx") as temporary:
        temporary.write_bytes(model.SerializeToString())
    return outputs, names


def export_graphs() -> None:
    network, features, parameters = _Step(EXPORTED).eval(), _example(), {}
    for step in network.steps():
        network.step = step
        inputs = _rectangle(features) if network.step == "rectangle" else features
        outputs, parameters[network.step] = _export(network, inputs)
        features |= {
            name: with_empty_row(value) if name.startswith("said_") else value
            for name, value in outputs.items()
        }
    write_text(GRAPHS / "parameters.json", json.dumps(parameters) + "\n")


if __name__ == "__main__":
    export_graphs()
