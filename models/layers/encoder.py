"""A post-norm transformer encoder layer for tokens of shape (B, N, d)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from models.layers.dropout import Dropout
from models.layers.linear import Linear


def apply_softmax(scores: Tensor) -> Tensor:
    """Apply a softmax over the last axis.

    PyTorch's CPU kernel is not vectorized for rows shorter than a vector register, so short rows
    are transposed first.

    Args:
        scores: Logits, (..., n), with at least two axes.

    Returns:
        Probabilities, (..., n).
    """
    if scores.is_cpu and scores.shape[-1] < 16:
        return scores.flatten(0, -2).T.softmax(0).T.reshape(scores.shape)
    return scores.softmax(-1)


class FeedForward(nn.Sequential):
    """A two-layer feed-forward block over the last axis, with dropout after each layer.

    Args:
        width: The input and output width.
        hidden_width: The width of the hidden layer.
        dropout: The dropout rate.
        activation: The factory of the activation module.
        bias: Whether the linear layers have biases.
    """

    def __init__(
        self,
        width: int,
        hidden_width: int,
        dropout: float,
        activation: Callable[[], nn.Module] = nn.GELU,
        bias: bool = True,
    ) -> None:
        super().__init__(
            Linear(width, hidden_width, bias),
            activation(),
            Dropout(dropout),
            Linear(hidden_width, width, bias),
            Dropout(dropout),
        )


class EncoderLayer(nn.Module):
    """Computes x = Norm(x + Dropout(Attention(x))), then x = Norm(x + FeedForward(x)).

    Args:
        width: The token width, d.
        head_count: The number of attention heads, which must divide `width`.
        hidden_width: The hidden width of the feed-forward block.
        dropout: The dropout rate of the attention output and the feed-forward block.
        activation: The factory of the feed-forward activation.
        norm: The factory of a normalization module, given `width`.
        attention_dropout: The dropout rate of the attention weights.
    """

    def __init__(
        self,
        width: int,
        head_count: int,
        hidden_width: int,
        dropout: float,
        activation: Callable[[], nn.Module] = nn.GELU,
        norm: Callable[[int], nn.Module] = nn.LayerNorm,
        attention_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.head_count, self.scale = head_count, (width // head_count) ** -0.5
        self.qkv = Linear(width, 3 * width)
        self.out = Linear(width, width)
        self.attention_dropout, self.dropout = Dropout(attention_dropout), Dropout(dropout)
        self.feed_forward = FeedForward(width, hidden_width, dropout, activation)
        self.norm1, self.norm2 = norm(width), norm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        """Map tokens (B, N, d) to encoded tokens (B, N, d)."""
        return self.attend(tokens, self.qkv(tokens))[0]

    def attend(
        self, tokens: Tensor, qkv: Tensor, previous_scores: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Encode the first n tokens, given the projections of all N tokens.

        Args:
            tokens: The first n tokens, (B, n, d). Pass n < N if the other outputs are unused.
            qkv: The query, key and value projections of all tokens, (B, N, 3d).
            previous_scores: Pre-softmax scores to add, (B, heads, n, N), for residual attention.

        Returns:
            The encoded tokens, (B, n, d), and the pre-softmax scores, (B, heads, n, N).
        """
        head_projections = (
            qkv.unflatten(-1, (3, self.head_count, -1)).permute(2, 0, 3, 1, 4).contiguous()
        )
        query, key, value = head_projections.unbind(0)
        if tokens.shape[1] < query.shape[2]:
            query = query[:, :, : tokens.shape[1]]
        scores = (query * self.scale) @ key.mT
        if previous_scores is not None:
            scores = scores + previous_scores
        attended = self.attention_dropout(apply_softmax(scores)) @ value
        return self._apply_residual_blocks(tokens, attended.transpose(1, 2).flatten(2)), scores

    def encode_last_token(self, tokens: Tensor) -> Tensor:
        """Compute `forward(tokens)[:, -1]` without projecting the other tokens.

        A score q.(Wx + b) equals (W'q).x plus a constant, to which the softmax is invariant. The
        weighted sum of the values equals the projection of the weighted sum of the tokens.

        Args:
            tokens: Tokens, (B, N, d).

        Returns:
            The encoded last token, (B, d).
        """
        weight = self.qkv.weight.unflatten(0, (3, self.head_count, -1))  # (3, heads, d / heads, d)
        bias = self.qkv.bias.view(3, self.head_count, 1, -1)
        last_token = tokens[:, -1]
        query = (last_token @ weight[0].mT + bias[0]) * self.scale  # (heads, B, d / heads)
        scores = (query @ weight[1]).transpose(0, 1) @ tokens.mT  # (B, heads, N)
        attention = self.attention_dropout(apply_softmax(scores))
        pooled = (attention @ tokens).transpose(0, 1)
        attention_sum = attention.sum(-1).T[..., None]  # not 1 under dropout
        attended = torch.addcmul(pooled @ weight[2].mT, attention_sum, bias[2])
        return self._apply_residual_blocks(last_token, attended.transpose(0, 1).flatten(1))

    def _apply_residual_blocks(self, tokens: Tensor, attended: Tensor) -> Tensor:
        tokens = self.norm1(tokens + self.dropout(self.out(attended)))
        return self.norm2(tokens + self.feed_forward(tokens))
