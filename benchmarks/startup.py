"""Measure the start-up cost of a new process, and the speed of BLAS on this machine."""

import os
import subprocess
import sys
import time
import timeit
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

STARTUP_REPEAT_COUNT = 5
BLAS_REPEAT_COUNT = 4
BLAS_MATRIX_SIZE = 2000

DATA_SCRIPTS = {
    "roll": "from sklearn.datasets import make_swiss_roll\n"
    "X, _ = make_swiss_roll(2000, random_state=0)",
    "digits": "from sklearn.datasets import load_digits\nX = load_digits().data",
}
PEER_NAME = "LocallyLinearEmbedding"
FIT_SCRIPTS = {
    "LQLE": "from lqlelab import LQLE\nLQLE().fit(X)",
    "IWLLE": "from lqlelab import IWLLE\nIWLLE().fit(X)",
    PEER_NAME: "from sklearn.manifold import LocallyLinearEmbedding\n"
    "LocallyLinearEmbedding(n_neighbors=12).fit(X)",
}
LARGE_FIT_SCRIPT = """
from lqlelab import LQLE, datasets
X = datasets.swiss_roll(100_000).data
LQLE().fit(X)
"""
# It also compiles the code for wide data and sparse data.
ALL_COMPILED_CODE_SCRIPT = f"""{LARGE_FIT_SCRIPT}
import numpy as np
import scipy.sparse as sp
LQLE().fit(np.tile(X[:10_000], 30)).transform(np.tile(X[-1:], 30))
LQLE().fit(sp.csr_array(X[:2000]))
"""
REPRODUCE_SCRIPT = """
from lqlelab import reproduce
reproduce("wine", verbose=False)
"""


def time_script(script: str, **environment: str) -> float:
    """Return the wall seconds of `script` in a new interpreter, with `environment` added."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | environment)
    return time.perf_counter() - start


def measure_first_fits(data_script: str) -> dict[str, float]:
    """Measure the median seconds of a process that runs each of `FIT_SCRIPTS`, with no cache."""
    seconds: dict[str, list[float]] = {name: [] for name in FIT_SCRIPTS}
    for _ in range(STARTUP_REPEAT_COUNT):
        for name, fit_script in FIT_SCRIPTS.items():
            with TemporaryDirectory() as cache_directory:
                script = f"{data_script}\n{fit_script}"
                seconds[name].append(time_script(script, NUMBA_CACHE_DIR=cache_directory))
    return {name: median(times) for name, times in seconds.items()}


def measure_compile_seconds(script: str, cache_directory: str) -> float:
    """Measure how much longer `script` takes on its first run with `cache_directory`."""
    first_seconds = time_script(script, NUMBA_CACHE_DIR=cache_directory)
    return first_seconds - time_script(script, NUMBA_CACHE_DIR=cache_directory)


def measure_startup() -> dict[str, object]:
    """Measure the seconds from starting Python to the end of a fit, and those of compiling."""
    # Fill Numba's usual cache, so that no later measurement of memory includes compiling.
    time_script(ALL_COMPILED_CODE_SCRIPT)
    with TemporaryDirectory() as cache_directory:
        return {
            "first_fits": {name: measure_first_fits(code) for name, code in DATA_SCRIPTS.items()},
            "compile": measure_compile_seconds(LARGE_FIT_SCRIPT, cache_directory),
            "compile_rest": measure_compile_seconds(ALL_COMPILED_CODE_SCRIPT, cache_directory),
            "reproduce_wine": time_script(REPRODUCE_SCRIPT, LQLELAB_CACHE=cache_directory),
        }


def measure_blas_flops() -> dict[str, float]:
    """Measure the floating-point operations per second of a large matrix product, by dtype."""
    operation_count = 2 * BLAS_MATRIX_SIZE**3
    flops = {}
    for dtype in ("float32", "float64"):
        A, B = np.random.default_rng(0).random((2, BLAS_MATRIX_SIZE, BLAS_MATRIX_SIZE), dtype)
        seconds = timeit.repeat(partial(np.matmul, A, B), number=1, repeat=BLAS_REPEAT_COUNT)
        flops[dtype] = operation_count / min(seconds)
    return flops
