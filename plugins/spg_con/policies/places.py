"""Vectors for the places between words. A span is described by the two at its ends."""

import numpy as np
import torch
from attrs import frozen

from spg import TokenVectors


@frozen
class Places:
    """A place joins the forward half of the token before it and the backward half of the one after.

    An encoder whose vectors have no such halves needs both tokens `whole`.
    """

    token_width: int
    whole: bool

    @property
    def width(self) -> int:
        return self.token_width * (2 if self.whole else 1)

    def __call__(self, tokens: TokenVectors) -> TokenVectors:
        """Position k of the result is the place after k words."""
        index = torch.from_numpy(tokens.index).to(tokens.vectors.device)
        vectors = tokens.vectors.index_select(0, index.flatten()).view(*index.shape, -1)
        before, after = vectors[:, :-1], vectors[:, 1:]
        if not self.whole:
            half = self.token_width // 2
            before, after = before[..., :half], after[..., half:]
        places = torch.cat([before, after], 2)
        numbers = np.arange(places.shape[0] * places.shape[1]).reshape(places.shape[:2])
        return TokenVectors(places.flatten(0, 1), numbers, tokens.lengths)
