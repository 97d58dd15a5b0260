"""All that Chainer 7.8.1 needs to run on current Python and NumPy. It is not imported here."""

import os
import sys
import types
import warnings
from pathlib import Path


class _BeforeChainer:
    """An import hook that finds nothing. Through it, only users of Chainer wait for NumPy."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "chainer":
            import numpy as np

            integers = [np.int8, np.int16, np.int32, np.int64]
            kinds = {"int": integers, "float": [np.float16, np.float32, np.float64]}
            vars(np).setdefault("sctypes", kinds)  # removed in NumPy 2


def prepare() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "_vendor"))  # filled by setup.py
    sys.meta_path.insert(0, _BeforeChainer())
    # The real module imports pkg_resources and numpy.distutils, which are gone.
    environment_check = types.ModuleType("chainer._environment_check")
    vars(environment_check)["check"] = lambda: None
    sys.modules.setdefault(environment_check.__name__, environment_check)
    warnings.filterwarnings("ignore", r"\s*nccl library could not be loaded")  # not used either
    os.environ.setdefault("CHAINER_CUDNN", "0")  # CuPy 14 has none, and no function here uses it
