"""All that Chainer 7.8.1 needs to run on current Python and NumPy. It is not imported here."""

import os
import sys
import types
import warnings
from pathlib import Path

import numpy as np


def prepare() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "_vendor"))  # filled by setup.py
    # Removed in NumPy 2.
    vars(np).setdefault(
        "sctypes",
        {
            "int": [np.int8, np.int16, np.int32, np.int64],
            "float": [np.float16, np.float32, np.float64],
        },
    )
    # The real module imports pkg_resources and numpy.distutils, which are gone.
    environment_check = types.ModuleType("chainer._environment_check")
    vars(environment_check)["check"] = lambda: None
    sys.modules.setdefault(environment_check.__name__, environment_check)
    warnings.filterwarnings("ignore", r"\s*nccl library could not be loaded")  # not used either
    os.environ.setdefault("CHAINER_CUDNN", "0")  # CuPy 14 has none, and no function here uses it
