//! `stagewise._core`: each function converts its arguments, calls a crate and converts back.

#![cfg(feature = "python")]

mod arrays;
mod ballots;
mod cells;
mod codes;
mod consensus;
mod distances;
mod errors;
mod likelihoods;
mod locks;
mod many;
mod matching;
mod optima;
mod problem;
mod search;
mod stages;
mod text;
mod ties;
mod uncertainty;
mod workers;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::ballots::{
        count_wins, count_wins_by_place, first_equals, first_repeat, linked_groups, sort_judgements,
    };
    #[pymodule_export]
    use crate::cells::{
        decode_texts, json_depth, merged_ranges, row_cells, sheet_cells, sheets_with_cells,
        split_cells, take_texts,
    };
    #[pymodule_export]
    use crate::codes::{decode, encode, kendall_distance, sample, sample_endless};
    #[pymodule_export]
    use crate::consensus::{ProofLog, solve};
    #[pymodule_export]
    use crate::distances::{
        edit_distances, sample_spearman, sample_ulam, search_median, spearman_moments, ulam_counts,
    };
    #[pymodule_export]
    use crate::errors::MatchingFailure;
    #[pymodule_export]
    use crate::likelihoods::{
        kernel_sums, mallows_marginals, pair_model, sample_pair_model, score_by_items,
        solve_laplacian,
    };
    #[pymodule_export]
    use crate::locks::FileLock;
    #[pymodule_export]
    use crate::many::solve_many;
    #[pymodule_export]
    use crate::matching::{
        affordable_work, best_matchings, edge_marginals, log_permanents, sample_matchings,
    };
    #[pymodule_export]
    use crate::optima::{
        cheapest_rival, list_optima, optimal_places, other_winners, proved_places,
    };
    #[pymodule_export]
    use crate::problem::{Problem, by_share_of_wins, storage};
    #[pymodule_export]
    use crate::search::{Search, work_off};
    #[pymodule_export]
    use crate::stages::{search_positions, search_stages, stage_costs};
    #[pymodule_export]
    use crate::text::decode_text;
    #[pymodule_export]
    use crate::ties::TiePrices;
    #[pymodule_export]
    use crate::uncertainty::{posterior_chains, resample};
    #[pymodule_export]
    use crate::workers::available_cores;
    #[pymodule_export]
    const MAX_CELLS: usize = stagewise_cells::MAX_CELLS;
    #[pymodule_export]
    const FAULT: char = stagewise_cells::FAULT;
    #[pymodule_export]
    const MAX_MARGINAL_SIZE: usize = stagewise_matching::MAX_MARGINAL_SIZE;
    #[pymodule_export]
    const MAX_PADDED_SIZE: usize = stagewise_matching::MAX_PADDED_SIZE;
    #[pymodule_export]
    const MAX_PERMANENT_SIZE: usize = stagewise_matching::MAX_PERMANENT_SIZE;

    #[pymodule_export]
    const MAX_MATRIX_ITEMS: usize = stagewise_kemeny::MAX_ITEMS;
    #[pymodule_export]
    const MAX_DENSE_ITEMS: usize = stagewise_kemeny::MAX_DENSE_ITEMS;
    #[pymodule_export]
    const MAX_PAIR_MODEL_ITEMS: usize = stagewise_likelihoods::MAX_PAIR_MODEL_ITEMS;
    #[pymodule_export]
    const MAX_MEDIAN_ITEMS: usize = stagewise_likelihoods::distances::MAX_MEDIAN_ITEMS;
    #[pymodule_export]
    const MAX_TABLEAU_ITEMS: usize = stagewise_likelihoods::distances::tableaux::MAX_TABLEAU_ITEMS;
    #[pymodule_export]
    const MAX_PLACE_ITEMS: usize = stagewise_subset_search::MAX_PLACE_ITEMS;
    #[pymodule_export]
    const MAX_POSITION_ITEMS: usize = stagewise_subset_search::MAX_POSITION_ITEMS;
    #[pymodule_export]
    const MAX_STAGE_ITEMS: usize = stagewise_subset_search::MAX_STAGE_ITEMS;
    #[pymodule_export]
    const MAX_TIED_ITEMS: usize = stagewise_kemeny::ties::MAX_TIED_ITEMS;
    #[pymodule_export]
    const MAX_TOTAL: i64 = stagewise_kemeny::MAX_TOTAL;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Finding numpy runs Python code. Left to the first array, a pending Ctrl-C would be a panic.
    #[pymodule_init]
    fn find_numpy(module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        numpy::get_array_module(module.py()).map(drop)
    }
}
