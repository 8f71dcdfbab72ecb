"""Parameter and FLOP counts. fvcore counts multiply-adds; handlers here add missing operators."""

from collections.abc import Callable
from dataclasses import replace
from math import log2, prod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from bench.evaluation.forecast_stream import get_sample_count
from bench.protocol import SAMPLE_COUNT
from models.batch import Batch
from models.contract import Forecaster

# Maps a traced operator's inputs and outputs to its number of multiply-adds.
type _OperatorHandler = Callable[[list[Any], list[Any]], float]

_MAX_TRACED_VALUE_COUNT = 2**22

# Operators that only copy, reshape or allocate values.
_ZERO_FLOP_OPERATORS = (
    "_conj alias broadcast_tensors clone complex conj diagonal embedding empty_like expand_as eye "
    "fill_ flip imag index_copy index_select lift_fresh mT movedim new_ones numel numpy_T "
    "ones_like pad real repeat repeat_interleave resolve_conj resolve_neg scatter unflatten "
    "unfold view_as view_as_complex view_as_real"
)


class FlopCount(NamedTuple):
    """The FLOPs of one call."""

    flops: int
    uncounted_operators: tuple[str, ...]  # the arithmetic operators that `flops` excludes


def _get_shape(value: Any) -> list[int]:
    return value.type().sizes()


def _get_complex_factor(value: Any) -> int:
    """Return the real multiply-adds per multiply-add of `value`'s dtype."""
    return 4 if value.type().dtype().is_complex else 1


def _make_matmul_handler(left_operand_index: int) -> _OperatorHandler:
    def count_matmul(inputs: list[Any], outputs: list[Any]) -> float:
        inner_size = _get_shape(inputs[left_operand_index])[-1]
        return _get_complex_factor(outputs[0]) * prod(_get_shape(outputs[0])) * inner_size

    return count_matmul


def _count_einsum(inputs: list[Any], outputs: list[Any]) -> float:
    equation, operands = inputs[0].toIValue(), list(inputs[1].node().inputs())
    axis_sizes: dict[Any, int] = {}
    for term, operand in zip(equation.partition("->")[0].split(","), operands, strict=True):
        (head, _, tail), shape = term.replace(" ", "").partition("..."), _get_shape(operand)
        labels = [*head, *range(len(head) + len(tail) - len(shape), 0), *tail]
        for label, size in zip(labels, shape, strict=True):
            axis_sizes[label] = max(size, axis_sizes.get(label, 1))
    return _get_complex_factor(outputs[0]) * prod(axis_sizes.values()) * (len(operands) - 1)


def _count_attention(inputs: list[Any], outputs: list[Any]) -> float:
    query_shape, key_shape, value_shape = map(_get_shape, inputs[:3])
    return prod(query_shape[:-1]) * key_shape[-2] * (query_shape[-1] + value_shape[-1])


def _make_fft_handler(is_real: bool, is_inverse: bool = False) -> _OperatorHandler:
    """Count 5 n log2(n) FLOPs for a complex transform, and half of that for a real one."""

    def count_fft(inputs: list[Any], outputs: list[Any]) -> float:
        axis, shape = inputs[2].toIValue(), _get_shape(outputs[0])
        length = shape[axis]
        if is_real and not is_inverse:
            length_argument = inputs[1].toIValue()
            # A length computed from a tensor's shape is not a constant of the trace.
            is_dynamic = length_argument is None and not inputs[1].node().mustBeNone()
            if is_dynamic:
                length = 2 * (length - 1)
            else:
                length = length_argument or _get_shape(inputs[0])[axis]
        return prod(shape) / shape[axis] * length * log2(length) * (1.25 if is_real else 2.5)

    return count_fft


def _count_recurrent_layer(inputs: list[Any], outputs: list[Any]) -> float:
    """Count every weight matrix once per step of each sequence."""
    weight_shapes = map(_get_shape, inputs[2].node().inputs())
    weight_count = sum(prod(shape) for shape in weight_shapes if len(shape) == 2)
    return prod(_get_shape(inputs[0])[:-1]) * weight_count


def _count_recurrent_cell(inputs: list[Any], outputs: list[Any]) -> float:
    weight_count = prod(_get_shape(inputs[2])) + prod(_get_shape(inputs[3]))
    return prod(_get_shape(inputs[0])[:-1]) * weight_count


def _count_linear_solve(inputs: list[Any], outputs: list[Any]) -> float:
    """Count an LU factorization and the substitutions."""
    matrix_shape = _get_shape(inputs[0])
    return (prod(matrix_shape) / 3 + prod(_get_shape(outputs[0]))) * matrix_shape[-1]


def _count_matrix_power(inputs: list[Any], outputs: list[Any]) -> float:
    matrix_shape, exponent = _get_shape(inputs[0]), inputs[1].toIValue()
    matmul_count = max(0, exponent.bit_length() + exponent.bit_count() - 2)
    return prod(matrix_shape) * matrix_shape[-1] * matmul_count


_OPERATOR_HANDLERS: dict[str, _OperatorHandler] = {
    **dict.fromkeys(("matmul", "mm", "bmm", "linear"), _make_matmul_handler(0)),
    **dict.fromkeys(("addmm", "baddbmm"), _make_matmul_handler(1)),
    **dict.fromkeys(("lstm", "gru", "rnn_tanh", "rnn_relu"), _count_recurrent_layer),
    **dict.fromkeys(
        ("lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"), _count_recurrent_cell
    ),
    **dict.fromkeys(("linalg_solve", "linalg_solve_ex"), _count_linear_solve),
    **dict.fromkeys(("fft_fft", "fft_ifft"), _make_fft_handler(is_real=False)),
    "fft_rfft": _make_fft_handler(is_real=True),
    "fft_irfft": _make_fft_handler(is_real=True, is_inverse=True),
    "einsum": _count_einsum,
    "linalg_matrix_power": _count_matrix_power,
    "scaled_dot_product_attention": _count_attention,
}


class _FunctionModule(nn.Module):
    """Makes a function traceable by registering the module whose parameters it uses."""

    def __init__(self, module: nn.Module, function: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.module, self.function = module, function

    def forward(self, inputs: Tensor) -> Any:
        return self.function(inputs)


def count_flops(module: nn.Module, function: Callable[[Tensor], Any], inputs: Tensor) -> FlopCount:
    """Trace `function(inputs)` and count its FLOPs. A multiply-add counts as two.

    Args:
        module: The module whose parameters `function` uses.
        function: The computation to trace.
        inputs: The argument of `function`.

    Returns:
        The FLOPs, and the operators that have no handler.

    Raises:
        Exception: Any error from importing fvcore or from tracing `function`.
    """
    # Imported on use, so that an incompatible fvcore fails the count and not the run.
    from bench.evaluation.fvcore_adapter import FlopCountAnalysis

    analysis = FlopCountAnalysis(_FunctionModule(module, function), inputs)
    handlers = _OPERATOR_HANDLERS | dict.fromkeys(_ZERO_FLOP_OPERATORS.split())
    analysis.set_op_handle(**{f"aten::{name}": handler for name, handler in handlers.items()})
    analysis.unsupported_ops_warnings(False).uncalled_modules_warnings(False)
    analysis.tracer_warnings("none").ancestor_mode("caller")
    # The fast path of PyTorch's attention layers hides their matrix products from the trace.
    was_fast_path_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.no_grad():
            flops = round(2 * analysis.total())
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fast_path_enabled)
    uncounted = {name.removeprefix("aten::").rstrip("_") for name in analysis.unsupported_ops()}
    return FlopCount(flops, tuple(sorted(uncounted)))


def count_forecast_flops(model: Forecaster, batch: Batch) -> FlopCount:
    """Count the FLOPs of forecasting a batch with the protocol's number of sample paths.

    Args:
        model: The model, in evaluation mode.
        batch: The input windows.

    Returns:
        The FLOPs, and the operators that have no handler.

    Raises:
        Exception: Any error from importing fvcore or from tracing the model.
    """

    def trace_forecast(sample_count: int) -> FlopCount:
        def sample_paths(past: Tensor) -> Tensor:
            return model.forecast(replace(batch, past=past), sample_count).samples

        return count_flops(model, sample_paths, batch.past)

    value_count = SAMPLE_COUNT * model.task.horizon * model.task.channels
    if not model.probabilistic or value_count <= _MAX_TRACED_VALUE_COUNT:
        return trace_forecast(get_sample_count(model))
    # A trace retains its tensors, so on wide data extrapolate linearly from 5 and 10 samples.
    count_at_5, count_at_10 = trace_forecast(5), trace_forecast(10)
    extra_flops = (count_at_10.flops - count_at_5.flops) * (SAMPLE_COUNT - 5) // 5
    return count_at_10._replace(flops=count_at_5.flops + extra_flops)


def count_parameters(model: nn.Module) -> int:
    """Return the number of trainable real scalars in `model`. A complex one counts as two."""
    return sum(
        parameter.numel() * (2 if parameter.is_complex() else 1)
        for parameter in model.parameters()
        if parameter.requires_grad
    )
