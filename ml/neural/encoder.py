"""A pretrained transformer with its tokenizer."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, RepositoryNotFoundError
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ml.codebooks.files import DEFAULT
from ml.codebooks.starter import passages
from ml.errors import HubUnreachable, Refusal
from ml.neural import int8
from ml.progress import Progress, silent
from ml.text.windows import Tokens

transformers.logging.set_verbosity_error()  # dropping a checkpoint's top layers and heads is intended
transformers.logging.disable_progress_bar()

UNUSED = "pooler"  # these weights are random where a checkpoint has none


class Encoder(nn.Module):
    def __init__(self, source: str, layers: int | None, *, local: bool) -> None:
        """Raises ValueError where files are missing that transformers would make up for without a word."""
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(source, local_files_only=local)
        config = AutoConfig.from_pretrained(source, local_files_only=local)
        if len(self.tokenizer) < config.vocab_size / 2:  # it has only its special tokens. A few rows may be spare
            raise ValueError("its tokenizer’s files are missing.")
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        self.transformer, loaded = AutoModel.from_pretrained(
            source, config=config, dtype=torch.float32, local_files_only=local, output_loading_info=True
        )
        if missing := [name for name in loaded["missing_keys"] if not name.startswith(UNUSED)]:
            raise ValueError(f"it has no weights for {min(missing)}.")
        self.width: int = config.hidden_size
        self.vocabulary: int = self.transformer.get_input_embeddings().num_embeddings

    @classmethod
    def load(cls, source: str, layers: int | None = None, progress: Progress = silent) -> "Encoder":
        """Load an encoder from a folder or the hub's cache, and download it only if files are missing there.

        Attention is fused wherever the architecture has a fused form: that is transformers' default.
        """
        progress("Loading the language model")
        try:
            return cls(source, layers, local=True)
        except SafetensorError as error:
            raise Refusal(f"This machine’s copy of the encoder {source} is damaged. Fetch it again.") from error
        except (OSError, ValueError) as error:
            if Path(source).is_dir():
                raise Refusal(f"The encoder in {source} cannot be read: {error}") from error
        progress(f"Downloading {source}")
        _require_on_hub(source)
        try:
            return cls(source, layers, local=False)
        except Exception as error:
            _require_on_hub(source)
            raise Refusal(f"The encoder {source} could not be downloaded and read. Try again.") from error

    def save(self, folder: Path) -> None:
        self.transformer.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def fingerprint(self) -> str:
        """A short hash that tells these weights from others that go by the same name."""
        digest = hashlib.sha256()
        for name, weights in self.transformer.named_parameters():
            if not name.startswith(UNUSED):
                digest.update(weights.detach().flatten()[:256].cpu().numpy().tobytes())
        return digest.hexdigest()[:16]

    def tokenize(self, text: str) -> Tokens:
        """A text's tokens, of which there is at least one. A literal `</s>` in an article is read as text."""
        encoded = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        offsets = encoded["offset_mapping"] or [(0, len(text))]
        ids = encoded["input_ids"] or [self.tokenizer.unk_token_id]
        return Tokens(ids, [start for start, _ in offsets], [end for _, end in offsets])

    def tokenize_pair(self, texts: Sequence[str], size: int) -> tuple[int, ...]:
        """One text, or two with the encoder's own separators between them, cut to `size` with the outer tokens."""
        return tuple(
            self.tokenizer(*texts, truncation=True, max_length=size, split_special_tokens=True)["input_ids"][1:-1]
        )

    @property
    def can_quantise(self) -> bool:
        return int8.is_available(self.transformer.device)

    def quantise(self) -> None:
        """Switch to 8-bit integers for prediction. Calibration uses a fixed text, so the result is repeatable."""
        ids = self.tokenize("\n".join(document.text for document in passages(DEFAULT)[::40])).ids
        int8.quantise(self.transformer, lambda: self([ids[:254]]))

    def embed(self, ids: Tensor) -> Tensor:
        embeddings: Tensor = self.transformer.get_input_embeddings()(ids)
        return embeddings

    def forward(self, windows: Sequence[Sequence[int]], markers: Tensor | None = None) -> Tensor:
        """The states of each window's tokens, between the encoder's opening and closing ones.

        Ids past the vocabulary are rows of `markers`.
        """
        device = self.transformer.device
        framed = [torch.tensor([self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id]) for ids in windows]
        ids = pad_sequence(framed, batch_first=True, padding_value=-1).to(device)  # (windows, tokens)
        inputs = self.embed(ids.clamp(0, self.vocabulary - 1))
        if markers is not None:
            marked = nn.functional.embedding((ids - self.vocabulary).clamp(min=0), markers)
            inputs = torch.where((ids >= self.vocabulary).unsqueeze(-1), marked, inputs)
        segments = {}
        if getattr(self.transformer.config, "type_vocab_size", 1) > 1:  # BERT tells the two texts of a pair apart
            separators = (ids == self.tokenizer.sep_token_id).long()
            segments["token_type_ids"] = (separators.cumsum(1) - separators).clamp(max=1)
        states: Tensor = self.transformer(inputs_embeds=inputs, attention_mask=ids >= 0, **segments).last_hidden_state
        return states  # (windows, tokens, width)


def _require_on_hub(source: str) -> None:
    """Check with one request that the hub has the model. A download would retry each file for half a minute."""
    try:
        get_hf_file_metadata(hf_hub_url(source, "config.json"))
    except (HFValidationError, RepositoryNotFoundError, EntryNotFoundError) as error:
        raise Refusal(f"The encoder {source} is neither a folder nor a public model on the hub.") from error
    except Exception as error:
        raise HubUnreachable(
            f"The encoder {source} has yet to be downloaded, and the model hub is out of reach."
        ) from error
