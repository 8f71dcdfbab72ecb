"""DecoVAE's three seasonal modules: VAEs over a spectrum of K frequency bins and C channels.

Each represents its latent as a real tensor (..., K, 2d) and predicts a spectrum of M bins. Equation
numbers refer to the DecoVAE paper.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.layers.linear import (
    ComplexLinear,
    Linear,
    apply_along_time,
    convert_to_complex,
    convert_to_real,
    make_mlp,
)

_EPSILON = 1e-4


class Gaussian(NamedTuple):
    """A Gaussian with independent real coordinates.

    Attributes:
        mean: The mean, of any shape.
        variance: The variance, with the shape of `mean`.
    """

    mean: Tensor
    variance: Tensor

    def sample(self, *sample_shape: int) -> Tensor:
        """Draw reparametrized samples.

        Args:
            *sample_shape: The leading dimensions of the result. Omit them for one sample.

        Returns:
            Samples, `(*sample_shape, *mean.shape)`.
        """
        noise = torch.randn(*sample_shape, *self.mean.shape, device=self.mean.device)
        return torch.addcmul(self.mean, self.variance.sqrt(), noise)

    def compute_kl(self) -> Tensor:
        """Compute the KL divergence from N(0, 1).

        Returns:
            The scalar mean over the coordinates.
        """
        return 0.5 * ((self.mean.square() + self.variance - self.variance.log()).mean() - 1)


def _map_to_positive(values: Tensor) -> Tensor:
    return functional.softplus(values) + 1e-8


class GaussianEncoder(nn.Module):
    """The encoder of equations 2 to 4, applied to the last axis.

    Args:
        in_features: The input width.
        hidden_width: The width of the hidden layer.
        latent_width: The width of the latent.
    """

    def __init__(self, in_features: int, hidden_width: int, latent_width: int) -> None:
        super().__init__()
        self.shared = make_mlp(in_features, hidden_width, latent_width)
        self.mean = Linear(latent_width, latent_width)
        self.variance = Linear(latent_width, latent_width)

    def forward(self, values: Tensor) -> Gaussian:
        """Map (..., in_features) to a posterior of shape (..., latent_width)."""
        features = self.shared(values)
        return Gaussian(self.mean(features), _map_to_positive(self.variance(features)))


class SpectralDimensions(NamedTuple):
    """The dimensions of a seasonal module.

    Attributes:
        channels: The number of channels, C.
        latent: The number of complex latent features, d.
        hidden: The width of the hidden layers.
        past_bins: The number of frequency bins of the lookback, K.
        future_bins: The number of frequency bins of the horizon, M.
    """

    channels: int
    latent: int
    hidden: int
    past_bins: int
    future_bins: int


class SpectralVAE(nn.Module):
    """The interface of a seasonal module."""

    def encode(self, spectrum: Tensor) -> Gaussian:
        """Compute the posterior of the latent.

        Args:
            spectrum: The lookback's complex spectrum, (B, K, C).

        Returns:
            The posterior, (B, K, 2d).
        """
        raise NotImplementedError

    def decode(self, latent: Tensor) -> Tensor:
        """Reconstruct the lookback's spectrum.

        Args:
            latent: A latent, (..., K, 2d).

        Returns:
            A complex spectrum, (..., K, C).
        """
        raise NotImplementedError

    def predict(self, latent: Tensor) -> Tensor:
        """Predict the horizon's spectrum.

        Args:
            latent: A latent, (..., K, 2d).

        Returns:
            A complex spectrum, (..., M, C).
        """
        raise NotImplementedError

    def compute_regularization(self, latent: Tensor, spectrum: Tensor, sparsity: float) -> Tensor:
        """Compute the spectral regularization term.

        Args:
            latent: A latent, (..., K, 2d).
            spectrum: The lookback's complex spectrum, (B, K, C).
            sparsity: The weight of the L1 term in equation 33.

        Returns:
            The scalar penalty.
        """
        raise NotImplementedError

    def compute_kl(self, posterior: Gaussian) -> Tensor:
        """Compute the KL divergence from the prior.

        Args:
            posterior: The result of `encode`.

        Returns:
            The scalar mean over the latent features.
        """
        return posterior.compute_kl()

    def compute_reconstruction_loss(self, latent: Tensor, spectrum: Tensor) -> Tensor:
        """Compare the decoded latent with the lookback's spectrum.

        Args:
            latent: A latent, (..., K, 2d).
            spectrum: The lookback's complex spectrum, (B, K, C).

        Returns:
            The scalar loss.
        """
        decoded = convert_to_real(self.decode(latent))
        return 2 * functional.mse_loss(decoded, convert_to_real(spectrum))  # (27)

    def compute_latent_spectrum(self, latent: Tensor) -> Tensor:
        """Interpret a latent as a complex spectrum.

        Args:
            latent: A latent, (..., K, 2d).

        Returns:
            A complex tensor, (..., K, d).
        """
        return convert_to_complex(latent)


class ComplexVAE(SpectralVAE):
    """The default, FITS-style module: complex linear layers and a complex Gaussian latent."""

    def __init__(self, dimensions: SpectralDimensions) -> None:
        super().__init__()
        self.encoder = ComplexLinear(dimensions.channels, dimensions.latent)
        self.mean = ComplexLinear(dimensions.latent, dimensions.latent)
        self.variance = Linear(2 * dimensions.latent, dimensions.latent)
        self.decoder = ComplexLinear(dimensions.latent, dimensions.channels)
        self.over_bins = ComplexLinear(dimensions.past_bins, dimensions.future_bins)
        self.to_channels = ComplexLinear(dimensions.latent, dimensions.channels)

    def encode(self, spectrum: Tensor) -> Gaussian:
        features = self.encoder(spectrum)  # (8)
        half_variance = _map_to_positive(self.variance(convert_to_real(features))) / 2  # (10), (11)
        return Gaussian(
            convert_to_real(self.mean(features)),
            convert_to_real(torch.complex(half_variance, half_variance)),
        )

    def compute_kl(self, posterior: Gaussian) -> Tensor:
        """Compute the divergence from CN(0, 1):

        mean

        ^2 + variance - log(variance) - 1.
        """
        variance = 2 * posterior.variance
        return (2 * posterior.mean.square() + variance - variance.log()).mean() - 1

    def decode(self, latent: Tensor) -> Tensor:
        return self.decoder(convert_to_complex(latent))  # (12)

    def predict(self, latent: Tensor) -> Tensor:
        future_latent = apply_along_time(self.over_bins, convert_to_complex(latent))  # (15)
        return self.to_channels(future_latent)  # (16)

    def compute_regularization(self, latent: Tensor, spectrum: Tensor, sparsity: float) -> Tensor:
        energy_difference = 2 * (convert_to_real(spectrum).square().mean() - latent.square().mean())
        l1_penalty = convert_to_complex(latent).abs().mean()
        return energy_difference.square() + sparsity * l1_penalty  # (31) to (33)


class _Predictor(nn.Module):
    """Maps (..., K, latent_width) to (..., M, out_features): first the bins, then the features."""

    def __init__(
        self, dimensions: SpectralDimensions, latent_width: int, out_features: int
    ) -> None:
        super().__init__()
        self.over_bins = make_mlp(dimensions.past_bins, dimensions.hidden, dimensions.future_bins)
        self.to_channels = make_mlp(latent_width, dimensions.hidden, out_features)

    def forward(self, latent: Tensor) -> Tensor:
        return self.to_channels(apply_along_time(self.over_bins, latent))


class FrequencyMLP(SpectralVAE):
    """Real MLPs over the interleaved real and imaginary parts."""

    def __init__(self, dimensions: SpectralDimensions) -> None:
        super().__init__()
        self.encoder = GaussianEncoder(
            2 * dimensions.channels, dimensions.hidden, 2 * dimensions.latent
        )
        self.decoder = make_mlp(2 * dimensions.latent, dimensions.hidden, 2 * dimensions.channels)
        self.predictor = _Predictor(dimensions, 2 * dimensions.latent, 2 * dimensions.channels)

    def encode(self, spectrum: Tensor) -> Gaussian:
        return self.encoder(convert_to_real(spectrum))

    def decode(self, latent: Tensor) -> Tensor:
        return convert_to_complex(self.decoder(latent))

    def predict(self, latent: Tensor) -> Tensor:
        return convert_to_complex(self.predictor(latent))

    def compute_regularization(self, latent: Tensor, spectrum: Tensor, sparsity: float) -> Tensor:
        return latent.square().mean()  # (34)


def _convert_polar_to_complex(amplitude: Tensor, phase: Tensor) -> Tensor:
    return torch.complex(amplitude * phase.cos(), amplitude * phase.sin())


class AmplitudePhase(SpectralVAE):
    """Separate VAEs for amplitude and phase. The spectral loss is the reconstruction loss."""

    def __init__(self, dimensions: SpectralDimensions) -> None:
        super().__init__()
        sizes = (dimensions.channels, dimensions.hidden, dimensions.latent)
        self.encoders = nn.ModuleList(GaussianEncoder(*sizes) for _ in range(2))
        self.decoders = nn.ModuleList(make_mlp(*reversed(sizes)) for _ in range(2))
        self.predictors = nn.ModuleList(
            _Predictor(dimensions, dimensions.latent, dimensions.channels) for _ in range(2)
        )

    @staticmethod
    def _decode_amplitude_and_phase(
        networks: nn.ModuleList, latent: Tensor
    ) -> tuple[Tensor, Tensor]:
        amplitude, phase = latent.chunk(2, -1)
        return functional.softplus(networks[0](amplitude)), networks[1](phase)

    def encode(self, spectrum: Tensor) -> Gaussian:
        amplitude, phase = self.encoders[0](spectrum.abs()), self.encoders[1](spectrum.angle())
        return Gaussian(*(torch.cat(pair, -1) for pair in zip(amplitude, phase, strict=True)))

    def predict(self, latent: Tensor) -> Tensor:
        return _convert_polar_to_complex(*self._decode_amplitude_and_phase(self.predictors, latent))

    def compute_reconstruction_loss(self, latent: Tensor, spectrum: Tensor) -> Tensor:
        amplitude, phase = self._decode_amplitude_and_phase(self.decoders, latent)
        target_amplitude = spectrum.abs()
        error_norm = (amplitude - target_amplitude).norm()
        relative_error = error_norm / (target_amplitude.norm() + _EPSILON)
        log_ratio = (amplitude + _EPSILON).log() - (target_amplitude + _EPSILON).log()
        amplitude_loss = relative_error + log_ratio.abs().mean()  # (35)
        return amplitude_loss + (1 - (spectrum.angle() - phase).cos()).mean()  # (36), (37)

    def compute_latent_spectrum(self, latent: Tensor) -> Tensor:
        return _convert_polar_to_complex(*latent.chunk(2, -1))
