"""The bridge between pysurvq and R. Importing it neither needs nor starts R."""

from rbridge.converters import from_r, to_r
from rbridge.errors import RError
from rbridge.estimators import CRQ, CoxPH, FittedInR
from rbridge.fine_gray import FineGray
from rbridge.session import r_session

__all__ = ["CRQ", "CoxPH", "FineGray", "FittedInR", "RError", "from_r", "r_session", "to_r"]
