"""Import torch so that it uses its own linear algebra. This must be the first import of torch.

When Python is embedded in a program that links a BLAS, Linux gives torch that program's routines
in place of its own. Results then change, and OpenBLAS's batched product crashes the process.
"""

import ctypes
import os
import sys
from importlib import import_module


def _import_torch() -> None:
    host = ctypes.CDLL(None)
    if not hasattr(host, "sgemm_"):
        return
    if "torch" not in sys.modules:
        flags = sys.getdlopenflags()
        import_module("numpy")
        sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
        try:
            import_module("torch")
        finally:
            sys.setdlopenflags(flags)
        return
    has_openblas = hasattr(host, "openblas_get_config") and hasattr(host, "cblas_sgemm_batch")
    if has_openblas and sys.modules["torch"].backends.mkl.is_available():
        raise ImportError(
            "torch was imported before pysurvq, and took this program's OpenBLAS, which would "
            "crash it. Restart the program, and use pysurvq before importing torch"
        )


if hasattr(os, "RTLD_DEEPBIND"):
    _import_torch()
