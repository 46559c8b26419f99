"""Packs a matrix with the code of each format's makers, and unpacks it again with theirs."""

import importlib.util
import sys
import types
from dataclasses import dataclass
from typing import Any, Protocol

import torch

# A module's stored tensors by their names within it, and the matrix that they stand for.
Packed = tuple[dict[str, Any], Any]


class Format(Protocol):
    def config(self) -> dict[str, Any]: ...
    def pack(self, name: str, weight: Any) -> Packed: ...


def makers(module: str) -> Any:
    """Imports one only when it is needed, since they are slow to start."""
    if module.startswith("awq.") and "awq" not in sys.modules:
        # Its own start imports all that calibrating needs, for an older transformers.
        spec = importlib.util.find_spec("awq")
        assert spec, "autoawq is not installed"
        sys.modules["awq"] = importlib.util.module_from_spec(spec)
    return importlib.import_module(module)


def linear_of(weight: Any) -> Any:
    linear = torch.nn.Linear(weight.shape[1], weight.shape[0], bias=False)
    linear.weight.data = weight
    return linear


def column_groups(cols: int, size: int, shuffled: bool) -> Any:
    order = torch.randperm(cols) if shuffled else torch.arange(cols)
    return (order // (size if size > 0 else cols)).int()


def random_grid(weight: Any, groups: Any, bits: int) -> tuple[Any, Any, Any]:
    """Scales and zeros for each row's groups, and weights that they can hold.

    The zeros take every value, which fitting them to weights would not give.
    """
    shape = (weight.shape[0], int(groups.max()) + 1)
    scales = ((0.5 + torch.rand(shape)) * 0.6 / 2**bits).half().float()
    zeros = torch.randint(2**bits, shape).float()
    zeros[0, 0], zeros[-1, -1] = 0, 2**bits - 1
    codes = torch.randint(2**bits, weight.shape)
    return scales, zeros, (codes - zeros[:, groups]) * scales[:, groups]


@dataclass
class Awq:
    group_size: int

    def config(self) -> dict[str, Any]:
        settings = {"bits": 4, "group_size": self.group_size, "zero_point": True}
        return settings | {"quant_method": "awq", "version": "gemm"}

    def pack(self, name: str, weight: Any) -> Packed:
        groups = column_groups(weight.shape[1], self.group_size, False)
        scales, zeros, weight = random_grid(weight, groups, 4)
        layer = makers("awq.modules.linear.gemm").WQLinear_GEMM.from_linear(
            linear_of(weight), 4, self.group_size, scales=scales.T, zeros=zeros.T
        )
        unpacked = makers("awq.utils.packing_utils").dequantize_gemm(
            layer.qweight, layer.qzeros, layer.scales.float(), 4, self.group_size
        )
        return layer.state_dict(), unpacked.T


@dataclass
class Gptq:
    bits: int
    group_size: int
    layout: str = "gptq"
    act_order: bool = False

    def config(self) -> dict[str, Any]:
        settings = {"bits": self.bits, "group_size": self.group_size, "desc_act": self.act_order}
        return settings | {"quant_method": "gptq", "checkpoint_format": self.layout, "sym": False}

    def pack(self, name: str, weight: Any) -> Packed:
        rows, cols = weight.shape
        groups = column_groups(cols, self.group_size, self.act_order)
        scales, zeros, weight = random_grid(weight, groups, self.bits)
        layer = makers("gptqmodel.nn_modules.qlinear.torch").TorchLinear(
            bits=self.bits,
            group_size=self.group_size,
            sym=False,
            desc_act=self.act_order,
            in_features=cols,
            out_features=rows,
        )
        layer.pack_original(linear_of(weight), scales, zeros, groups)
        versions = makers("gptqmodel.utils.model")
        if self.layout == "gptq":
            settings = types.SimpleNamespace(bits=self.bits, pack_dtype=torch.int32)
            versions.convert_gptq_v2_to_v1_format_module(layer, settings)
        stored = {part: tensor.clone() for part, tensor in layer.state_dict().items()}
        if self.layout == "gptq":
            versions.convert_gptq_v1_to_v2_format_module(layer, self.bits, torch.int32)
        layer.scales = layer.scales.float()
        plain = makers("gptqmodel.nn_modules.qlinear").PackableQuantLinear
        return stored, plain.dequantize_weight(layer).T


@dataclass
class CompressedTensors:
    preset: str
    changes: dict[str, Any]

    def scheme(self) -> Any:
        library = makers("compressed_tensors.quantization")
        scheme = library.preset_name_to_scheme(self.preset, ["Linear"])
        scheme.weights = library.QuantizationArgs(**scheme.weights.model_dump() | self.changes)
        scheme.format = "nvfp4-pack-quantized" if "NVFP4" in self.preset else "pack-quantized"
        return scheme

    def config(self) -> dict[str, Any]:
        scheme = self.scheme()
        config = makers("compressed_tensors.quantization").QuantizationConfig(
            config_groups={"group_0": scheme},
            format=scheme.format,
            quantization_status="compressed",
        )
        return dict(config.model_dump(mode="json"))

    def pack(self, name: str, weight: Any) -> Packed:
        scheme = self.scheme()
        args = scheme.weights
        helpers = makers("compressed_tensors.quantization.utils")
        rows, cols = weight.shape
        groups = column_groups(cols, args.group_size or cols, args.actorder == "group")
        grouped = weight[:, groups.argsort()].view(rows, int(groups.max()) + 1, -1)
        state = {"weight": weight}
        if args.actorder == "group":
            state["weight_g_idx"] = groups
        if args.type == "float":
            state["weight_global_scale"] = helpers.generate_gparam(weight.min(), weight.max())
            state["input_global_scale"] = torch.tensor([3.0])
        state["weight_scale"], state["weight_zero_point"] = helpers.calculate_qparams(
            grouped.amin(2), grouped.amax(2), args, state.get("weight_global_scale")
        )
        compressors = makers("compressed_tensors.compressors")
        compressor = compressors.BaseCompressor.get_value_from_registry(scheme.format)
        stored = compressor.compress(state, scheme)
        if args.type != "float":
            return stored, compressor.decompress(stored, scheme)["weight"]
        # Its decompress would round the result to bfloat16, so these are its steps in float32.
        unpack = makers("compressed_tensors.compressors.nvfp4.helpers").unpack_fp4_from_uint8
        return stored, makers("compressed_tensors.quantization.lifecycle.forward").dequantize(
            unpack(stored["weight_packed"], rows, cols, torch.float32),
            stored["weight_scale"].float(),
            global_scale=stored["weight_global_scale"],
        )


class ModelOpt:
    """FP8 for attention and NVFP4 for the rest, as in NVIDIA's Qwen3.6."""

    def __init__(self) -> None:
        self.layers: dict[str, dict[str, Any]] = {}

    def config(self) -> dict[str, Any]:
        settings = {"quant_algo": "MIXED_PRECISION", "quantized_layers": self.layers}
        convert = makers("modelopt.torch.export.convert_hf_config").convert_hf_quant_config_format
        return dict(convert({"producer": {"name": "modelopt"}, "quantization": settings}))

    def pack(self, name: str, weight: Any) -> Packed:
        tensors = makers("modelopt.torch.quantization.qtensor")
        stored = {"input_scale": torch.tensor(3.0)}
        if "self_attn" in name:
            self.layers[name] = {"quant_algo": "FP8"}
            packed, scale = tensors.FP8QTensor.quantize(weight)
            unpacked = packed.dequantize(torch.float32, scale=scale)
        else:
            self.layers[name] = {"quant_algo": "NVFP4", "group_size": 16}
            packed, scale, stored["weight_scale_2"] = tensors.NVFP4QTensor.quantize(weight, 16)
            unpacked = packed.dequantize(
                torch.float32,
                scale=scale,
                double_scale=stored["weight_scale_2"],
                block_sizes={-1: 16},
            )
        return stored | {"weight": packed._quantized_data, "weight_scale": scale}, unpacked
