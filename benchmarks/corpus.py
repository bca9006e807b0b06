import os
import sys
from pathlib import Path

from ml import ptc
from ml.documents import Document


def folder() -> Path:
    if not os.environ.get("PTC_DIR"):
        sys.exit("Set PTC_DIR to the folder of the PTC corpus.")
    return Path(os.environ["PTC_DIR"]).resolve()


def split(name: str) -> list[Document]:
    return ptc.read_split(folder(), name)
