"""A pretrained transformer with its tokenizer."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ml.errors import Refusal
from ml.progress import Progress, silent
from ml.windows import Tokens

transformers.logging.set_verbosity_error()  # dropping a checkpoint's top layers and heads is intended
transformers.logging.disable_progress_bar()


class Encoder(nn.Module):
    def __init__(self, source: str, layers: int | None, *, local: bool) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(source, local_files_only=local)
        config = AutoConfig.from_pretrained(source, local_files_only=local)
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        self.transformer = AutoModel.from_pretrained(source, config=config, dtype=torch.float32, local_files_only=local)
        self.width: int = config.hidden_size
        self.vocabulary: int = self.transformer.get_input_embeddings().num_embeddings

    @classmethod
    def load(cls, source: str, layers: int | None = None, progress: Progress = silent) -> "Encoder":
        """From a folder or the hub's cache without touching the network, else by download."""
        progress("Loading the encoder")
        try:
            return cls(source, layers, local=True)
        except (OSError, ValueError) as error:
            if Path(source).is_dir():
                raise Refusal(f"The encoder in {source} cannot be read: {error}") from error
        progress(f"Downloading {source}")
        try:
            return cls(source, layers, local=False)
        except (OSError, ValueError) as error:
            raise Refusal(
                f"The encoder {source} could not be downloaded. Check the name and the connection to huggingface.co."
            ) from error

    def save(self, folder: Path) -> None:
        self.transformer.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def fingerprint(self) -> str:
        """Tells these weights from others that go by the same name."""
        digest = hashlib.sha256()
        for name, weights in self.transformer.named_parameters():
            if not name.startswith("pooler"):  # unused, and random where a checkpoint has none
                digest.update(weights.detach().flatten()[:256].cpu().numpy().tobytes())
        return digest.hexdigest()[:16]

    def tokenize(self, text: str) -> Tokens:
        """A literal `</s>` in an article is text. There is always at least one token."""
        encoded = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        offsets = encoded["offset_mapping"] or [(0, len(text))]
        ids = encoded["input_ids"] or [self.tokenizer.unk_token_id]
        return Tokens(ids, [start for start, _ in offsets], [end for _, end in offsets])

    def embed(self, ids: Tensor) -> Tensor:
        embeddings: Tensor = self.transformer.get_input_embeddings()(ids)
        return embeddings

    def forward(self, windows: Sequence[Sequence[int]], markers: Tensor | None = None) -> Tensor:
        """The states of each window's tokens. Ids past the vocabulary are rows of `markers`."""
        device = self.transformer.device
        framed = [torch.tensor([self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id]) for ids in windows]
        ids = pad_sequence(framed, batch_first=True, padding_value=-1).to(device)  # (windows, tokens)
        inputs = self.embed(ids.clamp(0, self.vocabulary - 1))
        if markers is not None:
            marked = nn.functional.embedding((ids - self.vocabulary).clamp(min=0), markers)
            inputs = torch.where((ids >= self.vocabulary).unsqueeze(-1), marked, inputs)
        states: Tensor = self.transformer(inputs_embeds=inputs, attention_mask=ids >= 0).last_hidden_state
        return states[:, 1:]  # (windows, tokens, width), numbered as the ids were
