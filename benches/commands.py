"""Time how fast the command starts, rejects bad files and stops on Ctrl-C or a time limit.

Run it on an installed wheel: an editable install may lack compiled bytecode.
"""

import json
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from common import machine, record
from linkage import made_pairs

import stagewise as sw

COMMAND = Path(sys.executable).with_name("stagewise")
VOTES = Path(__file__).resolve().parents[1] / "examples/flavours.soc"
MOMENTS = (0.1, 0.7, 1.5, 4)
LIMIT = 2
WITHOUT_LIMIT = ("verify", "sample", "convert")

LONG_COMMANDS = [
    "consensus cyclic.soc --json",
    "consensus cyclic.soc --json --certificate proof",
    "consensus cyclic.soc --json --checkpoint search",
    "consensus cyclic.soc --json --method local",
    "consensus cyclic.soc --json --all --rank-ranges --margin 3",
    "consensus cyclic.soc --json --top 10 -o top.csv",
    "consensus tied.csv --best high --allow-ties",
    "consensus grouped.csv --by group",
    "fuse a.run b.run c.run -o fused.run",
    "leaderboard cyclic.soc",
    "leaderboard battles.csv",
    "verify many.soc many.proof",
    "bootstrap cyclic.soc",
    "posterior cyclic.soc --draws 60000",
    "report cyclic.soc",
    "fit gmm cyclic.soc",
    "fit full many.soc",
    "fit thurstone many.soc",
    "fit babington-smith many.soc",
    "fit mallows-bradley-terry weak.soc",
    "fit mallows-ulam many.soc",
    "fit mallows-spearman cyclic.soc",
    "fit plackett-luce many.soc --check",
    "fit bradley-terry battles.csv --home-advantage --ties davidson",
    "fit max-diff tasks.csv",
    "fit kde many.soc",
    "fit mallows many.soc --components 3",
    "compare many.soc",
    "sample mallows --center a,b,c,d,e,f,g,h,i,j,k,l --theta 0.1 --size 5000000",
    "convert many.soc many.xlsx",
    "match train edges.csv --save matcher.json",
    "match predict linker.json links.csv -o linked.csv",
    "rank train queries.txt --kernel rbf --save ranker.json",
]


def seconds(*command: object, status: int = 0, **options: object) -> float:
    start = time.perf_counter()
    if subprocess.run(command, capture_output=True, **options).returncode != status:
        sys.exit(f"{command} did not exit with {status}")
    return time.perf_counter() - start


def start_up() -> list[float]:
    turns = [
        (seconds(sys.executable, "-c", "import numpy"), seconds(COMMAND, "consensus", VOTES))
        for _ in range(41)
    ]
    numpy, ours = map(median, zip(*turns, strict=True))
    return [numpy, ours, ours / numpy]


def refusals() -> Iterator[list[object]]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)

    for what, name, text in [
        ("A header of two billion items", "a.soc", "# NUMBER ALTERNATIVES: 2000000000\n1: 1,2\n"),
        ("A matrix of 900 million rows", "matrix", "900000000\n0 1\n1 0\n"),
        ("An empty file", "a.soc", ""),
    ]:
        Path(name).write_text(text)
        commands = (["consensus"], ["fit", "gmm"], ["compare"], ["report"])
        yield [
            what,
            *(seconds(COMMAND, *words, name, status=2, preexec_fn=cap) for words in commands),
        ]


def write_inputs() -> None:
    rng = np.random.default_rng(0)
    for name, n, size in [("cyclic", 400, 15), ("many", 20, 300_000), ("weak", 24, 30)]:
        theta = 0.05 * (name != "cyclic")
        sw.write(sw.Mallows.from_parameters(range(n), theta).sample(size, 0), f"{name}.soc")
    sw.consensus(sw.read("many.soc"), certificate="many.proof")
    pd.DataFrame(rng.integers(0, 30, (9, 300))).add_prefix("item").to_csv("tied.csv", index=False)
    ranks = pd.DataFrame(rng.random((30, 300)).argsort() + 1).add_prefix("item")
    ranks.assign(group=["north", "south"] * 15).to_csv("grouped.csv", index=False)
    for system in "abc":
        with open(f"{system}.run", "w") as file:
            for query in range(100):
                for rank, document in enumerate(rng.permutation(500), 1):
                    print(query, "Q0", f"d{document}", rank, -rank, system, file=file)
    home, size = rng.integers(2000, size=10**6), 10**6
    sides = {"home": home, "away": (home + rng.integers(1, 2000, size)) % 2000}
    battles = {side: np.char.add("team", teams.astype(str)) for side, teams in sides.items()}
    battles |= {f"{side} goals": rng.poisson(1.3, size) for side in sides}
    pd.DataFrame(battles).to_csv("battles.csv", index=False)
    shown = pd.DataFrame(
        np.char.add("thing", rng.random((200_000, 60)).argsort()[:, :5].astype(str))
    )
    tasks = shown.rename(columns=lambda place: f"item{place + 1}")
    tasks.assign(best=shown[0], worst=shown[1]).to_csv("tasks.csv", index=False)
    sw.Matcher().fit(made_pairs(2000, 0, True)).save("linker.json")
    made_pairs(200_000, 1, True).to_csv("links.csv", index=False)
    with open("edges.csv", "w") as file:
        print("example,row,column,match,x,y", file=file)
        for example, row, column in np.ndindex(60, 22, 22):
            x, y = rng.normal(row == column, size=2)
            print(example, row, column, int(row == column), x, y, sep=",", file=file)
    with open("queries.txt", "w") as file:
        for row, values in enumerate(rng.random((200_000, 20)).round(3)):
            features = (f"{index}:{value}" for index, value in enumerate(values, 1))
            print(int(3 * values[0]), f"qid:{row // 50}", *features, file=file)


def interrupted(words: list[str], moment: float) -> float | None:
    """The seconds from the signal to the exit, unless the command has ended by itself."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen([COMMAND, *words], stdout=output, stderr=errors)
        time.sleep(moment)
        if process.poll() == 0:
            return None
        process.send_signal(signal.SIGINT)
        start, status = time.perf_counter(), process.wait()
        delay = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        # A signal that comes as Python shuts down finds the work done, and the handler gone.
        if status == -signal.SIGINT and output.peek(1):
            return None
        if status != 130 or b"Traceback" in errors.read():
            sys.exit(f"{words} exited with {status} after Ctrl-C at {moment} s")
        if "--json" in words and moment > 1 and not json.load(output)["order"]:
            sys.exit(f"{words} gave no answer")
        return delay


def under_limit(words: list[str]) -> list[object]:
    """The seconds under no time and under the limit. Starting and reading come on top of both."""
    if words[0] in WITHOUT_LIMIT:
        return ["", ""]
    times: list[object] = []
    for limit in (0, LIMIT):
        start = time.perf_counter()
        done = subprocess.run([COMMAND, *words, "--time-limit", str(limit)], capture_output=True)
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 2) or b"Traceback" in done.stderr:
            sys.exit(f"{words} exited with {done.returncode} under a limit of {limit} s")
    return times


def interruptions() -> Iterator[list[object]]:
    write_inputs()
    for command in LONG_COMMANDS:
        delays = list(filter(None, (interrupted(command.split(), moment) for moment in MOMENTS)))
        yield [command, len(delays), max(delays), *under_limit(command.split())]


if __name__ == "__main__":
    # A shell's background job ignores SIGINT, and the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(machine())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        record("start", ["import numpy (s)", "A small consensus (s)", "Ratio"], [start_up()])
        header = ["File", "consensus (s)", "fit", "compare", "report"]
        record("refusals", header, refusals())
        limits = [f"Under a limit of {limit} s" for limit in (0, LIMIT)]
        record("stopping", ["Command", "Signals", "Slowest exit (s)", *limits], interruptions())
