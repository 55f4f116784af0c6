"""Type aliases that every layer uses."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Quoted, because naming numpy.random imports it.
RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
