"""The command and the library where memory, disks, pipes, threads and extras are against them."""

import importlib.metadata
import multiprocessing
import os
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from marks import linux_only, posix_only
from oracles import tournament
from paths import ROOT

import stagewise as sw

EXAMPLES = ROOT / "examples"
VOTES, GAMES, PAIRS = (EXAMPLES / name for name in ("flavours.soc", "games.csv", "pairs.csv"))
RUNS = sorted((EXAMPLES / "runs").iterdir())
MATCHER = ROOT / "tests/stored/matcher-v1.json"

WRITERS = {
    "proof": ["consensus", VOTES, "--certificate"],
    "distances.csv": ["consensus", VOTES, "--distances"],
    "plot.png": ["consensus", VOTES, "--plot"],
    "model.json": ["fit", "mallows", VOTES, "--save"],
    "drawn.soc": ["sample", "mallows", "--center", "a,b,c", "--theta", "1", "-o"],
    "page.html": ["report", VOTES, "--resamples", "5", "-o"],
    "votes.xlsx": ["convert", VOTES],
    "votes.csv": ["convert", VOTES],
    "ordering.csv": ["consensus", VOTES, "--top", "2", "-o"],
    "tiers.csv": ["consensus", VOTES, "--allow-ties", "-o"],
    "tied-proof": ["consensus", VOTES, "--allow-ties", "--certificate"],
    "fused.run": ["fuse", *RUNS, "-o"],
    "board.svg": ["leaderboard", GAMES, "--plot"],
    "matcher.json": ["match", "train", PAIRS, "--save"],
    "links.csv": ["match", "predict", MATCHER, PAIRS, "-o"],
    "ranker.json": ["rank", "train", EXAMPLES / "queries.txt", "--save"],
}


def limited(kind, amount):
    import resource

    return lambda: resource.setrlimit(getattr(resource, kind), (amount, amount))


def assert_one_error(done, cause):
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert done.stderr.count("error: ") == 1
    assert cause in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("votes.soc", "# NUMBER ALTERNATIVES: 2000000000\n1: 1,2\n", "line 1: 2000000000 items"),
        ("votes.soc", "2000000000\n1,a\n2,b\n1,1,1\n1,1,2\n", "line 1: 2000000000 items"),
        ("matrix", "900000000\n0 1\n1 0\n", "line 1: 900000000 items"),
        ("votes.soc", "", "the file is empty"),
    ],
)
@linux_only
def test_a_false_size_is_refused_before_it_takes_memory(cli, write, name, text, cause):
    done = cli("consensus", write(text, name), preexec_fn=limited("RLIMIT_AS", 4 * 10**9))
    assert_one_error(done, cause)


@pytest.mark.parametrize("name", WRITERS)
@posix_only
def test_a_disk_that_fills_leaves_the_earlier_file(cli, write, name):
    earlier = write("earlier", name)
    done = cli(*WRITERS[name], earlier, "--force", preexec_fn=limited("RLIMIT_FSIZE", 40))
    assert_one_error(done, f"cannot write {earlier}: File too large")
    assert (earlier.read_text(), list(earlier.parent.iterdir())) == ("earlier", [earlier])


@pytest.mark.parametrize("flags", [[], ["--all"], ["--json"]])
@posix_only
def test_a_full_disk_does_not_cost_the_ordering(cli, tmp_path, flags):
    arguments = [*WRITERS["proof"], tmp_path / "proof", *flags]
    done = cli(*arguments, preexec_fn=limited("RLIMIT_FSIZE", 40))
    assert_one_error(done, "File too large")
    assert done.stdout.count("Vanilla") == 1


@linux_only
def test_a_certificate_that_cannot_be_written_leaves_the_result_in_the_error():
    with pytest.raises(OSError, match="No space") as failure:
        sw.consensus([["a", "b"]], certificate="/dev/full")
    assert failure.value.result.order == ["a", "b"]


@pytest.mark.parametrize("name", WRITERS)
def test_a_path_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path, name):
    done = cli(*WRITERS[name], path := tmp_path / "absent" / name)
    assert_one_error(done, f"cannot write {path}: No such file or directory")
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["consensus", VOTES, "--json"],
        ["consensus", VOTES, "--allow-ties"],
        ["inspect", VOTES],
        ["leaderboard", GAMES, "--format", "latex"],
        ["fit", "mallows", VOTES, "--check"],
        ["fuse", *RUNS, "-o", os.devnull],
        ["sample", "mallows", "--center", "a,b,c", "--theta", "1"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_closed_pipe_ends_the_command_quietly(cli, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    done = cli(*arguments, stdout=writer, env=environment)
    os.close(writer)
    assert [line for line in done.stderr.splitlines() if not line.startswith("read: ")] == []
    assert done.returncode == 141


@posix_only
def test_an_output_named_dev_stdout_adds_to_a_redirected_file(cli, write):
    with (log := write("earlier\n", "log")).open("a") as stream:
        cli("consensus", VOTES, "--distances", "/dev/stdout", stdout=stream)
    assert re.match(r"earlier\nRank .*proved optimal.*distance,pairs", log.read_text(), re.S)


def run_after(code, *arguments):
    script = f"import sys\n{code}\nfrom stagewise.__main__ import main\nmain()"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "command",
    [
        *("consensus", "bootstrap", "posterior", "report", "compare", "inspect", "fit signed"),
        *("fit gmm --components 2", "match train --save model", "rank train --save model"),
    ],
)
def test_an_empty_file_is_refused_without_the_slow_imports(write, monkeypatch, command):
    monkeypatch.chdir((file := write("", "empty.txt")).parent)
    done = run_after("sys.modules.update(scipy=None, sklearn=None)", *command.split(), file)
    assert_one_error(done, f"{file}: the file ")


@pytest.mark.parametrize("module", ["numpy", "typer"])
@pytest.mark.parametrize(
    "press",
    [
        "press()",
        "try: press()\n    except KeyboardInterrupt: raise ImportError from None",
        "with contextlib.suppress(KeyboardInterrupt): press()",
        "weakref.finalize(set(), press)",
    ],
    ids=["heard", "mistaken", "swallowed", "in a finalizer"],
)
def test_ctrl_c_during_the_imports_is_obeyed(module, press):
    interrupt = (
        "import contextlib, signal, time, weakref\n"
        "def press(): signal.raise_signal(signal.SIGINT)\n"
        "def hook(event, details):\n"
        f"    if event != 'import' or details[0] != {module!r}: return\n"
        f"    {press}\n"
        "    for _ in range(2000): time.sleep(0.01)\n"
        "sys.addaudithook(hook)"
    )
    done = run_after(interrupt, "consensus", VOTES)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


def test_the_first_array_from_the_core_runs_no_python_for_ctrl_c_to_break():
    script = (
        "import sys\n"
        "from stagewise._core import split_cells\n"
        "sys.setprofile(lambda frame, event, _: event == 'call' and print(frame))\n"
        "split_cells('a,b\\n', ord(','), True)\n"
        "sys.setprofile(None)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""


@pytest.mark.parametrize(
    ("module", "flags", "extra"),
    [
        ("matplotlib", ["--plot", "a.png"], "plot"),
        ("distributed", ["--cluster", "tcp://127.0.0.1:1"], "cluster"),
    ],
)
def test_a_missing_extra_names_the_command_that_installs_it(module, flags, extra):
    done = run_after(f"sys.modules[{module!r}] = None", "consensus", VOTES, *flags)
    assert_one_error(done, f"pip install 'stagewise[{extra}]'")


def answers(seed):
    """Some work for each part of the core that starts threads."""
    votes = sw.Mallows.from_parameters(range(8), 0.5).sample(200, seed)
    log_weights = np.random.default_rng(seed).normal(size=(16, 16))
    return [
        sw.linear_ordering(tournament(25, seed)).order,
        sw.bootstrap(votes, 50).rank_probabilities.tolist(),
        sw.GeneralizedMallows().fit(votes).theta_.tolist(),
        sw.PlackettLuce().fit(votes).center_,
        sw.matching.log_permanent(log_weights),
        sw.matching.sample(log_weights, 5, random_state=seed).tolist(),
    ]


@linux_only
def test_threads_and_forked_children_give_the_parents_answers():
    expected = list(map(answers, range(6)))
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(answers, range(6), timeout=120)) == expected
    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        multiprocessing.get_context("fork").Pool(2) as children,
    ):
        assert children.map_async(answers, range(6)).get(120) == expected


def test_the_version_is_that_of_the_installed_package():
    assert sw.__version__ == importlib.metadata.version("stagewise")


@pytest.mark.skipif(sys.platform == "darwin", reason="Accelerate's threads cannot be limited")
def test_fits_find_blas_and_hold_it_to_one_thread():
    from threadpoolctl import ThreadpoolController

    from stagewise._estimator.optimize import ONE_BLAS_THREAD

    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=2), ONE_BLAS_THREAD:
        assert {pool["num_threads"] for pool in blas.info()} == {1}


def test_calls_in_threads_leave_the_process_as_it_was(tmp_path):
    import matplotlib
    from threadpoolctl import threadpool_info, threadpool_limits

    data = sw.PlackettLuce.from_parameters(range(8), np.linspace(0, 2, 8)).sample(300, 0)

    def work(number):
        sw.write(data, tmp_path / f"{number}.csv")
        sw.PlackettLuce().fit(data)
        if number < 2:
            sw.report(data, tmp_path / f"{number}.html", resamples=40)

    def state():
        threads = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return list(warnings.filters), threads, matplotlib.rcParams.copy()

    work(0)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = state()
        list(pool.map(work, range(60)))
        assert state() == before
