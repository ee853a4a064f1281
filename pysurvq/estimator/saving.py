"""The saved-model format: a zip of plain arrays and one JSON header (see docs/saved-format.md)."""

import json
import os
import shutil
import uuid
import zipfile
from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from pysurvq._utils.version import __version__
from pysurvq.data.covariates import Encoding
from pysurvq.estimator.base import SurvivalEstimator
from pysurvq.estimator.migrations import FORMAT_VERSION, migrate
from pysurvq.estimator.predictions import SurvivalPredictor
from pysurvq.estimator.recalibration import Recalibrated
from pysurvq.estimator.training_summary import TrainingSummary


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
        """Write the fitted model to one file, which holds no training row.

        Parameters
        ----------
        path : str or path
            Where to write. A file already there is replaced whole or not at all.
        """
        save(self, path)


def save(model: SurvivalPredictor, path: str | os.PathLike[str]) -> None:
    content, target = to_bytes(model), Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: its folder does not exist.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot save to {path}: it is a folder. Add a file name.")
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save`. No code in the file is ever run.

    Parameters
    ----------
    path : str or path
        A file saved by this or an earlier version, from Python or R.

    Returns
    -------
    CNQ, NSOTree or Recalibrated
        The fitted model.

    Raises
    ------
    ValueError
        If the file is damaged, foreign, or of a later format.
    """
    with Path(path).expanduser().open("rb") as file:
        return _read(file, str(path))


def to_bytes(model: SurvivalPredictor) -> bytes:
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
        if isinstance(value, torch.device):
            return str(value)
        raise TypeError(f"A {type(value).__name__} cannot be saved. Use plain values as settings.")

    header = {
        "format": "pysurvq",
        "version": FORMAT_VERSION,
        "written_by": __version__,
        **_describe(model),
    }
    text = json.dumps(header, default=set_aside).encode()
    buffer = BytesIO()
    np.savez(buffer, allow_pickle=False, header=np.frombuffer(text, dtype=np.uint8), **arrays)
    return buffer.getvalue()


def from_bytes(content: bytes, source: str = "The stored model") -> Any:
    return _read(BytesIO(content), source)


def _describe(model: SurvivalPredictor) -> dict[str, Any]:
    check_is_fitted(model)
    if isinstance(model, Recalibrated) and isinstance(model.model, SavableEstimator | Recalibrated):
        header = _describe(model.model)
        header.setdefault("recalibrations", []).append(model._export())
        return header
    if not isinstance(model, SavableEstimator):
        raise TypeError(
            "Only a CNQ or an NSOTree can be saved with its recalibration. Store another "
            "library's model as that library advises, with pickle for instance."
        )
    return {
        "kind": type(model).__name__,
        "settings": model.get_params(),
        **model.encoding_.export(),
        "training": model._training.export(),
        "state": [each._export() for each in model.cause_models_.values()] or model._export(),
    }


def _read(file: BinaryIO, source: str) -> SurvivalPredictor:
    try:
        size = file.seek(0, os.SEEK_END)
        with zipfile.ZipFile(file) as archive:
            # With nothing compressed or overlapping, reading takes no more memory than the file.
            entries = archive.infolist()
            is_plain = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
            if not is_plain or sum(entry.file_size for entry in entries) > size:
                raise ValueError("The archive is compressed.")
            read_array = cache(lambda name: _read_array(archive, name))
            text = read_array("header").tobytes()
            if not (reason := _why_too_new(json.loads(text))):
                return _rebuild(migrate(_with_arrays(text, read_array)))
    except Exception as error:  # damage can surface as any error, in any of the readers
        raise ValueError(
            f"{source} is not a pysurvq model, or is truncated or damaged. "
            "Only files written by `save` can be loaded."
        ) from error
    raise ValueError(f"{source} {reason}. Upgrade pysurvq to load this newer file.")


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    # Reading an entry whole checks its checksum.
    return np.lib.format.read_array(BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def _why_too_new(header: dict[str, Any]) -> str | None:
    if header["format"] != "pysurvq":
        raise ValueError("The header names another format.")
    if header["version"] > FORMAT_VERSION:
        return (
            f"has format version {header['version']}, but pysurvq {__version__} reads up to "
            f"version {FORMAT_VERSION}"
        )
    if header["kind"] not in SavableEstimator._kinds:
        return f"holds a model of the class {header['kind']!r}, which pysurvq {__version__} lacks"
    return None


def _with_arrays(text: bytes, read_array: Callable[[str], NDArray[Any]]) -> dict[str, Any]:
    def bring_back(value: dict[str, Any]) -> Any:
        return read_array(value["__array__"][0]) if "__array__" in value else value

    return json.loads(text, object_hook=bring_back)


def _rebuild(header: dict[str, Any]) -> SurvivalPredictor:
    model = SavableEstimator._kinds[header["kind"]](**header["settings"])
    model._describe_training(Encoding.restore(header), TrainingSummary.restore(header["training"]))
    states = header["state"] if model.causes_ else [header["state"]]
    for each, state in zip(model.cause_models_.values() or [model], states, strict=True):
        each._restore(state)
    result: SurvivalPredictor = model
    for state in header.get("recalibrations", ()):
        result = Recalibrated._restore(result, state)
    return result
