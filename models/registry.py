"""The registry of built-in models. It imports no model, so listing them does not load PyTorch."""

from typing import NamedTuple


class RegistryEntry(NamedTuple):
    """The import path and description of a built-in model.

    Attributes:
        location: The import path, as `module:Class`.
        summary: The description that `list models` prints.
        extra: The optional dependency that the model requires, if any. A suite includes such a
            model only if it is named explicitly.
    """

    location: str
    summary: str
    extra: str = ""


REGISTRY: dict[str, RegistryEntry] = {
    "naive": RegistryEntry("models.naive:Naive", "Repeats the last value"),
    "seasonal_naive": RegistryEntry(
        "models.naive:SeasonalNaive", "Repeats the last seasonal period"
    ),
    "decocast": RegistryEntry(
        "models.decocast:DecoCast", "Seasonal tables, a small network, calibrated paths"
    ),
    "decovae": RegistryEntry("models.decovae:DecoVAE", "Trend and complex seasonal VAE streams"),
    "decomp_patchtst": RegistryEntry(
        "models.decomp_patchtst:DecompPatchTST", "Polynomial trend plus a patch transformer"
    ),
    "dlinear": RegistryEntry(
        "models.dlinear:DLinear", "Linear maps of the trend and the remainder"
    ),
    "patchtst": RegistryEntry(
        "models.patchtst:PatchTST", "Transformer over patches of each channel"
    ),
    "k2vae": RegistryEntry("models.k2vae:K2VAE", "VAE with a Koopman operator and a Kalman filter"),
    "last": RegistryEntry("models.last:LaST", "VAE that separates seasonal and trend latents"),
    "deepar": RegistryEntry("models.deepar:DeepAR", "Autoregressive LSTM with Student-t outputs"),
    "tsdiff": RegistryEntry(
        "models.tsdiff:TSDiff", "Conditional diffusion with state-space layers"
    ),
    "tfm": RegistryEntry("models.tfm:TFM", "Trajectory flow matching, adapted for sampling"),
    "denots": RegistryEntry(
        "models.denots:DeNOTS", "Negative-feedback neural ODE, adapted for sampling"
    ),
    "tide": RegistryEntry("models.tide:TiDE", "Dense encoder and decoder that reads covariates"),
    "tsmixer": RegistryEntry("models.tsmixer:TSMixer", "Alternating time and channel mixing MLPs"),
    "scinet": RegistryEntry(
        "models.scinet:SCINet", "A tree of convolutions over even and odd steps"
    ),
    "autoformer": RegistryEntry(
        "models.autoformer:Autoformer", "Decomposition and auto-correlation"
    ),
    "fedformer": RegistryEntry("models.fedformer:FEDformer", "Decomposition and Fourier blocks"),
    "itransformer": RegistryEntry("models.itransformer:ITransformer", "Attention across channels"),
    "fits": RegistryEntry("models.fits:FITS", "One complex linear map of the low frequencies"),
    "cyclenet": RegistryEntry(
        "models.cyclenet:CycleNet", "A learned cycle plus a linear map or an MLP"
    ),
    "chronos": RegistryEntry(
        "models.chronos:Chronos", "Pretrained Chronos-2, Chronos-3 or Bolt, zero-shot", "chronos"
    ),
    "timesfm": RegistryEntry(
        "models.timesfm:TimesFM", "Pretrained TimesFM 2.5, zero-shot", "timesfm"
    ),
}
