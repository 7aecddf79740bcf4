"""A pretrained transformer as the encoder. It needs the extra `hf`."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from attrs import frozen
from torch import Tensor, nn

from spg.console import log
from spg.core.arrays import Ints, padded
from spg.core.example import Sentence
from spg.core.policy import Encoder, TokenVectors
from spg.core.settings import setting
from spg.data.batching import batches_by_length
from spg.nn.bilstm import BiLSTM
from spg.nn.checkpoints import pretrained_weights, read_checkpoint, untrained
from spg.nn.dropout import dropped
from spg.nn.languages import suited_checkpoint
from spg.nn.products import Linear
from spg.nn.subwords import Subwords, word_tokenizer

_MAX_WINDOW = 512
_MIXED_LAYERS = 4
_CPU_SUBWORDS, _GPU_SUBWORDS = 1024, 16_384
"""In one call. Small groups have less padding, but a CPU's products slow down below this."""
_UNIFORM_SUBWORDS, _LENGTH_STEP = 192, 8
_REMEMBERED_BYTES = 2 << 30

Groups = Iterator[tuple[Ints, int]]
"""For each call of the transformer, its windows and their padded length."""


@frozen
class TransformerOptions:
    freeze: bool = setting(False, "leave the transformer's weights as they are")
    frozen_share: float = setting(
        0.0, "the share of its layers, from the lowest, that stay as they are", minimum=0, maximum=1
    )
    transformer_rate: float = setting(
        0.05, "the transformer's learning rate, as a share of the rest's", minimum=0
    )
    layers: int = setting(1, "BiLSTM layers above the transformer", minimum=0, fixed=True)
    lstm_width: int = setting(256, "BiLSTM units in each direction", minimum=1, fixed=True)
    dropout: float = setting(0.15, "dropout above the transformer", minimum=0, maximum=0.95)


class TransformerEncoder(Encoder):
    """A word's vector is the mean of its subwords', in a learned mix of the top layers.

    The inventory holds the configuration and the tokeniser, so a saved model needs no network.
    """

    name = "hf:"
    summary = "a Hugging Face transformer, by name, folder or auto, fine-tuned or with --freeze"
    Options = TransformerOptions
    defaults: ClassVar[Mapping[str, Any]] = {
        "pretrain_epochs": 4,
        "epochs": 1,
        "learning_rate": 3e-4,
        "hidden_dropout": 0.2,
    }
    batch_invariant = False
    """If set, no window is padded, since padding changes the last bits of attention."""

    def __init__(self, inventory: Mapping[str, Any], options: TransformerOptions) -> None:
        super().__init__(inventory, options)
        self.options, self.source, self.window = options, inventory["source"], inventory["window"]
        self.transformer = untrained(self.source, inventory["config"])
        for layer in self.transformer.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = Linear
        self.subwords = Subwords(inventory["tokenizer"], self.window)
        self.transformer.requires_grad_(not options.freeze)
        # The embeddings are a third of the weights, and a treebank touches few of them.
        self.transformer.get_input_embeddings().requires_grad_(False)

        config = self.transformer.config
        if frozen_layers := int(options.frozen_share * config.num_hidden_layers):
            _freeze_below(self.transformer, frozen_layers)
        self.width = config.hidden_size
        self.mix = nn.Parameter(torch.zeros(min(_MIXED_LAYERS, config.num_hidden_layers + 1)))
        self.boundaries = nn.Parameter(torch.randn(2, self.width))
        self.bilstm = None
        if options.layers:
            self.bilstm = BiLSTM(self.width, options.lstm_width, options.layers, options.dropout)
            self.width = self.bilstm.width
        self._remembered: dict[tuple[bool, tuple[str, ...]], Tensor] = {}
        self._room = _REMEMBERED_BYTES
        self.register_load_state_dict_post_hook(TransformerEncoder._forget)

    @classmethod
    def inventory(
        cls, sentences: Sequence[Sentence], options: TransformerOptions, argument: str
    ) -> dict[str, Any]:
        if argument == "auto":
            argument = suited_checkpoint(sentences)
            log.info(f"The encoder for this corpus is {argument}.")
        config, tokenizer = read_checkpoint(argument)
        tokenizer = word_tokenizer(tokenizer)
        Subwords(tokenizer, _MAX_WINDOW).require_known(sentences, argument)
        # GPT-2 has its own name for them, and RoBERTa's start at 2.
        positions = config.get("max_position_embeddings", config.get("n_positions", 0)) - 2
        return {
            "source": argument,
            "config": config,
            "tokenizer": tokenizer,
            "window": min(positions, _MAX_WINDOW) if positions > 0 else _MAX_WINDOW,
        }

    def grow_inventory(
        self, inventory: dict[str, Any], sentences: Sequence[Sentence]
    ) -> dict[str, Any]:
        self.subwords.require_known(sentences, self.source)
        return inventory

    def load_pretrained(self) -> None:
        self.transformer.load_state_dict(pretrained_weights(self.source, self.transformer.config))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.transformer.train(mode and not self.options.freeze)
        return self

    def rate_scale(self, parameter: str) -> float:
        return self.options.transformer_rate if parameter.startswith("transformer.") else 1.0

    def fields_width(self) -> int:
        return self.boundaries.shape[1]

    def forward(self, sentences: Sequence[Sentence]) -> TokenVectors:
        return self.forward_with_fields(sentences, lambda tokens: tokens)

    def forward_with_fields(
        self, sentences: Sequence[Sentence], add_fields: Callable[[TokenVectors], TokenVectors]
    ) -> TokenVectors:
        remembers = self.options.freeze and self.mix.is_cpu and (self.training or self._remembered)
        layers = self._recalled(sentences) if remembers else self._layers(sentences, self._groups)
        sums = (layers * self.mix.softmax(0)[:, None]).sum(1)
        lengths = np.array([len(sentence) for sentence in sentences])
        # Normalising a sum gives what normalising the mean would.
        vectors = torch.cat([self.boundaries, nn.functional.layer_norm(sums, sums.shape[1:])])

        place = np.arange(lengths.max() + 2)
        index = np.where(
            place <= lengths[:, None], (np.cumsum(lengths) - lengths)[:, None] + place + 1, 1
        )
        index[:, 0] = 0
        tokens = TokenVectors(
            dropped(vectors, self.options.dropout * self.training), index, lengths
        )
        return self.bilstm(add_fields(tokens)) if self.bilstm else add_fields(tokens)

    def _layers(self, sentences: Sequence[Sentence], groups: Callable[[Ints], Groups]) -> Tensor:
        """For each word and mixed layer, the sum of its subwords' vectors."""
        windows, window, position, word = self.subwords.split(sentences)
        sizes, device = np.array([len(ids) for ids in windows]), self.mix.device
        starts, states = np.zeros_like(sizes), list[Tensor]()
        for group, length in groups(sizes):
            ids = torch.from_numpy(padded([windows[number] for number in group])).to(device)
            ids = nn.functional.pad(ids, (0, length - ids.shape[1]), value=-1)
            starts[group] = sum(map(len, states)) + np.arange(len(group)) * ids.shape[1]
            output = self.transformer(
                input_ids=ids.clamp(min=0),
                attention_mask=(ids >= 0).long(),
                output_hidden_states=True,
            )
            states.append(torch.stack(output.hidden_states[-len(self.mix) :], 2).flatten(0, 1))
        rows, words = torch.from_numpy(np.stack([starts[window] + position, word])).to(device)
        pieces = torch.cat(states).index_select(0, rows).float()
        return pieces.new_zeros(word[-1] + 1, *pieces.shape[1:]).index_add(0, words, pieces)

    def _groups(self, sizes: Ints) -> Groups:
        for group in batches_by_length(sizes, _CPU_SUBWORDS if self.mix.is_cpu else _GPU_SUBWORDS):
            cuts = np.flatnonzero(np.diff(sizes[group])) + 1 if self.batch_invariant else ()
            yield from ((part, int(sizes[part].max())) for part in np.split(group, cuts))

    def _uniform_groups(self, sizes: Ints) -> Groups:
        """A window's own size fixes its group's shape, and so how its vectors are rounded."""
        lengths = np.minimum(sizes + -sizes % _LENGTH_STEP, self.window)
        for length in np.unique(lengths).tolist():
            members, rows = np.flatnonzero(lengths == length), max(_UNIFORM_SUBWORDS // length, 1)
            for start in range(0, len(members), rows):
                yield np.resize(members[start : start + rows], rows), length

    def _recalled(self, sentences: Sequence[Sentence]) -> Tensor:
        """`_layers`, which a frozen transformer need not work out again in each epoch.

        A resumed run first meets a sentence in another batch, and must get the same vectors.
        """
        found, keys = {}, [(torch.is_autocast_enabled("cpu"), s.words) for s in sentences]
        if new := {k: s for k, s in zip(keys, sentences, strict=True) if k not in self._remembered}:
            layers = self._layers(list(new.values()), self._uniform_groups).bfloat16()
            found = dict(zip(new, layers.split([len(s) for s in new.values()]), strict=True))
            if layers.nbytes <= self._room:
                self._room -= layers.nbytes
                self._remembered |= found
        known = ChainMap(found, self._remembered)
        return torch.cat([known[key] for key in keys]).float()

    def _forget(self, _: object) -> None:
        self._remembered, self._room = {}, _REMEMBERED_BYTES


def _freeze_below(transformer: nn.Module, layer: int) -> None:
    """The embeddings too, so that backpropagation stops there. Shared layers are all trained."""
    named = list(transformer.named_parameters())
    last = max((n for n, (name, _) in enumerate(named) if f".{layer - 1}." in name), default=-1)
    for _, parameter in named[: last + 1]:
        parameter.requires_grad_(False)
