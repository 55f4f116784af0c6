"""Whatever is written reads back, and whatever cannot be is refused."""

import contextlib
import json
import random
import re
from collections import Counter

import openpyxl
import pytest
from paths import TESTS

import stagewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")

INPUTS = TESTS / "inputs"
PLAIN = ["Ann", "Café Noir", "Ames, Jr.", "O'Neil", "日本", "x y", "b", "Zed"]
AWKWARD = [
    *["NA", "None", "007", "7", "7.0", "1", "2", "3", "1e3", "1,5", "-", "-1", "#", "# x", "a;b"],
    *["=1+1", "'=x", "+a", "@b", 'say "hi"', "a\tb", "a\nb", "a=b", "a > b", "a|b", "{1}", "3: x"],
    *["count", "rank", "winner", "item", "ballot", "draw", "overvote", "total", "1st choice", "Q0"],
]
TARGETS = [
    *((f"out.{kind}", None) for kind in ("toi", "txt", "csv")),
    ("out.txt", "trec"),
    *(
        (f"out.{kind}", layout)
        for kind in ("csv", "tsv", "xlsx")
        for layout in ("orderings", "ranks", "scores", "long", "pairs", "trec", "matrix")
    ),
]


def random_rankings(rng, names):
    items = rng.sample(names, rng.randint(2, 6))
    are_pairs, is_partial, has_ties = (rng.random() < chance for chance in (0.3, 0.5, 0.3))
    ballots = []
    for _ in range(rng.randint(1, 8)):
        length = 2 if are_pairs else rng.randint(1, len(items)) if is_partial else len(items)
        groups = []
        for item in rng.sample(items, length):
            if groups and has_ties and rng.random() < 0.4:
                groups[-1].append(item)
            else:
                groups.append([item])
        ballots.append(groups)
    pool = rng.choice([[1], [1], [1, 2, 3, 1000], [0.5, 1 / 3, 1e-7, 2]])
    weights = [rng.choice(pool) for _ in ballots]
    unranked = "ignore" if are_pairs else rng.choice(["last", "ignore"])
    return sw.Rankings.from_orderings(ballots, weights, unranked, items=rng.choice([None, items]))


def tally(data):
    counts = Counter()
    for ballot, weight in zip(data, data.weights.tolist(), strict=True):
        counts[tuple(ballot)] += weight
    return dict(counts)


def round_trip(data, file, layout):
    """The writer's refusal, if any."""
    try:
        sw.write(data, file, layout=layout)
    except sw.InputError as error:
        return str(error)
    try:
        copy = sw.read(file)
    except sw.InputError:
        first = "" if layout else file.read_text("utf-8")[:8]
        copy = sw.read(file, layout=layout or ("ranks" if "ballot," in first else "orderings"))
    assert set(copy.items) == set(data.items)
    assert tally(copy) == pytest.approx(tally(data), rel=1e-12)
    order = [copy.items.index(item) for item in data.items]
    assert copy.pairwise()[order][:, order] == pytest.approx(data.pairwise(), rel=1e-12)
    return None


@pytest.mark.parametrize(("name", "layout"), TARGETS)
def test_plain_names_are_refused_only_where_something_would_be_lost(tmp_path, name, layout):
    rng = random.Random(1)
    refusals = [round_trip(random_rankings(rng, PLAIN), tmp_path / name, layout) for _ in range(60)]
    assert None in refusals
    for refusal in filter(None, refusals):
        assert re.search("would lose|a TREC run cannot hold the name|counts whole voters", refusal)


@pytest.mark.parametrize(("name", "layout"), TARGETS)
def test_awkward_names_read_back_or_are_refused(tmp_path, name, layout):
    rng = random.Random(2)
    outcomes = [
        round_trip(random_rankings(rng, AWKWARD), tmp_path / name, layout) for _ in range(60)
    ]
    assert None in outcomes


@pytest.mark.parametrize(
    ("name", "layout", "message"),
    [
        ("out.soc", None, "cannot hold ties; name it .toi"),
        ("out.toc", None, "cannot hold ballots that omit items"),
        ("out.csv", "orderings", "would lose the ties"),
        ("out.csv", "trec", "would lose the weights"),
        ("out.csv", "pairs", "would lose the ballots that are not pairs"),
        ("out.toi", "ranks", "holds orderings"),
        ("out.doc", None, "the extension chooses"),
    ],
)
def test_a_refusal_leaves_the_earlier_file(write, name, layout, message):
    data = sw.Rankings.from_orderings([["a", {"b", "c"}], ["b"]], [2, 1], "last")
    file = write("earlier", name)
    with pytest.raises(sw.InputError, match=message):
        sw.write(data, file, layout=layout)
    assert [each.read_text() for each in file.parent.iterdir()] == ["earlier"]


def test_no_name_becomes_a_formula(tmp_path):
    names = ["=1+1", "+a", "-b", "@c"]
    data = sw.Rankings.from_orderings([names])
    sw.write(data, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=1+1,'+a,'-b,'@c"
    sw.write(data, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]


def test_preflib_adds_up_equal_ballots(tmp_path):
    ballots = [[["b", "a"], "c"], ["c"], [["a", "b"], "c"]]
    sw.write(sw.Rankings.from_orderings(ballots, [1, 2, 3], "last"), tmp_path / "out.toi")
    lines = (tmp_path / "out.toi").read_text().splitlines()
    assert lines[-2:] == ["4: {1,2},3", "2: 3"]
    assert {"# NUMBER VOTERS: 6", "# NUMBER UNIQUE ORDERS: 2"} <= set(lines)


def test_convert_takes_the_input_flags_and_spares_its_input(cli, tmp_path):
    file, output = INPUTS / "google-forms.csv", tmp_path / "out.csv"
    assert cli("convert", file, output, "--columns", "flavours", "--to", "long").returncode == 0
    assert json.loads(cli("consensus", output, "--json").stdout)["cost"] == 11
    assert "overwrite the input" in cli("convert", output, output).stderr


def test_inspect_gives_the_reading_as_json(cli):
    result = json.loads(cli("inspect", INPUTS / "cast-votes.csv", "--json", "--limit", 1).stdout)
    assert result["left_out"] == ["1 blank ballot", "'Precinct'"]
    assert (result["layout"], result["ballots"], result["partial_ballots"]) == ("orderings", 5, 3)
    assert result["first_ballots"] == [{"count": 1, "groups": [["Ames"], ["Baker"]]}]


def test_mean_ranks_show_why_the_consensus_can_differ(cli):
    result = json.loads(cli("consensus", INPUTS / "legacy-commas.soc", "--json").stdout)
    assert result["order"] == ["Ames, Jr.", "Baker", "Cole"]
    assert result["mean_rank"] == pytest.approx([1.8, 1.6, 2.6])


def damaged(rng, content):
    content = bytearray(content)
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(content) + 1)
        signs = rng.choices([*b',;\t"\n>=|-.019 ', rng.randrange(256)], k=rng.randint(0, 3))
        content[at : at + rng.choice([0, 1, 1, 5, 60])] = signs
    return bytes(content)


@pytest.mark.parametrize("sample", sorted(INPUTS.glob("*.*")), ids=lambda file: file.name)
def test_random_and_damaged_bytes_give_a_result_or_our_own_error(write, sample):
    rng, outcomes = random.Random(sample.name), []
    layouts = [None] * 5 + ["orderings", "ranks", "scores", "long", "pairs", "trec", "matrix"]
    for turn in range(150):
        content = damaged(rng, sample.read_bytes()) if turn % 10 else rng.randbytes(turn)
        with contextlib.suppress(sw.InputError):
            outcomes.append(sw.read(write(content, sample.name), layout=rng.choice(layouts)))
    assert all(data.pairwise().shape == (len(data.items),) * 2 for data in outcomes)


@pytest.mark.parametrize(
    ("name", "cause"), [("out.csv", "past the limit"), ("out.xlsx", "a sheet")]
)
def test_a_table_past_its_size_is_refused_before_any_row_is_made(
    tmp_path, monkeypatch, name, cause
):
    data = sw.Rankings.from_orderings([[0, 1]] * 2000, unranked="last", items=range(200_000))
    monkeypatch.delattr("stagewise._io.layouts.to_rows.rows")
    with pytest.raises(sw.LimitError, match=cause):
        sw.write(data, tmp_path / name, layout="ranks")
