"""An output replaces only its own kind, and holds nothing that it should not."""

import csv
import shutil

import numpy as np
import pytest
from marks import with_gaps
from oracles import tournament
from paths import ROOT
from preflibtools.instances import OrdinalInstance, sanity

import stagewise as sw
from stagewise._io.write_by_ballot import write_by_ballot

EXAMPLES = ROOT / "examples"
VOTES = EXAMPLES / "flavours.soc"
BALLOTS = "a > b > c\nb > a > c\na > c > b\n"
SAMPLE = ["sample", "mallows", "--center", "a,b,c", "--theta", "1"]

COMMANDS = {
    "proof.txt": ["consensus", VOTES, "--certificate"],
    "search.txt": ["consensus", VOTES, "--checkpoint"],
    "distances.txt": ["consensus", VOTES, "--distances"],
    "pairs.png": ["consensus", VOTES, "--plot"],
    "progress.svg": ["consensus", VOTES, "--plot-progress"],
    "intervals.pdf": ["bootstrap", VOTES, "--resamples", 40, "--plot"],
    "posterior.svg": ["posterior", VOTES, "--plot"],
    "models.svg": ["compare", VOTES, "--models", "mallows", "--plot"],
    "model.txt": ["fit", "mallows", VOTES, "--save"],
    "camps.txt": ["fit", "mallows x2", VOTES, "--starts", 2, "--memberships"],
    "drawn.soc": [*SAMPLE, "-o"],
    "drawn.csv": [*SAMPLE, "-o"],
    "page.txt": ["report", VOTES, "--resamples", 5, "-o"],
    "votes.txt": ["convert", VOTES],
    "votes.xlsx": ["convert", VOTES],
    "ranker.txt": ["rank", "train", EXAMPLES / "queries.txt", "--save"],
    "matcher.txt": ["match", "train", EXAMPLES / "pairs.csv", "--save"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_its_own_output_and_nothing_else(cli, write, name):
    target = write(BALLOTS, name)
    refused = cli(*COMMANDS[name], target)
    assert (refused.returncode, refused.stdout, target.read_text()) == (2, "", BALLOTS)
    assert "--force" in refused.stderr
    assert cli(*COMMANDS[name], target, "--force").returncode == 0
    assert target.read_bytes() != BALLOTS.encode()
    assert cli(*COMMANDS[name], target).returncode == 0
    assert list(target.parent.iterdir()) == [target]


def test_one_kind_of_output_does_not_replace_another(cli, tmp_path):
    names = ["proof.txt", "search.txt", "distances.txt", "model.txt", "camps.txt"]
    for first, second in zip(names, [*names[1:], names[0]], strict=True):
        assert cli(*COMMANDS[first], tmp_path / first).returncode == 0
        assert cli(*COMMANDS[second], tmp_path / first).returncode == 2


def test_convert_keeps_what_it_wrote_from_other_ballots(cli, write, tmp_path):
    target = tmp_path / "out.soc"
    assert cli("convert", VOTES, target).returncode == 0
    assert cli("convert", write(BALLOTS, "other.txt"), target).returncode == 2
    assert sw.read(target).items == sw.read(VOTES).items


@pytest.mark.parametrize(
    "save",
    [
        lambda data, path, **force: sw.consensus(data, certificate=path, **force),
        lambda data, path, **force: sw.consensus(data, checkpoint=path, **force),
        lambda data, path, **force: sw.linear_ordering(data.pairwise(), certificate=path, **force),
        lambda data, path, **force: sw.Mallows().fit(data).save(path, **force),
        lambda data, path, **force: sw.report(data, path, resamples=40, **force),
        sw.write,
    ],
)
def test_a_function_replaces_its_own_output_and_nothing_else(write, save):
    data, target = sw.read(VOTES), write(BALLOTS, "votes.txt")
    with pytest.raises(sw.InputError, match="force"):
        save(data, target)
    assert target.read_text() == BALLOTS
    save(data, target, force=True)
    save(data, target)
    assert target.read_bytes() != BALLOTS.encode()


def test_a_second_run_on_one_checkpoint_is_refused(cli, write, tmp_path):
    wins, path, refusals = tournament(120, 0), tmp_path / "search", []

    def start_another(*_):
        with pytest.raises(sw.InputError, match="another run is using") as refusal:
            sw.linear_ordering(wins, checkpoint=path, force=True)
        refusals.extend([refusal, cli("consensus", VOTES, "--checkpoint", path, input="")])
        raise KeyboardInterrupt

    with pytest.raises(sw.Interrupted):
        sw.linear_ordering(wins, checkpoint=path, progress=start_another)
    assert (refusals[1].returncode, "another run" in refusals[1].stderr) == (2, True)
    with pytest.warns(sw.NotProvedWarning):
        sw.linear_ordering(wins, checkpoint=path, time_limit=0)
    assert list(tmp_path.iterdir()) == [path]


def test_each_question_of_a_survey_has_its_own_report(cli, write, tmp_path):
    columns = [f"{question} [{item}]" for question in ("Q 1", "Q-1", "Q2") for item in "abc"]
    file = write(",".join(columns) + "\n" + "1,2,3,3,1,2,2,3,1\n" * 3, "survey.csv")
    for question in ("Q 1", "Q-1", "Q2"):
        done = cli("report", file, "--columns", question, "--resamples", 5, cwd=tmp_path)
        assert done.returncode == 0
    assert len(pages := list(tmp_path.glob("survey-*-report.html"))) == 3
    assert tmp_path / "survey-Q2-report.html" in pages


def test_a_report_shows_single_ballots_only_if_asked(cli, tmp_path):
    shutil.copy(VOTES, tmp_path)
    page = tmp_path / "flavours-report.html"
    for flags in ([], ["--ballots"]):
        cli("report", VOTES.name, "--resamples", 5, *flags, cwd=tmp_path)
        assert ("Starts with" in page.read_text("utf-8")) == bool(flags)
    sw.report(sw.read(VOTES), page, resamples=40)
    assert "Starts with" not in page.read_text("utf-8")


def test_saving_a_kde_says_that_it_holds_the_ballots(cli, tmp_path):
    assert "holds its training data" in cli("fit", "kde", VOTES, "--save", tmp_path / "m").stderr


@pytest.mark.parametrize(
    "name", ["out.soi", "out.toi", "out.csv", "out.tsv", "out.xlsx", "out.txt"]
)
def test_an_unbeaten_item_is_still_first_after_converting(cli, write, tmp_path, name):
    file = write("winner,loser\np,q\np,r\n" + "q,r\n" * 5, "games.csv")
    assert cli("convert", file, tmp_path / name).returncode == 0
    assert sw.consensus(sw.read(tmp_path / name)).order == ["p", "q", "r"]


FORMULAS = ["x;=1+1", "x\n+1", "x,@SUM(1)", "x\t-1+1", 'x;"=1', "x; =1", "x|=1", "x;'=1"]


@pytest.mark.filterwarnings("ignore:to read this file back")
@pytest.mark.parametrize("layout", ["orderings", "ranks", "scores", "long", "pairs", "matrix"])
@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_no_separator_turns_a_name_into_a_formula(tmp_path, extension, layout):
    for number, name in enumerate(FORMULAS):
        data = sw.Rankings.from_pairs([(name, "y"), ("y", name)], [2, 1])
        sw.write(data, path := tmp_path / f"{number}.{extension}", layout=layout)
        assert set(sw.read(path, layout=layout).items) == {name, "y"}
        assert_no_formula(path)


def test_no_separator_turns_a_ballot_of_distances_into_a_formula(tmp_path):
    for name in [*FORMULAS, "x\r=1+1"]:
        data = sw.Rankings.from_orderings([[name, "y"], ["y", name]])
        write_by_ballot(path := tmp_path / "distances.csv", data, {"distance": np.arange(2)})
        assert_no_formula(path)


def assert_no_formula(path):
    for separator in ",;\t|":
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
            with path.open(newline="", encoding="utf-8-sig") as file:
                rows = list(csv.reader(file, delimiter=separator, quoting=quoting))
            assert not {cell.lstrip()[:1] for row in rows for cell in row} & set("=+-@"), separator


def test_a_sample_on_the_terminal_has_no_escape_sequences(cli):
    done = cli("sample", "mallows", "--center", "a\x1b[2J,b", "--theta", 1)
    assert "\x1b" not in done.stdout + done.stderr
    assert "a\\x1b[2J" in done.stdout


@with_gaps
@pytest.mark.filterwarnings("ignore:these ballots have the PrefLib type")
@pytest.mark.parametrize("unranked", ["last", "ignore"])
@pytest.mark.parametrize(
    ("kind", "ballots"),
    [
        ("soc", [["a", "b", "c"], ["c", "a", "b"]]),
        ("soi", [["a", "b", "c"], ["c"]]),
        ("toc", [["a", {"b", "c"}], ["c", "a", "b"]]),
        ("toi", [[{"a", "b"}], ["c", "a", "b"]]),
    ],
)
def test_preflibtools_finds_no_fault_in_our_files(tmp_path, kind, ballots, unranked):
    data = sw.Rankings.from_orderings(ballots * 2, [3, 2, 1, 1], unranked)
    sw.write(data, path := tmp_path / f"votes.{kind}")
    instance = OrdinalInstance(str(path))
    assert sanity.metadata(instance) == sanity.orders(instance) == []
    assert (instance.data_type, instance.infer_type(), instance.num_voters) == (kind, kind, 7)
    assert list(instance.alternatives_name.values()) == ["a", "b", "c"]
    instance.write(str(theirs := tmp_path / f"theirs.{kind}"))

    def keys(file):
        return [line.partition(":")[0] for line in file.read_text().splitlines() if line[0] == "#"]

    assert keys(path)[: len(keys(theirs))] == keys(theirs)
    sw.write(data, wider := tmp_path / "wider.toi")
    assert f"# DATA TYPE: {kind}\n" in wider.read_text()


def test_preflib_counts_are_whole_or_refused(tmp_path):
    with pytest.raises(sw.InputError, match="counts whole voters"):
        sw.write(sw.Rankings.from_orderings([[1, 2], [2, 1]], [0.5, 2]), tmp_path / "votes.soc")


@pytest.mark.parametrize(
    "text",
    [
        "2nd choice,1st choice (unranked ignored)\nq,p\nr,p\n" + "r,q\n" * 5,
        "1st choice \uff08Unranked ignored\uff09,2nd choice\np,q\np,r\n" + "q,r\n" * 5,
    ],
)
def test_a_stated_meaning_survives_editing(write, text):
    assert sw.consensus(sw.read(write(text, "games.csv"))).order == ["p", "q", "r"]
