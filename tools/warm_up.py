"""Imported before kernels are forked, so that Numba starts and loads the common functions once."""

import gc
import logging

from lqlelab import LQLE, datasets

COMPILED_ROW_COUNT = 20_000  # A small fit would compile nothing.

# The kernels inherit this level, so that no page stores the notice about compiling.
logging.getLogger("lqlelab").setLevel(logging.ERROR)
LQLE(n_jobs=1).fit(datasets.swiss_roll(COMPILED_ROW_COUNT).data)
# A garbage collection writes to each object that it visits, so a fork would copy all their pages.
gc.freeze()
