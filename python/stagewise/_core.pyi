from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stagewise._ballots import Ballots
from stagewise._solver import Request
from stagewise._weights import Weights

MAX_MATRIX_ITEMS: int
MAX_TOTAL: int
VERSION: str

def decode_text(bytes: bytes) -> str: ...
def first_repeat(ballots: Ballots) -> tuple[int, int] | None: ...
def count_wins(
    ballots: Ballots, weights: Weights, unranked_last: bool, threads: int
) -> Weights: ...
def solve(
    wins: NDArray[np.int64],
    ballots: NDArray[np.uint16],
    request: Request,
    tolerance: float,
    report: Callable[[int, int, int], None],
) -> tuple[list[int], tuple[int, int, int], BaseException | None]: ...
