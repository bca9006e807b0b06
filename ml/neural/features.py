"""What a frozen encoder makes of a span. A window is encoded once, whatever is marked in it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

import torch
from torch import Tensor

from ml.neural.cache import TensorCache
from ml.neural.cores import spread
from ml.neural.device import best_device, mixed_precision
from ml.neural.encoder import Encoder
from ml.progress import Progress
from ml.recipes import Recipe
from ml.store.folders import data_folder
from ml.store.space import cache_shelves
from ml.text.cues import cues
from ml.text.documents import Document, Span, text_hash
from ml.text.languages import ENGLISH, Language
from ml.text.passages import line_of
from ml.text.windows import Tokens, plain_windows

POOLS = 4
WINDOWS_AHEAD = 80  # about 15,000 words; the rest of a longer text is encoded where it gets marked


class FrozenEncoder:
    def __init__(self, recipe: Recipe, progress: Progress) -> None:
        self.encoder = Encoder.load(recipe.encoder, recipe.layers, progress).to(best_device()).eval()
        self.window = recipe.window
        self.fingerprint = self.encoder.fingerprint()
        if recipe.int8 and self.encoder.can_quantise:
            self.encoder.quantise()
        self._key = self.fingerprint, recipe.int8 and self.encoder.can_quantise
        self._states, self._pooled = map(TensorCache, cache_shelves())
        self._cut = lru_cache(maxsize=256)(self._cut_article)  # more than the articles that are open at once
        self._states_of = lru_cache(maxsize=512)(self._encode_window)

    def _cut_article(self, text: str, language: Language) -> tuple[Tokens, list[range]]:
        tokens = self.encoder.tokenize(text)
        return tokens, plain_windows(text, tokens, self.window - 2, language)

    def _encode_window(self, ids: tuple[int, ...]) -> Tensor:
        @torch.no_grad()
        def run() -> Tensor:
            with mixed_precision(self.encoder.transformer.device):
                states: Tensor = self.encoder([ids])[0, 1:-1]  # (tokens, width)
            return states.half().cpu()

        return self._states.get((self._key, ids), run)

    def _encode(self, windows: Iterable[tuple[Tokens, range]]) -> list[Tensor]:
        ids = [tuple(tokens.ids[window.start : window.stop]) for tokens, window in windows]
        return spread(self._states_of, ids, self.encoder.transformer.device)

    def read(self, text: str, language: Language) -> tuple[Tokens, list[Tensor]]:
        """The article's tokens, and the states of each window."""
        tokens, windows = self._cut(text, language)
        return tokens, self._encode((tokens, window) for window in windows)

    def read_ahead(self, documents: Iterable[Document]) -> None:
        """Several articles' windows keep the cores busier than one's."""
        cut = (self._cut(document.text, document.language) for document in documents)
        self._encode((tokens, w) for tokens, windows in cut for w in windows[:WINDOWS_AHEAD])

    def prepare(self, text: str, language: Language) -> None:
        self.read_ahead([Document("", text, language=language)])

    def tokens(self, text: str, language: Language) -> Tokens:
        return self._cut(text, language)[0]

    def windows_at(self, text: str, wanted: range, language: Language) -> Iterator[tuple[Tensor, slice]]:
        """The states of each window that holds some of these tokens, and where in it they lie."""
        tokens, windows = self._cut(text, language)
        for window in (w for w in windows if w.start < wanted.stop and wanted.start < w.stop):
            states = self._states_of(tuple(tokens.ids[window.start : window.stop]))
            yield states, slice(max(wanted.start - window.start, 0), wanted.stop - window.start)

    def states_at(self, text: str, wanted: range, language: Language) -> Tensor:
        return torch.cat([states[part] for states, part in self.windows_at(text, wanted, language)])

    def states(self, text: str, span: Span, language: Language) -> Tensor:
        """The states of a span's tokens. Only the windows that hold them are encoded."""
        return self.states_at(text, self.tokens(text, language).covering(span), language).float()

    def _pool(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        """Each span's mean, first and last token, and the mean of its line: (spans, POOLS * width)."""
        tokens, windows = self._cut(text, language)
        lines = [tokens.covering(line_of(text, span)) for span in spans]
        self._encode((tokens, w) for w in windows if any(w.start < line.stop and line.start < w.stop for line in lines))
        rows = []
        for span in spans:
            inside, line = self.states(text, span, language), self.states(text, line_of(text, span), language)
            rows.append(torch.cat([inside.mean(0), inside[0], inside[-1], line.mean(0)]))
        return torch.stack(rows).half()

    @torch.no_grad()
    def _words(self, text: str, spans: Sequence[Span], language: Language) -> Tensor:
        """The mean of each span's word embeddings, which deep layers keep little of."""
        tokens, _ = self._cut(text, language)
        ids = torch.tensor(tokens.ids, device=self.encoder.transformer.device)
        return torch.stack(
            [self.encoder.embed(ids[r.start : r.stop]).mean(0) for r in map(tokens.covering, spans)]
        ).cpu()

    def features(
        self, text: str, spans: Sequence[Span], language: Language, *, words: bool, keep: bool = False
    ) -> Tensor:
        """Pooled states, any `words`, then cues. `keep` is for settled spans, which training will ask for again."""
        cut_as = () if language == ENGLISH else (language.code,)
        key = self._key, self.window, text_hash(text), tuple(spans), *cut_as
        parts = [
            (key, partial(self._pool, text, spans, language)),
            *[((*key, "words"), partial(self._words, text, spans, language))] * words,
        ]
        states = [self._pooled.get(name, compute) if keep else compute() for name, compute in parts]
        return torch.cat([*(part.float() for part in states), torch.tensor(cues(text, spans, language))], dim=1)


_loaded: dict[object, FrozenEncoder] = {}


def frozen_encoder(recipe: Recipe, progress: Progress) -> FrozenEncoder:
    """Every version of `quick` in a process shares one encoder, so switching between them is instant."""
    key = recipe.encoder, recipe.layers, recipe.window, recipe.int8, data_folder()
    if key not in _loaded:
        _loaded[key] = FrozenEncoder(recipe, progress)
    return _loaded[key]
