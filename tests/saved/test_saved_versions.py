from pathlib import Path

import pandas as pd
import pytest
from make_fixtures import MODELS, predictions

import pysurvq as sq
from pysurvq.estimator.migrations import FORMAT_VERSION

FILES = sorted(Path(__file__).parent.glob("version-*/*.pysurvq"))


def test_the_current_version_has_a_file_of_each_model():
    current = {path.stem for path in FILES if path.parent.name == f"version-{FORMAT_VERSION}"}
    assert current == set(MODELS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_predicts_what_it_did_when_saved(path):
    expected = pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(predictions(sq.load(path), path.stem), expected, rtol=1e-6)
