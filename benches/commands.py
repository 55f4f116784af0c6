"""Time how fast the command starts, rejects bad files and exits on Ctrl-C, for docs/benchmarks.md.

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
from common import machine, print_table

import stagewise as sw

COMMAND = Path(sys.executable).with_name("stagewise")
VOTES = Path(__file__).resolve().parents[1] / "examples/flavours.soc"
MOMENTS = (0.1, 0.7, 1.5, 3, 6)

LONG_COMMANDS = [
    "consensus cyclic.soc --json",
    "consensus cyclic.soc --json --certificate proof",
    "consensus cyclic.soc --json --checkpoint search",
    "consensus cyclic.soc --json --method local",
    "consensus cyclic.soc --json --all --rank-ranges --margin 3",
    "verify many.soc many.proof",
    "bootstrap cyclic.soc",
    "posterior cyclic.soc --draws 60000",
    "report cyclic.soc",
    "fit gmm cyclic.soc",
    "fit full many.soc",
    "fit thurstone many.soc",
    "fit babington-smith many.soc",
    "fit mallows-bradley-terry weak.soc",
    "fit kde many.soc",
    "fit mallows many.soc --components 3",
    "compare many.soc",
    "sample mallows --center a,b,c,d,e,f,g,h,i,j,k,l --theta 0.1 --size 5000000",
    "convert many.soc many.xlsx",
    "match train edges.csv --save matcher.json",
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
        if status != 130 or b"Traceback" in errors.read():
            sys.exit(f"{words} exited with {status} after Ctrl-C at {moment} s")
        if words[0] == "consensus" and moment > 1 and not json.load(output)["order"]:
            sys.exit(f"{words} gave no answer")
        return delay


def interruptions() -> Iterator[list[object]]:
    write_inputs()
    for command in LONG_COMMANDS:
        delays = list(filter(None, (interrupted(command.split(), moment) for moment in MOMENTS)))
        yield [f"`{command}`", len(delays), max(delays)]


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print_table("Start", ["`import numpy` (s)", "A small consensus (s)", "Ratio"], [start_up()])
        header = ["File", "`consensus` (s)", "`fit`", "`compare`", "`report`"]
        print_table("Refusals under a 4 GB cap", header, refusals())
        print_table("Ctrl-C", ["Command", "Signals", "Slowest exit (s)"], interruptions())
