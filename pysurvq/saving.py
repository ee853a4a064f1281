"""The saved-model format: a zip of plain arrays and one JSON header (see docs/saved-format.md)."""

import json
import os
import uuid
import zipfile
import zlib
from abc import abstractmethod
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pysurvq._version import __version__
from pysurvq.covariates import Encoding
from pysurvq.estimator import SurvivalEstimator

FORMAT_VERSION = 1
_DAMAGE = (EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)


class SavableEstimator(SurvivalEstimator):
    """A model that can be written to one file. Its class name identifies it there."""

    _kinds: ClassVar[dict[str, type["SavableEstimator"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._kinds.setdefault(cls.__name__, cls)

    @abstractmethod
    def _export(self) -> dict[str, Any]:
        """The fitted state, as nested dicts and lists of numeric arrays and plain values."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Set the fitted attributes from what `_export` gave."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`. A file already there is replaced whole or not at all."""
        content, target = to_bytes(self), Path(path).expanduser().resolve()
        if not target.parent.is_dir():
            raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save`. No code in the file is ever run."""
    return from_bytes(Path(path).expanduser().read_bytes(), source=str(path))


def to_bytes(model: SavableEstimator) -> bytes:
    check_is_fitted(model)
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"__array__": [name]}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.random.RandomState | np.random.Generator):
            return None  # only a refit would use it
        if isinstance(value, range):
            return list(value)
        return str(value)

    header = {
        "format": "pysurvq",
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": type(model).__name__,
        "settings": model.get_params(),
        "variables": model.encoding_.variables,
        "levels": list(model.encoding_.levels.items()),
        "named": model.encoding_.named,
        "training": {
            "n_rows": model.n_rows_,
            "n_events": model.n_events_,
            "unique_times": model.unique_times_,
        },
        "state": model._export(),
    }
    text = json.dumps(header, default=set_aside).encode()
    buffer = BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.frombuffer(text, dtype=np.uint8), **arrays)
    return buffer.getvalue()


def from_bytes(content: bytes, source: str = "The stored model") -> Any:
    try:
        header = _read_header(content)
        if header["version"] <= FORMAT_VERSION:
            return _rebuild(header)
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{source} is not a pysurvq model, or is truncated or damaged. "
            "Only files written by `save` can be loaded."
        ) from error
    raise ValueError(
        f"{source} has format version {header['version']}, but pysurvq {__version__} reads up to "
        f"version {FORMAT_VERSION}. Upgrade pysurvq to load this newer file."
    )


def _read_header(content: bytes) -> dict[str, Any]:
    with np.load(BytesIO(content), allow_pickle=False) as archive:

        def bring_back(value: dict[str, Any]) -> Any:
            return archive[value["__array__"][0]] if "__array__" in value else value

        header = json.loads(archive["header"].tobytes(), object_hook=bring_back)
    if header["format"] != "pysurvq":
        raise ValueError("The header names another format.")
    return header


def _rebuild(header: dict[str, Any]) -> SavableEstimator:
    model = SavableEstimator._kinds[header["kind"]](**header["settings"])
    levels = {name: tuple(values) for name, values in header["levels"]}
    encoding = Encoding(tuple(header["variables"]), levels, header["named"])
    model._describe_training(encoding, header["training"])
    model._restore(header["state"])
    return model
