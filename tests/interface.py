"""Describes the public interface, for the test that pins it and for the reference page.

Run as a script, it rewrites docs/reference.md and adds what is new to tests/stored/interface.txt.
"""

import dataclasses
import enum
import inspect
import json
import re
import shlex
import tempfile
import warnings
from contextlib import chdir
from functools import cache
from pathlib import Path

import numpy as np
import typer
from sklearn.base import BaseEstimator
from typer.testing import CliRunner

import stagewise as sw
from stagewise._cli import app
from stagewise._cli.reading import _FLAGS
from stagewise._registry import estimators, model_names, saved_class

ROOT = Path(__file__).parents[1]
PINNED, REFERENCE = ROOT / "tests/stored/interface.txt", ROOT / "docs/reference.md"
MODULES = [sw, sw.matching, sw.metrics, sw.codes, sw.plots]

VOTES = "examples/flavours.soc"
OWN_FILES = {"signed": "examples/genes.txt", "max-diff": "examples/best-worst.csv"}
RUNS = [
    f"consensus {VOTES} --all --rank-ranges --margin 2 --certificate proof",
    f"consensus {VOTES} --first Mango",
    f"consensus {VOTES} --method rra --top 2",
    f"consensus {VOTES} --allow-ties --all --certificate tied",
    "fuse examples/runs/bm25.run examples/runs/dense.run -o fused",
    f"verify {VOTES} proof",
    f"verify {VOTES} tied",
    f"verify {VOTES} tests/stored/certificate-1.jsonl",
    f"bootstrap {VOTES} --resamples 10",
    f"posterior {VOTES}",
    *(f"fit {name} {OWN_FILES.get(name, VOTES)}" for name in model_names()),
    f"fit mallows {VOTES} --check",
    f"fit mallows {VOTES} --distance spearman",
    "fit bradley-terry examples/games.csv --home-advantage",
    "leaderboard examples/games.csv",
    f"fit mallows {VOTES} --components auto --max-components 2 --criterion held-out --starts 1",
    f"fit plackett-luce {VOTES} --components 2 --starts 1 --alpha 1",
    f"compare {VOTES} --models mallows,kde",
    f"inspect {VOTES}",
    "match train examples/pairs.csv --save matcher",
    "match predict matcher examples/pairs.csv",
    "match evaluate matcher examples/pairs.csv",
    "rank train examples/queries.txt --validation examples/queries.txt --save ranker",
    "rank predict ranker examples/queries.txt",
    "rank evaluate ranker examples/queries.txt",
    "rank folds Fold --alpha 1",
]


def public(module):
    found = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in found.items() if not inspect.ismodule(value)}


def members(kind):
    """Without what it inherits from other libraries."""
    if issubclass(kind, enum.Enum):
        return {}
    names = {name for name in dir(kind) if not re.match("_|set_.*_request", name)}
    names -= {*dir(BaseEstimator), *dir(Exception), *fields(kind)}
    # An estimator's options have defaults on the class, for subclasses that do not take them.
    names -= {"time_limit", "n_jobs", "random_state", "progress"}
    return {name: getattr(kind, name) for name in sorted(names) if not name.endswith("_")}


def fields(kind):
    names = [at.name for at in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return [name for name in names if not name.startswith("_")]


def is_called(value):
    """Users make estimators, but only receive results and errors."""
    if inspect.isclass(value):
        return issubclass(value, BaseEstimator) and not inspect.isabstract(value)
    return callable(value)


def parameters(value):
    found = inspect.signature(value).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    yield " ".join(path), command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


def fitted(name):
    model = saved_class(name)()
    rng = np.random.default_rng(0)
    if name == "matcher":
        return model.fit([rng.normal(size=(3, 3, 2))], [np.arange(3)])
    if name == "ranker":
        return model.fit(rng.normal(size=(6, 2)), [0, 1, 2] * 2, qid=[1] * 6)
    if name == "max-diff":
        return model.fit(sw.read(ROOT / OWN_FILES[name]))
    model.set_params(**{"n_init": 1} if name == "mixture" else {})
    return model.fit(sw.Mallows.from_parameters(["a", "b", "c", "d"], 0.5).sample(60, 0))


@cache
def attributes(name):
    model = fitted(name)
    return [at for at in dir(model) if re.fullmatch("[a-z].*_", at)]


@cache
def json_keys():
    """Each command's keys, with those of the objects in a list after a dot."""

    def keys(value, prefix=""):
        for each in value if isinstance(value, list) else [value]:
            for key, inner in each.items() if isinstance(each, dict) else ():
                yield prefix + key
                if key not in ("coef", "folds"):
                    yield from keys(inner, f"{prefix}{key}.")

    found = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("Fold").mkdir()
        for name in ("examples", "tests"):
            Path(name).symlink_to(ROOT / name)
        for name in ("train", "vali", "test"):
            Path(f"Fold/{name}.txt").symlink_to(ROOT / "examples/queries.txt")
        for words in map(shlex.split, RUNS):
            done = CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False)
            name = " ".join(words[: 1 + (words[0] in ("fit", "match", "rank"))])
            name += " --components" * ("--components" in words)
            result = json.loads(done.stdout.splitlines()[-1])
            found.setdefault(name, {}).update(dict.fromkeys(keys(result)))
    return {name: list(each) for name, each in found.items()}


def promises():
    """One line for each thing that a user's program may rely on."""
    for module in MODULES:
        for name, value in public(module).items():
            yield from _python_promises(f"{module.__name__}.{name}", value)
    for name in estimators():
        yield from (f"stagewise.{saved_class(name).__name__}.{at}" for at in attributes(name))
    for path, command in commands():
        yield from _command_promises(f"$ stagewise {path}".strip(), command)
    for path, keys in json_keys().items():
        yield from (f"$ stagewise {path} --json has {key}" for key in keys)


def _python_promises(name, value):
    yield name
    for at, each in enumerate(parameters(value) if is_called(value) else []):
        yield f"{name}({'*' if each.kind is each.KEYWORD_ONLY else at}: {each})"
    if inspect.isclass(value):
        yield from (f"{name}.{field}" for field in fields(value))
        if issubclass(value, enum.Enum):
            yield from (f"{name}.{each.name} is {each.value}" for each in value)
        if issubclass(value, BaseException):
            yield f"{name} is a {value.__base__.__name__}"
        for member, inner in members(value).items():
            yield from _python_promises(f"{name}.{member}", inner)


def _command_promises(name, command):
    yield name
    for at, each in enumerate(command.params):
        if each.param_type_name == "argument":
            yield f"{name} ({at}: {each.metavar})"
            continue
        default = (
            "" if each.default in (None, False) and each.name != "seed" else f"={each.default}"
        )
        yield from (f"{name} {flag}{default}" for flag in each.opts + each.secondary_opts)
        yield from (f"{name} {each.opts[0]} {choice}" for choice in choices(each))


def choices(option):
    return list(getattr(option.type, "choices", []))


def reference():
    yield (
        "# Reference\n\nMade from the code by `python tests/interface.py`. `help()` and `--help` "
        "say more of each. What is not here is private, and may change.\n\n"
        "An option means the same wherever it appears: see [Options](consensus.md#options). A "
        "sampler's `random_state` is fresh by default, and any other is 0. "
        "[Exit statuses](consensus.md#reading-the-result) hold for every command.\n"
    )
    yield from _command_reference()
    for module in MODULES:
        yield f"## `{module.__name__}`\n\n| Name | What it is |\n|---|---|"
        for name, value in public(module).items():
            yield _row(name, value)
            if inspect.isclass(value) and not issubclass(value, BaseEstimator):
                yield from (_row(f"{name}.{at}", inner) for at, inner in members(value).items())
        yield ""
    yield from _estimator_reference()


def _command_reference():
    keys = json_keys()
    yield "## Commands\n"
    for path, command in commands():
        if hasattr(command, "commands"):
            continue
        words = [at.metavar for at in command.params if at.param_type_name == "argument"]
        options = [at for at in command.params if at.param_type_name == "option"]
        shared = [at for at in options if at.name in _FLAGS]
        reads = " It takes the [input flags](tables.md#flags)." if shared else ""
        yield f"### `stagewise {path} {' '.join(words)}`\n\n{_summary(command.help)}{reads}\n"
        yield "| Flag | Meaning |\n|---|---|"
        for each in (at for at in options if at not in shared):
            value = "" if each.is_flag else f" {each.metavar or '|'.join(choices(each))}"
            is_shown = each.default is not None and not each.is_flag
            flag = " / ".join(each.opts + each.secondary_opts) + value.replace("|", r"\|")
            remark = " Required." if each.required else f" Default: {each.default}." * is_shown
            yield f"| `{flag}` | {each.help}{remark} |"
        own = [key for name in keys if f"{name} ".startswith(f"{path} ") for key in keys[name]]
        yield f"\nJSON keys, where they apply: {_listed(dict.fromkeys(own))}.\n" if own else ""


def _estimator_reference():
    kinds = {name: saved_class(name) for name in estimators()}
    yield "## Estimators\n"
    yield "| Class | Its name in files and, but for the last three, to `fit` | A fit sets |"
    yield "|---|---|---|"
    yield from (
        f"| `{at.__name__}` | `{name}` | {_listed(attributes(name))} |"
        for name, at in kinds.items()
    )
    owners = {}
    for kind in kinds.values():
        for name, value in members(kind).items():
            owners.setdefault(_call(name, value), []).append(kind.__name__)
    yield "\n| Method | Of |\n|---|---|"
    for call, names in sorted(owners.items()):
        others = [kind.__name__ for kind in kinds.values() if kind.__name__ not in names]
        whose = f"All but {_listed(others)}" if len(others) < len(names) else _listed(names)
        yield f"| `{call}` | {whose if others else 'All'} |"


def _call(name, value):
    return f"{name}{inspect.Signature(parameters(value))}" if is_called(value) else name


def _row(name, value):
    has = f" It has {_listed(fields(value))}." if fields(value) else ""
    return f"| `{_call(name, value)}` | {_summary(inspect.getdoc(value))}{has} |"


def _summary(text):
    first = " ".join(text.split("\n\n")[0].split())
    return re.sub(":[a-z]+:`", "`", first).replace("``", "`")


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


def reference_text():
    return "\n".join(reference()) + "\n"


if __name__ == "__main__":
    warnings.simplefilter("ignore", sw.Notice)
    REFERENCE.write_text(reference_text(), "utf-8")
    lines = {*PINNED.read_text("utf-8").splitlines(), *promises()}
    PINNED.write_text("".join(f"{line}\n" for line in sorted(lines)), "utf-8")
