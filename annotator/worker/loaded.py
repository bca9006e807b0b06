"""The models that a worker holds in memory."""

from typing import TYPE_CHECKING, NamedTuple

from annotator.models import ModelVersion
from ml.progress import Progress

if TYPE_CHECKING:
    from ml.neural import Model

MODELS_KEPT = 2


class _Loaded(NamedTuple):
    version: int
    model: "Model"


_models: dict[str, _Loaded] = {}  # by folder, the one used last at the end


def loaded_versions() -> list[int]:
    return [loaded.version for loaded in list(_models.values())]


def load(version: ModelVersion, progress: Progress) -> "Model":
    loaded = _models.pop(version.folder_name, None)
    if loaded is None:
        progress("Loading the model")
        from ml import neural

        loaded = _Loaded(version.pk, neural.load(version.folder, progress))
    _models[version.folder_name] = loaded
    for folder in list(_models)[:-MODELS_KEPT]:
        _models.pop(folder, None)
    return loaded.model
