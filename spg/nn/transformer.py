"""A pretrained transformer as the encoder. It needs the extra `hf`."""

import json
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import torch
from attrs import frozen
from torch import Tensor, nn

from spg.core.arrays import padded
from spg.core.errors import SpgError
from spg.core.example import Sentence
from spg.core.policy import Encoder, TokenVectors
from spg.core.settings import setting
from spg.data.batching import batches_by_length
from spg.nn.bilstm import BiLSTM
from spg.nn.dropout import dropped
from spg.nn.subwords import Subwords, word_tokenizer

_MAX_WINDOW = 512
_MIXED_LAYERS = 4
_CPU_SUBWORDS, _GPU_SUBWORDS = 1024, 16_384
"""In one call. Small groups have less padding, but a CPU's products slow down below this."""
_REMEMBERED_BYTES = 2 << 30


@frozen
class TransformerOptions:
    freeze: bool = setting(False, "leave the transformer's weights as they are")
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
    summary = "a Hugging Face transformer, by name or folder, fine-tuned or with --freeze"
    Options = TransformerOptions
    defaults: ClassVar[Mapping[str, Any]] = {
        "pretrain_epochs": 4,
        "epochs": 1,
        "learning_rate": 3e-4,
        "hidden_dropout": 0.2,
    }

    def __init__(self, inventory: Mapping[str, Any], options: TransformerOptions) -> None:
        super().__init__(inventory, options)
        self.options, self.source = options, inventory["source"]
        with _transformers(self.source) as transformers:
            self.subwords = Subwords(inventory["tokenizer"], inventory["window"])
            settings = dict(inventory["config"])
            config = transformers.AutoConfig.for_model(
                settings.pop("model_type"), **_inert(settings)
            )
            self.transformer = transformers.AutoModel.from_config(config).float()
        self.transformer.requires_grad_(not options.freeze)
        # The embeddings are a third of the weights, and a treebank touches few of them.
        self.transformer.get_input_embeddings().requires_grad_(False)

        self.width = config.hidden_size
        self.mix = nn.Parameter(torch.zeros(min(_MIXED_LAYERS, config.num_hidden_layers + 1)))
        self.boundaries = nn.Parameter(torch.randn(2, self.width))
        self.bilstm = None
        if options.layers:
            self.bilstm = BiLSTM(self.width, options.lstm_width, options.layers, options.dropout)
            self.width = self.bilstm.width
        self._remembered: dict[tuple[str, ...], Tensor] = {}
        self._room = _REMEMBERED_BYTES
        self.register_load_state_dict_post_hook(TransformerEncoder._forget)

    @classmethod
    def inventory(
        cls, sentences: Sequence[Sentence], options: TransformerOptions, argument: str
    ) -> dict[str, Any]:
        with _transformers(argument) as transformers:
            config = transformers.AutoConfig.from_pretrained(argument, trust_remote_code=False)
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                argument, add_prefix_space=True, trust_remote_code=False
            )
        if config.is_encoder_decoder or not hasattr(tokenizer, "backend_tokenizer"):
            raise SpgError(
                f"hf:{argument} must be a plain encoder with a fast tokeniser, like BERT"
            )
        if not any(map(str.isalpha, tokenizer.get_vocab())):  # It has special tokens alone.
            raise SpgError(
                f"hf:{argument} has no tokeniser files; add them with tokenizer.save_pretrained"
            )
        # RoBERTa's positions start at 2.
        positions = getattr(config, "max_position_embeddings", 0) - 2
        return {
            "source": argument,
            "config": json.loads(config.to_json_string(use_diff=False)),
            "tokenizer": word_tokenizer(tokenizer.backend_tokenizer.to_str()),
            "window": min(positions, _MAX_WINDOW) if positions > 0 else _MAX_WINDOW,
        }

    def load_pretrained(self) -> None:
        with _transformers(self.source) as transformers:
            pretrained = transformers.AutoModel.from_pretrained(
                self.source, trust_remote_code=False
            )
        self.transformer.load_state_dict(pretrained.state_dict())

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
        layers = self._recalled(sentences) if remembers else self._layers(sentences)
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

    def _layers(self, sentences: Sequence[Sentence]) -> Tensor:
        """For each word and mixed layer, the sum of its subwords' vectors."""
        windows, window, position, word = self.subwords.split(sentences)
        sizes, device = np.array([len(ids) for ids in windows]), self.mix.device
        starts, states = np.zeros_like(sizes), list[Tensor]()
        for group in batches_by_length(sizes, _CPU_SUBWORDS if self.mix.is_cpu else _GPU_SUBWORDS):
            ids = torch.from_numpy(padded([windows[number] for number in group])).to(device)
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

    def _recalled(self, sentences: Sequence[Sentence]) -> Tensor:
        """`_layers`, which a frozen transformer need not work out again in each epoch."""
        found = {}
        if new := [sentence for sentence in sentences if sentence.words not in self._remembered]:
            layers = self._layers(new).bfloat16()
            parts = layers.split([len(sentence) for sentence in new])
            found = {sentence.words: part for sentence, part in zip(new, parts, strict=True)}
            if layers.nbytes <= self._room:
                self._room -= layers.nbytes
                self._remembered |= found
        known = ChainMap(found, self._remembered)
        return torch.cat([known[sentence.words] for sentence in sentences]).float()

    def _forget(self, _: object) -> None:
        self._remembered, self._room = {}, _REMEMBERED_BYTES


def _inert(config: Mapping[str, Any]) -> dict[str, Any]:
    """A configuration without the keys through which transformers can fetch and run code."""
    risky = ("implementation", "auto_map", "quantization", "kernel")
    return {
        key: _inert(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not key.startswith("_") and (_is_size(value) or not any(word in key for word in risky))
    }


def _is_size(value: Any) -> bool:
    """A size, such as `conv_kernel_size`, shapes the network and names no code."""
    return all(map(_is_size, value)) if isinstance(value, list) else type(value) is int


@contextmanager
def _transformers(source: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError:
        raise SpgError("hf: encoders need transformers; pip install transformers") from None
    logging = transformers.logging
    with ExitStack() as restore:
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()  # It would list the unused weights of the LM head.
        if logging.is_progress_bar_enabled() and not (sys.stderr and sys.stderr.isatty()):
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        if not transformers.is_torch_available():
            raise SpgError(
                f"transformers {transformers.__version__} cannot use torch {torch.__version__}; "
                "pip install --upgrade torch"
            )
        try:
            yield transformers
        except (ImportError, OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise SpgError(f"cannot load the transformer {source!r}: {cause}") from error
