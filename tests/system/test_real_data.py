"""Costs that other solvers proved, or that the literature gives."""

import csv

import numpy as np
import pytest
from marks import with_gaps
from oracles import cost_of

import stagewise as sw


def rows_of(table):
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@with_gaps
def test_preflib_optima_are_proved(real_data):
    known = [row for row in rows_of(real_data / "preflib/optima.csv") if row["proved_by"] != "open"]
    assert len(known) == 118
    for row in known:
        best = sw.consensus(sw.read(real_data / "preflib" / row["file"], unranked="ignore"))
        assert (best.cost, best.optimal) == (int(row["cost"]), True), row["file"]


@pytest.mark.filterwarnings("ignore::stagewise.NotProvedWarning")
def test_the_hardest_preflib_files_get_a_valid_ordering_and_bound(real_data):
    hardest = [
        row for row in rows_of(real_data / "preflib/optima.csv") if row["proved_by"] == "open"
    ]
    assert len(hardest) == 4
    for row in hardest:
        data = sw.read(real_data / "preflib" / row["file"], unranked="ignore")
        best = sw.consensus(data, time_limit=1)
        index = {item: at for at, item in enumerate(data.items)}
        order = [index.pop(item) for item in best.order]
        assert not index
        assert best.cost == np.tril(data.pairwise()[np.ix_(order, order)], -1).sum()
        assert best.lower_bound <= min(best.cost, int(row["cost"] or best.cost))


@with_gaps
def test_lolib_optima_are_proved(real_data):
    families = ("IO/", "MB/", "SGB/")
    known = [
        row
        for row in rows_of(real_data / "lolib/best_known.csv")
        if row["file"].startswith(families)
    ]
    assert len(known) == 43
    for row in known:
        data = sw.read(real_data / "lolib" / row["file"])
        best = sw.consensus(data)
        assert (best.cost, best.optimal) == (int(row["cost"]), True), row["file"]
        above_diagonal = cost_of(data.pairwise().T, [int(item) - 1 for item in best.order])
        assert above_diagonal == int(row["published_value"])


@with_gaps
def test_legacy_files_cost_what_their_current_twins_do(real_data):
    costs = {row["file"]: row["cost"] for row in rows_of(real_data / "preflib/optima.csv")}
    twins = [file for file in (real_data / "preflib/legacy").iterdir() if file.name in costs]
    assert len(twins) == 5
    for file in twins:
        assert sw.consensus(sw.read(file, unranked="ignore")).cost == int(costs[file.name])


def test_the_apa_election_has_its_published_consensus(real_data):
    best = sw.consensus(sw.read(real_data / "studies/apa.soc"))
    assert (best.order, best.cost) == (list("ACEDB"), 26967)


@pytest.mark.parametrize("twin", ["apa-all.soi", "sushi.soc", "prostate.soi"])
def test_tables_cost_what_their_preflib_twins_do(real_data, twin):
    file = real_data / "studies" / twin
    table, preflib = (sw.read(each, unranked="last") for each in (file.with_suffix(".csv"), file))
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
