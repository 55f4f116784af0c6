"""The plots and the report."""

import base64
import itertools
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from oracles import as_lolib, tournament
from paths import ROOT

import stagewise as sw
from stagewise import plots

EXAMPLES = ROOT / "examples"
NAMES = ["<b>x</b>", "$1 and $2", r"$\nosuch$", "_a & b", "</title><script>1</script>"]


@pytest.fixture(scope="module")
def data():
    return sw.Mallows.from_parameters(NAMES, 0.5).sample(60, 0)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def names_on(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def texts_in(svg):
    return {"".join(node.itertext()) for node in ElementTree.fromstring(svg).findall(".//{*}text")}


def test_the_pairwise_matrix_is_in_consensus_order(ax):
    data = sw.Rankings.from_pairs([("c", "a")] * 3 + [("a", "c"), ("a", "b")])
    assert plots.pairwise(data, ax=ax) is ax
    assert names_on(ax) == ["c", "a", "b"]
    assert ax.images[0].get_array().tolist() == [
        [None, 0.75, None],
        [0.25, None, 1],
        [None, 0, None],
    ]


@pytest.mark.parametrize("study", [sw.bootstrap, sw.posterior, sw.rank_ranges])
def test_bars_span_each_items_places(study, ax):
    found = study([list("abc"), list("acb")] * 20)
    plots.rank_intervals(found, ax=ax)
    spans = [(bar.get_x() + 0.25, bar.get_x() + bar.get_width() - 0.25) for bar in ax.patches]
    assert dict(zip(names_on(ax), spans, strict=True)) == {"a": (1, 1), "b": (2, 3), "c": (2, 3)}


@pytest.mark.filterwarnings("ignore::stagewise.Notice")
@pytest.mark.parametrize(
    "kind",
    [
        sw.Mallows,
        sw.GeneralizedMallows,
        sw.ReverseMallows,
        sw.PositionalMallows,
        sw.AnyOrderMallows,
    ],
)
def test_theta_has_two_standard_errors_at_each_stage(kind, data, ax):
    model = kind().fit(data)
    dots, _, (bars,) = plots.theta(model, ax=ax).containers[0]
    assert dots.get_xdata().tolist() == np.ravel(model.theta_).tolist()
    widths = [np.ptp(segment[:, 0]) for segment in bars.get_segments()]
    assert widths == pytest.approx(4 * np.ravel(model.theta_standard_error_))


def test_an_unbounded_theta_is_marked_at_the_edge(ax):
    plots.theta(sw.GeneralizedMallows.from_parameters(list("abc"), [np.inf, 1]), ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines if line.get_marker() == ">"] == [[0]]


def test_comparison_mixture_and_worths_show_the_fits(data):
    left, middle, right = Figure().subplots(1, 3)
    result = sw.compare(data, ["plackett-luce", "mallows x2"], folds=2)
    assert names_on(plots.comparison(result, ax=left)) == [row.model for row in result.models]
    assert left.containers[0][0].get_xdata().tolist() == [-row.behind for row in result.models]
    mixture = result.fitted["mallows x2"]
    names = names_on(plots.mixture(mixture, ax=middle))
    for line, component in zip(middle.lines, mixture.components_, strict=True):
        assert [component.center_[place - 1] for place in line.get_xdata()] == names
    worths = plots.worths(result.fitted["plackett-luce"], ax=right).containers[0][0].get_xdata()
    assert (np.diff(worths) < 0).all()


def test_the_cost_falls_and_the_bound_rises_until_they_meet(ax):
    best = sw.linear_ordering(tournament(30, 0))
    costs, bounds = (line.get_ydata() for line in plots.progress(best, ax=ax).lines)
    assert (np.diff(costs) <= 0).all()
    assert (np.diff(bounds) >= 0).all()
    assert bounds[0] < bounds[-1] == costs[-1] == best.cost


def test_the_histogram_counts_voters(ax):
    data = sw.Rankings.from_orderings([list("abc"), list("cba"), list("bac")], [5, 2, 1])
    assert [bar.get_height() for bar in plots.distances(data, list("abc"), ax=ax).patches] == [
        5,
        1,
        0,
        2,
    ]


def test_a_matching_frames_its_edges(ax):
    plots.matching([[0.1, 0.9], [0.3, 0], [0.6, 0.1]], [1, -1, 0], rows=NAMES[:3], ax=ax)
    assert [tuple(frame.get_center()) for frame in ax.patches] == [(1, 0), (0, 2)]
    with pytest.raises(sw.InputError, match="each row's column"):
        plots.matching([[1.0]], [3], ax=ax)


def test_many_long_names_neither_overlap_nor_merge(ax):
    names = [f"{'a' * 25}{at:03}{'z' * 25}" for at in range(200)]
    pyplot.switch_backend("agg")
    own = plots.pairwise([names], names)
    for axes in (own, plots.pairwise([names], names, ax=ax)):
        axes.figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in axes.get_yticklabels()]
        assert all(low.y1 <= high.y0 + 1 for high, low in itertools.pairwise(boxes))
    assert names_on(own) == names
    assert ax.figure.get_size_inches().tolist() == Figure().get_size_inches().tolist()
    pyplot.close(own.figure)


@pytest.mark.parametrize(
    "command", ["consensus", "bootstrap", "posterior", "fit gmm", "fit mallows --components 2"]
)
def test_commands_plot_names_literally(command, data, cli, tmp_path):
    sw.write(data, tmp_path / "votes.soc")
    assert cli(*command.split(), "votes.soc", "--plot", "plot.svg", cwd=tmp_path).returncode == 0
    assert len(texts_in((tmp_path / "plot.svg").read_text()) & set(NAMES)) >= 4


def test_the_other_commands_plot_too(cli, tmp_path):
    votes, pairs = EXAMPLES / "flavours.soc", EXAMPLES / "pairs.csv"
    cli("consensus", votes, "--plot-progress", "a.PNG", cwd=tmp_path)
    cli("compare", votes, "--models", "mallows", "--plot", "b.pdf", cwd=tmp_path)
    cli("match", "train", pairs, "--save", "model.json", cwd=tmp_path)
    cli("match", "predict", "model.json", pairs, "--plot", "c.svg", cwd=tmp_path)
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "b.pdf").read_bytes().startswith(b"%PDF")
    assert "Probability of the edge" in texts_in((tmp_path / "c.svg").read_text())
    done = cli("consensus", votes, "--plot", "plot.doc", cwd=tmp_path)
    assert (done.returncode, "must end in .png, .svg or .pdf" in done.stderr) == (2, True)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_stands_alone_and_keeps_names_as_text(data, tmp_path):
    sw.report(data, tmp_path / "report.html", title=NAMES[-1], compare=True, time_limit=20)
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"script", "b"}
    assert set(NAMES) <= set(page.texts)
    assert f"costs {sw.consensus(data).cost}: proved optimal" in page.text
    assert f"in {sw.bootstrap(data).order_probability:.1%} of them" in page.text
    assert all(link.startswith("data:") for link in page.links)
    figures = [base64.b64decode(link.partition(",")[2]) for link in page.links if "svg" in link]
    assert len(figures) >= 6
    assert set(NAMES) <= texts_in(figures[0])


def test_the_report_repeats_notices_and_lists_ties(cli, write, tmp_path):
    write("a > b > c\nb > a\n", "votes.txt")
    done = cli("report", "votes.txt", cwd=tmp_path)
    text = Page(tmp_path / "votes-report.html").text
    assert done.stdout == "Wrote votes-report.html\n"
    assert all("items are missing from 1 ballot" in each for each in (text, done.stderr))
    assert "There are exactly 2 optimal orderings" in text
    assert "b > a > c" in text


def test_the_report_says_what_is_missing(cli, write, tmp_path):
    write(as_lolib(tournament(60, 0)), "wins.txt")
    assert cli("report", "wins.txt", "--time-limit", 0.2, cwd=tmp_path).returncode == 0
    text = Page(tmp_path / "wins-report.html").text
    assert "not proved; no ordering costs less than" in text
    assert "there is no bootstrap" in text
    assert not re.search("proved optimal[.]", text)


def test_ctrl_c_during_the_drawing_still_writes_the_page(data, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(plots, "pairwise", interrupt)
    with pytest.raises(sw.Interrupted):
        sw.report(data, tmp_path / "report.html")
    assert "the plots from here on are missing" in Page(tmp_path / "report.html").text


def test_without_matplotlib_a_plot_is_refused_and_a_report_has_none(tmp_path):
    def run(*arguments):
        code = "import sys; sys.modules['matplotlib'] = None; import stagewise._cli as c; c.run()"
        command = [sys.executable, "-c", code, *arguments, os.fspath(EXAMPLES / "flavours.soc")]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    for done, status in [(run("consensus", "--plot", "a.png"), 2), (run("report"), 0)]:
        assert (done.returncode, "pip install 'stagewise[plot]'" in done.stderr) == (status, True)
    assert "img" not in Page(tmp_path / "flavours-report.html").tags
