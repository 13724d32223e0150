"""The `.flaw` file: a zip of `model.json`, plain arrays and ONNX graphs. See docs/formats.md."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.io.atomic import replacing
from flawscope.io.model_formats import FORMAT, upgrade

MAX_BYTES = 256 * 2**20
_MAX_FILE_BYTES = MAX_BYTES + 2**20
"""What cannot be compressed comes out a little larger."""
_MAX_JSON_BYTES = 16 * 2**20
_MAX_MEMBERS = 2000
_MANIFEST = "model.json"


@dataclass
class ModelFile:
    """What a model file holds. The accessors check what they hand out."""

    manifest: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    digest: str = ""
    """The `model_hash` of the file that was read."""

    def setting(self, key: str, kind: Any) -> Any:
        """One entry of the manifest, as a `kind`."""
        try:
            return TypeAdapter(kind).validate_python(self.manifest.get(key))
        except ValidationError as error:
            raise FlawscopeError(f"its '{key}' is wrong: {first_problem(error)}") from error

    def array(self, name: str, *shape: int | None) -> Array:
        """An array of this shape, where None stands for any length."""
        if name not in self.arrays:
            raise FlawscopeError(f"its array '{name}' is missing")
        found = self.arrays[name].shape
        if len(found) != len(shape) or any(
            w not in (None, f) for w, f in zip(shape, found, strict=True)
        ):
            raise FlawscopeError(f"its array '{name}' has the wrong shape, {found}")
        return self.arrays[name]

    def number(self, name: str, least: float, most: float) -> float:
        """A single value in this range."""
        if not least <= (value := float(self.array(name))) <= most:
            raise FlawscopeError(f"its '{name}' is {value:g}, outside {least:g} to {most:g}")
        return value

    def put(self, prefix: str, arrays: Any) -> None:
        """Add each field of a named tuple of arrays; None adds nothing."""
        if arrays is not None:
            self.arrays |= {
                f"{prefix}/{name}": np.asarray(v) for name, v in arrays._asdict().items()
            }

    def take[T](self, prefix: str, kind: Callable[..., T]) -> T:
        """The named tuple that `put` added."""
        start = f"{prefix}/"
        found = {n.removeprefix(start): v for n, v in self.arrays.items() if n.startswith(start)}
        try:
            return kind(**found)
        except TypeError as error:
            raise FlawscopeError(f"its arrays in '{prefix}' are incomplete") from error

    def take_if_stored[T](self, prefix: str, kind: Callable[..., T]) -> T | None:
        """The same, or None if `put` added nothing."""
        return self.take(prefix, kind) if self.has(prefix) else None

    def has(self, prefix: str) -> bool:
        """Whether `put` added anything here."""
        return any(name.startswith(f"{prefix}/") for name in self.arrays)

    def graph(self, name: str) -> bytes:
        """An ONNX graph."""
        if name not in self.graphs:
            raise FlawscopeError(f"its network '{name}' is missing")
        return self.graphs[name]

    def save(self, path: Path) -> None:
        """Write the file atomically. The same model always gives the same bytes."""
        manifest = json.dumps({"format": FORMAT, **self.manifest}, indent=1, allow_nan=False)
        members = {_MANIFEST: manifest.encode()}
        members |= {f"{name}.onnx": graph for name, graph in self.graphs.items()}
        for name, array in self.arrays.items():
            buffer = io.BytesIO()
            np.save(buffer, np.asarray(array, order="C"), allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
        if sum(map(len, members.values())) > MAX_BYTES:
            raise FlawscopeError(f"the model is over the limit of {MAX_BYTES >> 20} MB")
        with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for name, data in members.items():
                # Weights hardly shrink, and unpacking them would take most of the time to load.
                packing = zipfile.ZIP_DEFLATED if name == _MANIFEST else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(name), data, packing)

    @classmethod
    def read(cls, path: Path) -> ModelFile:
        """Read a file."""
        return cls.parse(read_model_bytes(path))

    @classmethod
    def parse(cls, content: bytes) -> ModelFile:
        """Read a file's content. Errors give the cause, and leave naming the file to the caller."""
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                model = cls._unpack(archive)
            model.digest = model_hash(content)
            return model
        except FlawscopeError:
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy each have their own
            raise FlawscopeError(
                f"it is damaged or not a .flaw file; pickles are never opened ({error})"
            ) from error

    @classmethod
    def _unpack(cls, archive: zipfile.ZipFile) -> ModelFile:
        members = archive.infolist()
        if len(members) > _MAX_MEMBERS or sum(m.file_size for m in members) > MAX_BYTES:
            raise FlawscopeError(
                f"it unpacks to more than the limit of {MAX_BYTES >> 20} MB or {_MAX_MEMBERS} files"
            )
        if archive.getinfo(_MANIFEST).file_size > _MAX_JSON_BYTES:
            raise FlawscopeError(f"its {_MANIFEST} is over {_MAX_JSON_BYTES >> 20} MB")
        model = cls(json.loads(_member(archive, archive.getinfo(_MANIFEST))))
        version = model.manifest.pop("format")
        if version > FORMAT:
            raise FlawscopeError(
                f"it has format {version}, newer than this Flawscope reads ({FORMAT}); upgrade"
            )
        upgrade(model.manifest, version)
        for member in members:
            name, _, suffix = member.filename.rpartition(".")
            if suffix == "onnx":
                model.graphs[name] = _member(archive, member)
            elif suffix == "npy":
                model.arrays[name] = _array(name, _member(archive, member))
        return model


def read_model_bytes(path: Path) -> bytes:
    """Read a model's file whole, so that what is checked is what is used and kept."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise FlawscopeError(
                f"cannot load the model {path}: it is over the limit of {MAX_BYTES >> 20} MB"
            )
        return path.read_bytes()
    except OSError as error:
        raise FlawscopeError(f"cannot load the model {path}: {error.strerror}") from error


def model_hash(content: bytes) -> str:
    """What a model's file is known by: the start of its SHA-256."""
    return hashlib.sha256(content).hexdigest()[:16]


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than the size that the archive claims, which a bomb understates."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FlawscopeError(f"{member.filename} is packed by a method other than deflate")
    with archive.open(member) as packed:
        return packed.read(member.file_size)


def _array(name: str, data: bytes) -> Array:
    """Like `np.load`, but never allocating more than the data holds."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or fortran:
        raise FlawscopeError(f"its array '{name}' is not plain numbers; pickles are never opened")
    array = np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape).copy()
    if not np.isfinite(array).all():
        raise FlawscopeError(f"its array '{name}' holds values that are not finite")
    return array
