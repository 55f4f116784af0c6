from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from stagewise._consensus.bootstrap import Population
from stagewise._consensus.counts import Votes
from stagewise._data.ballots import Ballots
from stagewise._data.weights import Weights
from stagewise._matching.batch import Batch
from stagewise._matching.effort import Effort
from stagewise._runtime.budget import Budget
from stagewise._runtime.status import Status

MAX_CELLS: int
FAULT: str
MAX_MARGINAL_SIZE: int
MAX_PADDED_SIZE: int
MAX_PERMANENT_SIZE: int
MAX_MATRIX_ITEMS: int
MAX_DENSE_ITEMS: int
MAX_PAIR_MODEL_ITEMS: int
MAX_MEDIAN_ITEMS: int
MAX_TABLEAU_ITEMS: int
MAX_PLACE_ITEMS: int
MAX_POSITION_ITEMS: int
MAX_STAGE_ITEMS: int
MAX_TIED_ITEMS: int
MAX_TOTAL: int
VERSION: str

_Floats: TypeAlias = NDArray[np.float64]
_Report: TypeAlias = Callable[[float, float, int], None]
_Found: TypeAlias = tuple[list[int], tuple[float, float, int], Status | None]
_Grid: TypeAlias = tuple[
    NDArray[np.uint32], NDArray[np.uint32], bytes, NDArray[np.uintp], NDArray[np.float64]
]

def available_cores() -> int: ...
def decode_text(bytes: bytes) -> tuple[str, str]: ...
def split_cells(text: str, separator: int, quoting: bool) -> _Grid: ...
def sheet_cells(bytes: bytes, name: str, awaits_calculation: bool) -> _Grid: ...
def merged_ranges(bytes: bytes, name: str) -> list[list[int]]: ...
def row_cells(texts: list[str | None]) -> _Grid: ...
def take_texts(
    pool: bytes, bounds: NDArray[np.uintp], ids: NDArray[np.uint32]
) -> tuple[bytes, NDArray[np.uintp]]: ...
def decode_texts(pool: bytes, bounds: NDArray[np.uintp], ids: NDArray[np.uint32]) -> list[str]: ...
def json_depth(text: str) -> int: ...
def sheets_with_cells(bytes: bytes) -> list[tuple[str, bool]]: ...
def sort_judgements(
    n_ballots: int, ballots: NDArray[np.uint32], values: NDArray[np.float64]
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]: ...
def first_repeat(ballots: Ballots) -> tuple[int, int] | None: ...
def first_equals(ballots: Ballots) -> NDArray[np.uintp]: ...
def linked_groups(ballots: Ballots) -> NDArray[np.uint32]: ...
def count_wins(
    ballots: Ballots, weights: Weights, unranked_last: bool, threads: int
) -> Weights: ...

class Solved(TypedDict):
    order: list[int]
    figures: tuple[int, int, int]
    unique: bool | None
    history: list[tuple[float, tuple[int, int, int]]]
    is_too_large: bool
    winner_beats_all: bool

class Problem:
    @staticmethod
    def of_matrix(wins: NDArray[np.int64], budget: Budget) -> Problem: ...
    @staticmethod
    def of_ballots(votes: Votes, budget: Budget) -> Problem: ...
    def evidence(self) -> tuple[list[int], int]: ...
    def with_evidence(self, evidence: tuple[list[int], int]) -> Problem: ...
    def heaviest_row(self, budget: Budget) -> int: ...
    def bound_along(self, order: list[int], budget: Budget) -> int: ...

def storage(votes: Votes) -> tuple[bool, int]: ...

class ProofLog:
    def __init__(self, folder: Path) -> None: ...
    def version(self) -> int: ...
    def write(self, path: Path, first: str, last: str) -> None: ...

class FileLock:
    @staticmethod
    def acquire(path: Path) -> FileLock | None: ...
    def release(self) -> None: ...

def by_share_of_wins(wins: Weights) -> tuple[list[int], int]: ...
def solve(
    problem: Problem,
    ballots: NDArray[np.uint32] | None,
    method: str,
    budget: Budget,
    tolerance: float,
    report: Callable[[int, int, int], None],
    proof_log: ProofLog | None,
) -> tuple[Solved, Status | None]: ...
def solve_many(
    sets: list[tuple[Votes, float]],
    method: str,
    budget: Budget,
    grace: float,
    report: Callable[[int], None],
) -> tuple[list[tuple[Solved | None, float, bool]], Status | None]: ...

class Search:
    @staticmethod
    def begin(
        problem: Problem,
        tolerance: float,
        stored: bytes | None,
        budget: Budget,
    ) -> tuple[Search, Status | None]: ...
    def run(
        self, seconds: float, budget: Budget, report: Callable[[int, int, int], None]
    ) -> Status | None: ...
    def is_open(self) -> bool: ...
    def can_advance(self) -> bool: ...
    def open_nodes(self) -> int: ...
    def figures(self) -> tuple[int, int, int]: ...
    def solved(self, budget: Budget) -> Solved: ...
    def save(self) -> tuple[bytes, int]: ...
    def lend(self, borrowers: int) -> tuple[int, bytes] | None: ...
    def take_back(self, ticket: int, bytes: bytes | None) -> None: ...

def work_off(
    loan: bytes, tolerance: float, seconds: float, budget: Budget, tick: Callable[[], object]
) -> bytes: ...
def list_optima(
    problem: Problem, order: list[int], limit: int, budget: Budget, tick: Callable[[], None]
) -> tuple[tuple[NDArray[np.uint16], bool, bool], Status | None]: ...
def optimal_places(
    problem: Problem, order: list[int], budget: Budget, tick: Callable[[], None]
) -> tuple[tuple[list[list[int]], bool], Status | None]: ...
def cheapest_rival(
    problem: Problem,
    order: list[int],
    top: int,
    ordered: bool,
    budget: Budget,
    tick: Callable[[], None],
) -> tuple[tuple[list[int], float, bool], Status | None]: ...
def other_winners(
    problem: Problem, order: list[int], budget: Budget, tick: Callable[[], None]
) -> tuple[list[int] | None, Status | None]: ...
def proved_places(
    problem: Problem, order: list[int], top: int, budget: Budget, tick: Callable[[], None]
) -> tuple[int, Status | None]: ...
def resample(
    population: Population,
    numbers: tuple[int, int],
    budget: Budget,
    report: Callable[[int], object],
) -> tuple[NDArray[np.uint16], Status | None]: ...
def posterior_chains(
    margins: NDArray[np.float64],
    floor: float,
    reach: list[float],
    about_theta: tuple[float, float, float],
    sizes: tuple[int, int, int],
    budget: Budget,
    report: Callable[[int], None],
) -> tuple[
    list[tuple[NDArray[np.uint16], NDArray[np.float64], NDArray[np.float64]]],
    bool,
    Status | None,
]: ...
def count_wins_by_place(
    ballots: Ballots, weights: NDArray[np.float64], by_place: list[float], threads: int
) -> NDArray[np.float64]: ...
def encode(ballots: Ballots, code: str, threads: int) -> NDArray[np.uint32]: ...
def decode(values: NDArray[np.uint32], n: int, code: str) -> NDArray[np.uint32]: ...
def kendall_distance(ordering: NDArray[np.uint32], other: NDArray[np.uint32]) -> int: ...
def sample(
    code: str, n: int, theta: NDArray[np.float64], size: int, seed: int, threads: int
) -> NDArray[np.uint32]: ...
def sample_endless(
    theta: NDArray[np.float64], size: int, seed: int, threads: int
) -> NDArray[np.uint64]: ...
def search_stages(
    cost: str,
    shares: _Floats,
    start: list[int],
    budget: Budget,
    report: _Report,
    *,
    theta: _Floats | None = None,
    orderings: NDArray[np.uint32] | None = None,
    barred: int | None = None,
) -> _Found: ...
def search_positions(
    shares: _Floats, reach: list[float], start: list[int], budget: Budget, report: _Report
) -> _Found: ...
def stage_costs(choices: int, target: int, means: list[float]) -> list[float]: ...
def score_by_items(
    model: str,
    ballots: Ballots,
    weights: _Floats,
    unranked_last: bool,
    values: _Floats,
    budget: Budget,
) -> tuple[_Floats, _Floats]: ...
def solve_laplacian(
    ends: tuple[NDArray[np.uint32], NDArray[np.uint32]],
    weights: _Floats,
    ridge: float,
    sides: _Floats,
    budget: Budget,
) -> _Floats: ...
def pair_model(weights: _Floats) -> tuple[float, _Floats]: ...
def sample_pair_model(
    weights: _Floats, size: int, seed: int, threads: int
) -> NDArray[np.uint32]: ...
def kernel_sums(
    queries: NDArray[np.uint32],
    left_out: _Floats,
    kernels: NDArray[np.uint32],
    weights: _Floats,
    thetas: list[float],
    threads: int,
) -> _Floats: ...
def mallows_marginals(
    ballots: Ballots, places: NDArray[np.uint32], theta: float, budget: Budget
) -> _Floats: ...
def edit_distances(rows: NDArray[np.uint32], is_ulam: bool, threads: int) -> NDArray[np.uint32]: ...
def search_median(
    rows: NDArray[np.uint8],
    weights: list[float],
    is_ulam: bool,
    starts: list[list[int]],
    slack: float,
    budget: Budget,
    tick: Callable[[], None],
) -> tuple[list[int], tuple[float, float, int], bool | None, Status | None]: ...
def ulam_counts(n: int) -> list[float]: ...
def sample_ulam(sizes: list[int], budget: Budget) -> NDArray[np.uint32]: ...
def spearman_moments(
    n: int, thetas: list[float], sweeps: int, budget: Budget
) -> list[tuple[float, float]]: ...
def sample_spearman(n: int, theta: float, size: int, budget: Budget) -> NDArray[np.uint32]: ...

class TiePrices:
    def __init__(self, apart: NDArray[np.int64]) -> None: ...
    def solve(
        self,
        floor: int,
        budget: Budget,
        tolerance: float,
        report: Callable[[int, int, int], None],
        proof_log: ProofLog | None,
    ) -> tuple[list[int], tuple[int, int, int], Status | None]: ...
    def tiers_along(self, order: list[int]) -> list[int]: ...
    def has_equal_neighbour(self, levels: list[int]) -> bool: ...
    def all_optima(
        self, best: list[int], limit: int, budget: Budget, tick: Callable[[], None]
    ) -> tuple[list[list[int]], bool, Status | None]: ...

class MatchingFailure(Exception): ...

def log_permanents(
    batch: Batch, log_weights: _Floats, effort: Effort | None
) -> tuple[_Floats, _Floats, str]: ...
def edge_marginals(
    batch: Batch, log_weights: _Floats, effort: Effort | None
) -> tuple[_Floats, _Floats, _Floats | None, str, int]: ...
def affordable_work(batch: Batch, log_weights: _Floats, total: float) -> float: ...
def sample_matchings(
    batch: Batch, log_weights: _Floats, effort: Effort
) -> tuple[NDArray[np.int32], str, int]: ...
def best_matchings(
    batch: Batch, log_weights: _Floats, count: int
) -> tuple[NDArray[np.int32], _Floats]: ...
