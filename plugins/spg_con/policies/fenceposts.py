"""Vectors for the fenceposts between words. A span is described by the two at its ends."""

import numpy as np
import torch
from attrs import frozen

from spg import TokenVectors


@frozen
class Fenceposts:
    """Each joins the forward half of the token before it and the backward half of the one after.

    An encoder whose vectors have no such halves needs both tokens `whole`.
    """

    token_width: int
    whole: bool

    @property
    def width(self) -> int:
        return self.token_width * (2 if self.whole else 1)

    def __call__(self, tokens: TokenVectors) -> TokenVectors:
        """Position k of the result is the fencepost after k words."""
        real = np.arange(tokens.index.shape[1] - 1) <= tokens.lengths[:, None]
        neighbours = np.stack([tokens.index[:, :-1][real], tokens.index[:, 1:][real]])
        before, after = torch.from_numpy(neighbours).to(tokens.vectors.device)
        left = right = tokens.vectors
        if not self.whole:
            left, right = left[:, : self.token_width // 2], right[:, self.token_width // 2 :]
        fenceposts = torch.cat([left.index_select(0, before), right.index_select(0, after)], 1)
        return TokenVectors(fenceposts, real.cumsum().reshape(real.shape) - 1, tokens.lengths)
