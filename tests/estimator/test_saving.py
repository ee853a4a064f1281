import json
import os
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from make_fixtures import cohort, predictions
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import pysurvq as sq
from pysurvq.estimator.saving import from_bytes, to_bytes

OLD_FILES = sorted((Path(__file__).parents[1] / "saved" / "version-1").glob("*.pysurvq"))
REFUSAL = "not a pysurvq model, or is truncated or damaged"


class TouchesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def entries_of(model):
    return dict(np.load(BytesIO(to_bytes(model))))


def with_header(model, **changes):
    entries = entries_of(model)
    header = json.loads(entries["header"].tobytes()) | changes
    return entries | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_a_loaded_model_is_the_same_model(fitted, data, answers, path):
    fitted.save(path)
    loaded = sq.load(str(path))
    assert type(loaded) is type(fitted)
    assert loaded.get_params() == fitted.get_params()
    assert {name for name in vars(fitted) if name.endswith("_")} <= set(vars(loaded))
    assert_array_equal(answers(loaded, data[0]), answers(fitted, data[0]))
    assert to_bytes(loaded) == path.read_bytes()
    assert_array_equal(answers(loaded.fit(*data), data[0]), answers(fitted, data[0]))


@pytest.mark.parametrize("old", OLD_FILES, ids=lambda path: path.stem)
def test_an_old_file_saves_again_and_asks_for_a_refit_for_intervals(old):
    model, X = sq.load(old), cohort(old.stem)[0][:2]
    again = from_bytes(to_bytes(model))
    assert_array_equal(predictions(again, old.stem), predictions(model, old.stem))
    with pytest.raises(sq.NoDrawsError, match="Refit"):
        again.predict_survival(X, 100, confidence=0.95)


def test_a_fresh_process_loads_and_predicts(fitted, data, path):
    fitted.save(path)
    script = (
        "import sys, pandas, pysurvq; X = pandas.read_csv(sys.stdin, float_precision='round_trip');"
        "print(*pysurvq.load(sys.argv[1]).predict(X))"
    )
    X = data[0][:5]
    run = subprocess.run(
        [sys.executable, "-c", script, path], input=X.to_csv(), capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert np.array(run.stdout.split(), float) == pytest.approx(fitted.predict(X))


def test_settings_changed_after_the_fit_do_not_spoil_the_file(fitted, data, answers):
    model = pickle.loads(pickle.dumps(fitted))
    model.set_params(depth=3, random_state=np.random.default_rng(0), max_steps=np.int64(7))
    assert_array_equal(answers(from_bytes(to_bytes(model)), data[0]), answers(fitted, data[0]))


def test_no_patient_is_stored(quick, simulate):
    X, y = simulate(5000)
    X = X.set_index("patient-" + X.index.astype(str))
    model = quick().fit(X, y, groups=X.index)
    for content in (to_bytes(model), pickle.dumps(model)):
        assert b"patient-" not in content
        for dtype in (np.float32, np.float64):
            assert sum(dtype(value).tobytes() in content for value in X["marker"]) < 500
            assert y["time"][:8].astype(dtype).tobytes() not in content
    assert all(len(X) not in array.shape for array in entries_of(model).values())


def test_a_failed_save_keeps_the_old_file(fitted, path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    path.write_bytes(b"the old model")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        fitted.save(path)
    assert path.read_bytes() == b"the old model"
    assert list(path.parent.iterdir()) == [path]


def test_saving_over_a_private_file_keeps_it_private(fitted, path):
    path.touch(mode=0o600)
    fitted.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_what_cannot_be_saved_says_why(kind, fitted, tmp_path):
    with pytest.raises(NotFittedError):
        kind().save(tmp_path / "model")
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        fitted.save(tmp_path / "absent" / "model")
    with pytest.raises(IsADirectoryError, match="Add a file name"):
        fitted.save(tmp_path)
    assert not list(tmp_path.iterdir())


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_truncated_file_is_refused(fitted, share):
    content = to_bytes(fitted)
    with pytest.raises(ValueError, match=REFUSAL):
        from_bytes(content[: int(share * len(content))])


def test_one_changed_bit_in_any_array_is_noticed(fitted):
    content = to_bytes(fitted)
    with zipfile.ZipFile(BytesIO(content)) as archive:
        for entry in archive.infolist():
            last = content.index(archive.read(entry), entry.header_offset) + entry.file_size - 1
            with pytest.raises(ValueError, match=REFUSAL):
                from_bytes(content[:last] + bytes([content[last] ^ 1]) + content[last + 1 :])


def test_a_foreign_file_is_refused_by_name(fitted, path):
    for write in (
        lambda: path.write_text("time,event\n3,1\n"),
        lambda: np.savez(path, weights=np.ones(3)),
        lambda: np.savez(path, **with_header(fitted, format="another")),
        lambda: np.savez(path, **with_header(fitted, state={})),
    ):
        write()
        with pytest.raises(ValueError, match=f"model.npz is {REFUSAL}"):
            sq.load(path)


@pytest.mark.parametrize("change", [{"version": 99}, {"kind": "FutureModel"}])
def test_a_newer_file_asks_for_an_upgrade(fitted, path, change):
    np.savez(path, **with_header(fitted, **change))
    with pytest.raises(ValueError, match=r"(99|FutureModel).*Upgrade pysurvq"):
        sq.load(path)


def test_a_pickle_is_never_run(fitted, path):
    witness = path.with_name("witness")
    payload = np.array([TouchesAFile(witness)])
    for write in (
        lambda: path.write_bytes(pickle.dumps(payload)),
        lambda: np.savez(path, **entries_of(fitted) | {"array0": payload}),
    ):
        write()
        with pytest.raises(ValueError, match=REFUSAL):
            sq.load(path)
    assert not witness.exists()


def test_a_small_file_cannot_unpack_to_a_large_one(fitted, path):
    np.savez_compressed(path, **entries_of(fitted) | {"array0": np.zeros(2_000_000)})
    tracemalloc.start()
    with pytest.raises(ValueError, match=REFUSAL):
        sq.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
