"""Our coding of covariates, as a step before a peer that takes only numbers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pysurvq.data.covariates import Encoding
from pysurvq.data.frames import as_frame


class Encoder(TransformerMixin, BaseEstimator):
    """Check covariates, and give each category an indicator for every level but its first.

    Parameters
    ----------
    strata : sequence, optional
        The names of columns to pass on as they are.
    impute : bool, default False
        Whether to fill in missing values, as the setting `missing="impute"` does.

    Attributes
    ----------
    encoding_ : Encoding
        The coding of training.
    varying_ : array of bool
        Which of its columns vary in training. The others are left out.
    """

    def __init__(self, strata: Sequence[Any] = (), impute: bool = False) -> None:
        self.strata = strata
        self.impute = impute

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the coding.

        Parameters
        ----------
        X : data frame or (n, p) array
            The covariates of training.
        y : optional
            Not used.

        Returns
        -------
        Encoder
            This encoder.
        """
        self.feature_names_in_ = np.array(getattr(X, "columns", ()), dtype=object)
        X = self._coded(X)
        self.encoding_ = Encoding.learn(X, impute=self.impute)
        # A rare indicator can be constant in a fold, and a peer's Cox model is then singular.
        self.varying_ = np.ptp(self.encoding_.transform(X), axis=0) > 0
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Code new rows.

        Parameters
        ----------
        X : data frame or (n, p) array
            Covariates with the columns of training.

        Returns
        -------
        DataFrame
            The coded columns, and then the strata.
        """
        matrix = self.encoding_.transform(self._coded(X))
        frame = pd.DataFrame(matrix, columns=self.encoding_.columns).loc[:, self.varying_]
        return frame.assign(**{name: as_frame(X)[name].to_numpy() for name in self.strata})

    def _coded(self, X: Any) -> Any:
        return as_frame(X).drop(columns=list(self.strata)) if self.strata else X
