"""The fixtures in formats/: a small instance as each released format stored it. make_format.py makes one.

They hold no weights. Of a weights file they keep the header, which has its tensors' names, shapes and types.
"""

import hashlib
import json
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np

from annotator.formats.writers import FORMATS
from annotator.services.corpus import exports
from annotator.services.learning import versions
from ml.text.documents import Span

FOLDER = Path(__file__).with_name("formats")
NUMBERS = sorted((path.name for path in FOLDER.glob("*") if path.is_dir()), key=int)
WEIGHTS, HEADER = ".safetensors", ".header"


def header_of(weights):
    return weights[: 8 + int.from_bytes(weights[:8], "little")]


def filled(header):
    """The same on every machine: numpy has frozen RandomState."""
    tensors = [(name, tensor) for name, tensor in json.loads(header[8:]).items() if name != "__metadata__"]
    random, weights = np.random.RandomState(0), [header]
    for name, tensor in sorted(tensors, key=lambda named: named[1]["data_offsets"]):
        values = np.ones(tensor["shape"]) if name == "scale" else random.uniform(-0.1, 0.1, tensor["shape"])
        weights.append(values.astype({"F32": "<f4"}[tensor["dtype"]]).tobytes())
    return b"".join(weights)


def without_weights(name, data):
    return header_of(data) if name.endswith(WEIGHTS) else data


def unpack_folder(number, folder):
    shutil.copytree(FOLDER / number / "data", folder)
    for path in list(folder.rglob(f"*{WEIGHTS}{HEADER}")):
        path.with_suffix("").write_bytes(filled(path.read_bytes()))
        path.unlink()
    return folder


def unpack_archive(number, path):
    return rewrite(FOLDER / number / "backup.zip", path, lambda name, data: filled(data) if WEIGHTS in name else data)


def rewrite(source, target, change):
    """A zip with each member as `change` returns it, and without those for which it returns None."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.infolist():
            if (data := change(member.filename, old.read(member))) is not None:
                new.writestr(member, data, compresslevel=1)
    return target


def expected(number):
    return json.loads((FOLDER / number / "expected.json").read_text("utf-8"))


def digests(rows):
    """By column, so that a later release can add columns, and a failure names one."""

    def plain(value):
        return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)

    columns = {column: json.dumps([row[column] for row in rows], default=plain, sort_keys=True) for column in rows[0]}
    return {column: hashlib.sha256(values.encode()).hexdigest()[:12] for column, values in columns.items()}


def exported(project):
    """By file name. The labels of everyone, and the settled ones."""

    def write(format, whose):
        return b"".join(FORMATS[format].write(exports.Export(project, whose)))

    ptc = zipfile.ZipFile(BytesIO(write("ptc", exports.SETTLED)))
    return {
        "everyone.jsonl": write("jsonl", exports.EVERYONE),
        "settled.csv": write("csv", exports.SETTLED),
        **{name: ptc.read(name) for name in ptc.namelist() if name.endswith("-task-flc-tc.labels")},
    }


def model_says(project):
    """The active version's probabilities for two spans, and its finder's for the first tokens."""
    from ml import neural

    model = neural.load(versions.active_version(project).folder)
    text = "The board approved a cruel and ruinous levy, say the pen-pushers."
    spans = model.predict(text, [Span(21, 38), Span(53, 64)])
    values = [
        *(row[technique] for row in spans for technique in sorted(row)),
        *model.finder().chances(text)[1].tolist(),
    ]
    return [round(value, 4) for value in values]
