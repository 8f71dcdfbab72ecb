import torch
from torch.nn import functional
from torch.testing import assert_close

from models.layers.state_space import StateSpace


def test_convolution_matches_bidirectional_recurrence():
    layer, values = StateSpace(4, 6), torch.randn(2, 19, 4)
    step = layer.log_step.exp()
    half_step_poles = torch.complex(-layer.log_damping.exp(), layer.frequency) * step / 2
    decay, gain = (
        (1 + half_step_poles) / (1 - half_step_poles),
        torch.view_as_complex(layer.input) * step / (1 - half_step_poles),
    )

    def run_recurrence(inputs, readout):
        state, outputs = 0, []
        for value in inputs.unbind(1):
            state = decay * state + gain * value[..., None]
            outputs.append(2 * (torch.view_as_complex(readout) * state).sum(-1).real)
        return torch.stack(outputs, 1)

    anti_causal = run_recurrence(
        functional.pad(values[:, 1:], (0, 0, 0, 1)).flip(1), layer.output[1]
    ).flip(1)
    expected = layer.mix(
        functional.gelu(run_recurrence(values, layer.output[0]) + anti_causal + layer.skip * values)
    )
    assert_close(
        layer(values, layer.compute_frequency_response(19)), expected, atol=1e-4, rtol=1e-4
    )
