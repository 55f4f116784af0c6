"""A message names options as its reader would type them, and its advice works."""

import ast
import re
import shlex
import warnings
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import stagewise as sw

FLAG = re.compile(r"(?<![\w-])--[a-z]")
KEYWORD = re.compile(r"\b[a-z_]+=")
SETTING = r"\b[a-z_]+=(?:'[^']*'|\w+)"
HINT = re.compile(rf"{SETTING}(?:, {SETTING})*")

RUN = "7 Q0 a 1 2 x~7 Q0 b 2 1 x~8 Q0 a 1 2 y~8 Q0 b 2 1 y"
SCORES = {"layout": "scores"}

# A file, the options given, and every hint with a value that the message must offer.
CHOICES = {
    "bare numbers": ("2,3,1~1,3,2", {}, "layout='orderings'; layout='ranks'; layout='scores'"),
    "not plainly ranks": (
        "A,B,C~3,2,3~2,3,2~3,3,2",
        {},
        "layout='scores'; best='low'; layout='ranks'",
    ),
    "ranks both ways": (
        "x,u,v,w~A,1,2,3~B,2,3,1~C,3,1,2",
        {},
        "ballots_in='rows'; ballots_in='columns'",
    ),
    "lists both ways": (
        "Ann?,Bob?,Cy?~a,b,c~b,c,a~c,a,b",
        {},
        "layout='orderings', ballots_in='rows'; ballots_in='columns'",
    ),
    "leading numbers": ("4,A,B,C~9,B,A,C~2,C,B,A", {}, "count_column=1; exclude=1"),
    "numbered typed ballots": ("1: A > B~2: B > A~3: A > B", {}, "count_column=1; exclude=1"),
    "prefixed name": ("A > B > C~Ann: B > A > C~C > B > A", {}, "separator='>'"),
    "perhaps counts": ("rank1,rank2,total~A,B,5~B,A,2", {}, "count_column=3; exclude=3"),
    "stray place": ("rank1,rank2,worst~A,B,C~B,C,A", {}, "exclude=3"),
    "cell past the header": ("rank1,rank2~A,B~B,A,C", {}, "exclude=3"),
    "schedule": ("place,5,3~1st,A,B~2nd,B,A", {}, "ballots_in='columns'"),
    "direction": ("race,driver,time~u,A,1~u,B,2", {}, "best='high'; best='low'"),
    "long ranks from 0": ("judge,item,rank~u,A,0~u,B,1", {}, "best='low'"),
    "wide ranks from 0": ("A,B~0,1~1,0", {"layout": "ranks"}, "layout='scores', best='low'"),
    "no result": ("home,away~A,B~B,C", {}, "layout='pairs'"),
    "decimal mark": ("A;B~1,234;5~2;7", SCORES, "decimal='point'; decimal='comma'"),
    "queries": (RUN, {}, "query='all'"),
    "header": ("x,y,z~A,B,C~B,A,C~A,C,B", {"layout": "orderings"}, "header=True; header=False"),
    "label": ("x,t,u~a,1.5,2~b,3,1", SCORES, "ballots_in='columns'; ballots_in='rows'"),
    "unranked last": ("A > B > C~B > A", {}, "unranked='ignore'; unranked='last'"),
    "unranked ignored": ("A,B,C~1,2,3~5,,1", SCORES, "unranked='last'; unranked='ignore'"),
}

# A file, the options given, the option that the message names, and a value that settles it.
OPEN_CHOICES = {
    "questions": ("a rank1,a rank2,b rank1,b rank2~A,B,C,D~B,A,D,C", {}, "columns", "b rank"),
    "value": ("user,order,item,rating~1,1,a,2~1,2,b,9", {}, "value_column", "rating"),
    "counts": ("count,votes,rank1,rank2~2,3,A,B~5,1,B,A", {}, "count_column", "votes"),
    "winner": ("winner,won,loser~A,A,B~B,B,C", {}, "winner_column", "won"),
    "loser": ("winner,loser,lost~A,B,B~B,C,C", {}, "loser_column", "lost"),
    "ballots": (
        "judge,day,item,rank~u,1,A,1~u,1,B,2~u,2,A,2~u,2,B,1",
        {},
        "ballot_column",
        ["judge", "day"],
    ),
    "no answer": ("A,B,C~1,2,x~2,1,3~3,2,1", {"unranked": "last"}, "blank", "x"),
    "separator": ("Ann/Bob~Bob/Ann", {}, "separator", "/"),
    "query": (RUN, {}, "query", "7"),
    "unused option": ("A,B~1,2~2,1", {"layout": "ranks", "best": "low"}, "best", None),
    "no workbook": ("A > B", {"sheet": "x"}, "sheet", None),
    "matrix": (",A,B~A,0,2~B,1,0", {"unranked": "last"}, "unranked", None),
}


def said(function, *arguments, **keywords):
    """The call's notices and its error, as one text."""
    errors = []
    with warnings.catch_warnings(record=True, action="always") as notices:
        try:
            function(*arguments, **keywords)
        except sw.InputError as error:
            errors.append(str(error))
    return "\n".join([*(str(notice.message) for notice in notices), *errors])


def as_keywords(hint):
    return eval(f"dict({hint})")


def as_flags(keywords):
    words = []
    for name, value in keywords.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", str(value)]
    return words


@pytest.fixture
def messages(write, cli):
    """Writes a file, and gives it with what Python and the command say of it."""

    def messages(text, keywords):
        file = write(text.replace("~", "\n"), "in.csv")
        python = said(sw.read, file, **keywords).replace(str(file), "")
        done = cli("inspect", file, *as_flags(keywords))
        command = done.stderr.replace(str(file), "")
        assert not FLAG.search(python)
        assert not KEYWORD.search(command)
        assert not re.search(r"\0|\\x00", python + command + done.stdout)
        return file, python, command

    return messages


@pytest.mark.parametrize(("text", "keywords", "hints"), CHOICES.values(), ids=CHOICES)
def test_following_a_hint_settles_the_doubt(messages, text, keywords, hints):
    file, python, command = messages(text, keywords)
    for hint in hints.split("; "):
        assert hint in HINT.findall(python)
        for name, value in as_keywords(hint).items():
            assert shlex.join(as_flags({name: value})) in command
        followed = keywords | as_keywords(hint)
        with warnings.catch_warnings(action="ignore", category=sw.Notice):
            sw.read(file, **followed)
        assert hint not in said(sw.read, file, **followed)


@pytest.mark.parametrize(
    ("text", "keywords", "name", "value"), OPEN_CHOICES.values(), ids=OPEN_CHOICES
)
def test_the_named_option_settles_the_doubt(messages, text, keywords, name, value):
    file, python, command = messages(text, keywords)
    assert f"{name}=" in python
    assert f"--{name.replace('_', '-')}" in command
    assert not said(sw.read, file, **keywords | {name: value})


def test_a_trec_run_is_offered_no_option_that_it_refuses(messages):
    _, python, _ = messages("7 Q0 a 1 2 x~7 Q0 a 2 1 x~7 Q0 b 3 0 x", {})
    assert HINT.findall(python) == ["repeats='best'"]


def test_sheets_are_offered_in_both_spellings(tmp_path, cli):
    book, file = openpyxl.Workbook(), tmp_path / "in.xlsx"
    for sheet in (book.active, book.create_sheet("Votes")):
        sheet.append(["A > B"])
    book.save(file)
    assert "; or sheet='Votes', which reads 2 items" in said(sw.read, file)
    assert "; or --sheet Votes, which reads 2 items" in cli("inspect", file).stderr


def test_reading_back_names_the_readers_layout(write, tmp_path, cli):
    source, file = write("A > B > C\nC > A > B\n", "in.txt"), tmp_path / "out.csv"
    hint = cli("convert", source, file, "--to", "scores").stderr
    assert "to read this file back, pass --layout scores" in hint
    hint = said(sw.write, sw.read(source), file, layout="scores")
    assert hint == "to read this file back, pass layout='scores'"
    assert list(sw.read(file, **as_keywords(HINT.search(hint)[0]))) == list(sw.read(source))


def test_plain_lists_are_sent_to_the_function_that_takes_unranked():
    ballots = [["a", "b"], ["b"]]
    assert "pass unranked='ignore' to Rankings.from_orderings if" in said(sw.consensus, ballots)
    assert "pass unranked='ignore' if" in said(sw.Rankings.from_orderings, ballots)


def test_a_frames_hints_work():
    frame = pd.DataFrame({"t": [1.5, 2.5], "u": [4.0, 3.0]}, index=["a", "b"])
    hints = HINT.findall(said(sw.Rankings.from_scores, frame))
    assert hints == ["ballots_in='rows'", "ballots_in='columns'"]
    for hint in hints:
        assert not said(sw.Rankings.from_scores, frame, **as_keywords(hint))


@pytest.mark.parametrize("text", ["\0", "\0[x]\0", '\0["layout", "ranks"]\0'])
def test_a_nul_in_the_users_text_is_shown_escaped(write, tmp_path, text):
    file = write("A,B\n1,2\n2,1\n", "in.csv")
    named = sw.Rankings.from_orderings([[text, "b"]])
    for message in (
        *(said(sw.read, file, **{name: text}) for name in ("exclude", "columns", "layout")),
        said(sw.read, file, reverse=text),
        said(sw.write, named, tmp_path / "out.csv"),
        said(sw.Rankings.from_orderings, [[text, text]]),
        said(sw.Rankings.from_ranks, pd.DataFrame([[1, 2]], columns=[text, text])),
    ):
        assert r"\x00" in message
        assert "\0" not in message
        assert "layout='ranks'" not in message


def test_no_source_text_spells_a_flag():
    package = Path(sw.__file__).parent
    names = ["arrays", "examples", "letor", "matcher", "pair_tables", "queries"]
    files = [
        *(file for folder in ("_io", "_data") for file in (package / folder).rglob("*.py")),
        *(package / f"{name}.py" for name in ("codes", "matching", "metrics")),
        *(package / "_matching" / f"{name}.py" for name in names),
    ]
    # An f-string's piece can end in the dashes, with the name to follow.
    flag = re.compile(rf"{FLAG.pattern}|(?<![\w-])--$")
    assert not [
        f"{file.name}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and flag.search(node.value)
    ]
