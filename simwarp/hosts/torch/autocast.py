"""CUDA's autocast, whose lists of operators differ from the CPU's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from simwarp.hosts.torch.placement import is_on_device
from simwarp.hosts.torch.rules import tensors_in

_LOWER = {
    *("_convolution", "convolution", "conv_tbc", "prelu", "linear", "einsum", "addr"),
    *(f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in "123"),
    *("addmm", "addmv", "addbmm", "baddbmm", "bmm", "mm", "mv", "matmul", "chain_matmul"),
    *("linalg_vecdot", "linalg_multi_dot", "linalg_matmul", "scaled_dot_product_attention"),
    *(
        f"{kind}{cell}"
        for kind in ("lstm", "gru", "rnn_tanh", "rnn_relu")
        for cell in ("", "_cell")
    ),
}
_FLOAT32 = {
    *("acos", "asin", "arccos", "arcsin", "cosh", "sinh", "tan", "erfinv", "exp", "expm1"),
    *("log", "log10", "log2", "log1p", "reciprocal", "rsqrt", "pow", "square", "softplus"),
    *("layer_norm", "native_layer_norm", "rms_norm", "group_norm", "cosine_similarity"),
    *("frobenius_norm", "nuclear_norm", "dist", "pdist", "cdist", "renorm", "logsumexp"),
    *("kl_div", "binary_cross_entropy_with_logits", "nll_loss_nd"),
    *(f"{kind}_loss" for kind in ("poisson_nll", "cosine_embedding", "nll", "hinge_embedding")),
    *(f"{kind}_loss" for kind in ("l1", "smooth_l1", "huber", "mse", "margin_ranking")),
    *(f"{kind}_margin_loss" for kind in ("multilabel", "soft", "triplet", "multi")),
    "cross_entropy_loss",
}
_FLOAT32_UNLESS_ASKED = {
    *("sum", "prod", "cumsum", "cumprod", "softmax", "log_softmax"),
    *("norm", "linalg_norm", "linalg_vector_norm", "linalg_matrix_norm"),
}
_WIDEST = {
    *("addcdiv", "addcmul", "atan2", "bilinear", "cross", "dot", "vdot", "grid_sampler"),
    *("index_put", "tensordot", "scatter_add"),
}


def _is_eligible(tensor: Any) -> bool:
    return tensor.is_floating_point() and tensor.dtype is not torch.float64 and is_on_device(tensor)


def _cast(value: Any, dtype: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_cast(each, dtype) for each in value)
    return value.to(dtype) if isinstance(value, torch.Tensor) and _is_eligible(value) else value


def _type_for(name: str, values: list[Any]) -> Any:
    lower = torch.get_autocast_dtype("cuda")
    if name in _LOWER:
        return lower
    if name in _FLOAT32 or name.startswith(("upsample_", "_upsample_")):
        return torch.float32
    if name in _FLOAT32_UNLESS_ASKED:
        return None if any(isinstance(value, torch.dtype) for value in values) else torch.float32
    if name in _WIDEST:
        kinds = {tensor.dtype for tensor in tensors_in(values) if _is_eligible(tensor)}
        return torch.float32 if torch.float32 in kinds else lower
    if name == "binary_cross_entropy":
        raise RuntimeError(
            "torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to "
            "autocast: use binary_cross_entropy_with_logits or BCEWithLogitsLoss"
        )
    return None


def run(name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """On the device, to which the CPU's autocast does not apply."""
    applies = torch.is_autocast_enabled("cuda") and kwargs.get("out") is None
    if applies and (dtype := _type_for(name, [*args, *kwargs.values()])):
        args, kwargs = _cast(args, dtype), {key: _cast(v, dtype) for key, v in kwargs.items()}
    with torch._C._DisableAutocast():
        return function(*args, **kwargs)
