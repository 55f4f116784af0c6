"""Costs that other solvers proved, or that the literature gives."""

import csv

import numpy as np
import pytest
from manifest import ENTRIES, problems
from marks import with_gaps
from oracles import cost_of

import stagewise as sw


def rows_of(table):
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@with_gaps
def test_preflib_optima_are_proved(real_data):
    known = problems("preflib/", "highs", "stagewise")
    assert len(known) == 118
    for entry in known:
        best = sw.consensus(sw.read(real_data / entry.path, unranked="ignore"))
        assert (best.cost, best.optimal) == (int(entry.cost), True), entry.path


@pytest.mark.filterwarnings("ignore::stagewise.NotProvedWarning")
def test_the_hardest_preflib_files_get_a_valid_ordering_and_bound(real_data):
    hardest = problems("preflib/", "none")
    assert len(hardest) == 4
    for entry in hardest:
        data = sw.read(real_data / entry.path, unranked="ignore")
        best = sw.consensus(data, time_limit=1)
        index = {item: number for number, item in enumerate(data.items)}
        order = [index.pop(item) for item in best.order]
        assert not index
        assert best.cost == np.tril(data.pairwise()[np.ix_(order, order)], -1).sum()
        assert best.lower_bound <= min(best.cost, int(entry.cost or best.cost))


@with_gaps
def test_lolib_optima_are_proved(real_data):
    known = [entry for family in ("IO", "MB", "SGB") for entry in problems(f"lolib/{family}/")]
    assert len(known) == 43
    for entry in known:
        data = sw.read(real_data / entry.path)
        best = sw.consensus(data)
        assert (best.cost, best.optimal) == (int(entry.cost), True), entry.path
        above_diagonal = cost_of(data.pairwise().T, [int(item) - 1 for item in best.order])
        assert above_diagonal == int(entry.published_value)


@with_gaps
def test_legacy_files_cost_what_their_current_twins_do(real_data):
    legacy = [path for path in ENTRIES if path.startswith("preflib/legacy/")]
    assert len(legacy) == 5
    for path in legacy:
        best = sw.consensus(sw.read(real_data / path, unranked="ignore"))
        assert best.cost == int(ENTRIES[path.replace("legacy/", "")].cost), path


def test_the_apa_election_has_its_published_consensus(real_data):
    best = sw.consensus(sw.read(real_data / "studies/apa.soc"))
    assert (best.order, best.cost) == (list("ACEDB"), int(ENTRIES["studies/apa.soc"].cost))


@pytest.mark.parametrize("twin", ["apa-all.soi", "sushi.soc", "prostate.soi"])
def test_tables_cost_what_their_preflib_twins_do(real_data, twin):
    file = real_data / "studies" / twin
    as_table = real_data / "studies" / f"{file.stem}.csv"
    table, preflib = (sw.read(each, unranked="last") for each in (as_table, file))
    assert set(table.items) == set(preflib.items)
    assert sw.consensus(table).cost == sw.consensus(preflib).cost


def test_the_beach_pairs_are_read_with_the_top_item_first(real_data):
    file = real_data / "studies/beach-pairs.csv"
    assert list(sw.read(file)) == [[row["top_item"], row["bottom_item"]] for row in rows_of(file)]


def test_a_trec_run_lists_a_querys_documents_by_rank(real_data):
    file = real_data / "studies/trec-run.txt"
    rows = [line.split() for line in file.read_text().splitlines() if line.startswith("302")]
    by_rank = [row[2] for row in sorted(rows, key=lambda row: int(row[3]))]
    assert list(sw.read(file, query="302")) == [by_rank]
