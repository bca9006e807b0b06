"""The layers of an encoder above those that `quick` has cached, fine-tuned on a span and the tokens around it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ml.errors import Refusal
from ml.neural.encoder import Encoder
from ml.neural.features import FrozenEncoder
from ml.text.documents import Span
from ml.text.languages import Language

AROUND = 10  # tokens on each side of a span
ENDS = 14  # of a longer span, so many tokens are read at each end
BEFORE, INSIDE, AFTER = range(3)
DROPOUT = 0.1
# What each part of a layer is called in BERT, RoBERTa, XLM-RoBERTa and their kin.
PRETRAINED_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "second_norm": "output.LayerNorm",
}


class Excerpt(NamedTuple):
    states: Tensor  # (tokens, width)
    places: Tensor  # (tokens,): BEFORE, INSIDE or AFTER the span


def excerpt(frozen: FrozenEncoder, text: str, span: Span, language: Language) -> Excerpt:
    tokens = frozen.tokens(text, language)
    inside, count = tokens.covering(span), len(tokens.ids)
    around = range(max(inside.start - AROUND, 0), min(inside.stop + AROUND, count))
    states = frozen.states_at(text, around, language)
    kept = [at for at in around if not inside.start + ENDS <= at < inside.stop - ENDS]
    places = [BEFORE if at < inside.start else INSIDE if at < inside.stop else AFTER for at in kept]
    return Excerpt(states[[at - around.start for at in kept]], torch.tensor(places))


class Layer(nn.Module):
    """A BERT layer on the tokens of several excerpts, laid end to end. So no work is spent on padding."""

    def __init__(self, width: int, inner_width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, inner_width), nn.Linear(inner_width, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, asking: Tensor, asking_mask: Tensor, tokens: Tensor, mask: Tensor) -> Tensor:
        """The new states of the `asking` tokens. Each mask is (excerpts, longest), and true where there is a token."""

        def by_head(packed: Tensor, where: Tensor) -> Tensor:
            padded = packed.new_zeros(*where.shape, packed.shape[-1]).index_put((where,), packed)
            return torch.unflatten(padded, -1, (self.heads, -1)).transpose(1, 2)  # (excerpts, heads, longest, width)

        keys, values = by_head(self.key(tokens), mask), by_head(self.value(tokens), mask)
        queries = by_head(self.query(asking), asking_mask)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, mask[:, None, None])
        mixed = self.first_norm(asking + self.dropout(self.mix(attended.transpose(1, 2).flatten(2)[asking_mask])))
        states: Tensor = self.second_norm(mixed + self.dropout(self.narrow(nn.functional.gelu(self.widen(mixed)))))
        return states


class UpperLayers(nn.Module):
    def __init__(self, encoder: Encoder, count: int) -> None:
        """Layers of the encoder's shape, with random weights."""
        super().__init__()
        config = encoder.transformer.config
        if not hasattr(config, "intermediate_size"):
            raise _not_like_bert(encoder)
        shape = encoder.width, config.intermediate_size, config.num_attention_heads
        self.layers = nn.ModuleList(Layer(*shape) for _ in range(count))
        self.places = nn.Embedding.from_pretrained(torch.zeros(3, encoder.width), freeze=False)

    def start_from(self, encoder: Encoder) -> None:
        """Take the weights of the encoder's last layers."""
        weights, first = (
            encoder.transformer.state_dict(),
            encoder.transformer.config.num_hidden_layers - len(self.layers),
        )
        try:
            for number, layer in enumerate(self.layers, first):
                names = {f"{a}.{end}": f"{b}.{end}" for a, b in PRETRAINED_NAMES.items() for end in ("weight", "bias")}
                layer.load_state_dict({a: weights[f"encoder.layer.{number}.{b}"] for a, b in names.items()})
        except KeyError:
            raise _not_like_bert(encoder) from None

    def forward(self, excerpts: Sequence[Excerpt]) -> Tensor:
        """Each span's mean state, and that of its whole excerpt a layer lower: (spans, 2 * width)."""
        device = self.places.weight.device
        places = pad_sequence([one.places for one in excerpts], batch_first=True, padding_value=-1).to(device)
        mask, is_inside = places >= 0, places == INSIDE
        tokens = torch.cat([one.states for one in excerpts]).to(device).float() + self.places(places[mask])
        *lower, last = self.layers
        for layer in lower:
            tokens = layer(tokens, mask, tokens, mask)
        spans = last(tokens[is_inside[mask]], is_inside, tokens, mask)  # the others' last states would go unread
        return torch.cat([_means(spans, is_inside), _means(tokens, mask)], dim=-1)


def _means(packed: Tensor, mask: Tensor) -> Tensor:
    sums = packed.new_zeros(len(mask), packed.shape[-1]).index_add(0, mask.nonzero()[:, 0], packed)
    return sums / mask.sum(1, keepdim=True)


def _not_like_bert(encoder: Encoder) -> Refusal:
    kind = encoder.transformer.config.model_type
    return Refusal(f"This recipe takes an encoder that is built like BERT or RoBERTa, and this one is a {kind}.")
