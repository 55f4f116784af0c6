"""Every kind of source gives the same ballots, or is refused by name."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import feather, parquet
from readings import words

import stagewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::stagewise.Notice")

TEXT = "voter,Ann,Bé\nu,1,2\nv,2,1\nw,1,\n"
FRAME = pd.read_csv(io.StringIO(TEXT))
BALLOTS = "Ann>Bé, Bé>Ann, Ann"
LISTS = [["Ann", "Bé"], ["Bé", "Ann"], ["Ann"]]
RECORDS = json.loads(FRAME.to_json(orient="records"))


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=each) for each in ("records", "split", "columns", "table")),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_json(orient="records", indent=2).encode("utf-16"),
        json.dumps({"about": "x", "answers": RECORDS}),
        json.dumps({name: [row[name] for row in RECORDS] for name in RECORDS[0]}),
        json.dumps(LISTS),
        "\n".join(map(json.dumps, LISTS)),
        json.dumps([{"voter": row, "ranking": each} for row, each in enumerate(LISTS)]),
        json.dumps([{"ranks": {"Ann": row["Ann"], "Bé": row["Bé"]}} for row in RECORDS]),
        json.dumps(
            [
                {"voter": row, "answers": [{"item": x, "rank": k} for k, x in enumerate(each, 1)]}
                for row, each in enumerate(LISTS)
            ]
        ),
        gzip.compress(TEXT.encode(), mtime=0),
        FRAME.to_parquet(),
        FRAME.set_index("voter").to_parquet(),
        pd.DataFrame({"ranking": LISTS}).to_parquet(),
        f"Here is the table:\n\n```csv\n{TEXT}```\nAnything else?\n",
    ],
    ids=lambda content: ascii(content[:24]),
)
def test_one_table_in_every_form(write, content):
    assert words(sw.read(write(content, "votes"))) == BALLOTS


def test_lists_inside_a_ballot_are_ties(write):
    ballots = [["a", ["b", "c"]], ["c", "b", "a"], [["a", "c"], "b"]]
    for value in (ballots, [{"ranking": each} for each in ballots]):
        assert words(sw.read(write(json.dumps(value), "in.json"))) == "a>b=c, c>b>a, a=c>b"


def test_frames_of_numbers_and_open_files():
    for source in (FRAME, FRAME.set_index("voter"), io.StringIO(TEXT), io.BytesIO(TEXT.encode())):
        data = sw.read(source)
        assert (words(data), data.names) == (BALLOTS, ["u", "v", "w"])
    board = pd.DataFrame({"t": [0.25, 0.5], "u": [1e-9, 1e-10]}, index=["a", "b"], dtype="float32")
    assert words(sw.read(board, best="high", ballots_in="columns")) == "b>a, a>b"
    with pytest.raises(sw.InputError, match=r"the frame: row 2, column 2 \('Ann'\): 'x' is not"):
        sw.read(FRAME.assign(Ann=["1", "x", "1"]))
    with pytest.raises(sw.InputError, match="separator= does not apply"):
        sw.read(FRAME, separator=";")


@pytest.mark.parametrize(
    "content", [TEXT.encode(), gzip.compress(TEXT.encode())], ids=["plain", "gz"]
)
def test_a_command_reads_standard_input(content):
    command = [sys.executable, "-m", "stagewise", "consensus", "-", "--json"]
    done = subprocess.run(command, input=content, capture_output=True, timeout=60)
    assert json.loads(done.stdout)["order"] == ["Ann", "Bé"]


def test_advice_is_tried_on_a_stream_that_can_be_read_only_once():
    with pytest.raises(sw.InputError, match="pass blank='x', which reads"):
        sw.read(io.StringIO(TEXT.replace("w,1,", "w,1,x")))


@pytest.mark.parametrize(
    ("encoding", "given", "shown"),
    [
        ("utf-8", None, None),
        ("utf-8-sig", "utf8", None),
        ("cp1252", None, "windows-1252"),
        ("utf-16", None, "UTF-16LE"),
        ("utf-16-be", "utf-16-be", "utf-16-be"),
        ("cp850", "cp850", "cp850"),
    ],
)
def test_the_reading_names_any_encoding_but_utf8(write, encoding, given, shown):
    data = sw.read(write(TEXT.encode(encoding), "in.csv"), encoding=given)
    assert words(data) == BALLOTS
    assert data.reading.startswith(f"ranks ({shown}; from" if shown else "ranks (from")


def zipped(name):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(name, TEXT)
    return stream.getvalue()


def feathered():
    feather.write_feather(FRAME, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "keywords", "message"),
    [
        (bz2.compress(b"a"), {}, "a bzip2 file"),
        (lzma.compress(b"a"), {}, "an xz file"),
        (pickle.dumps(LISTS), {}, "a Python pickle"),
        (feathered(), {}, "a Feather"),
        (zipped("votes.csv"), {}, "a zip archive"),
        (zipped("content.xml"), {}, "an OpenDocument"),
        (gzip.compress(b"RDX3\nX\n", mtime=0), {}, "an R data file"),
        (b"$FL2@(#) SPSS DATA FILE", {}, "an SPSS file"),
        (FRAME.to_html(), {}, "an HTML page"),
        ("\\begin{tabular}{lrr}\na & 1 & 2 \\\\\n", {}, "LaTeX"),
        ("META\nkey;value\nVOTES\nvoter_id;vote\n1;2,3\n", {}, "a Pabulib file"),
        ("301 0 FBIS3-1 1\n301 0 FBIS3-2 0\n301 0 FBIS3-3 0\n", {}, "a TREC qrels file"),
        ('{"format": "stagewise-model", "version": 1}', {}, "not ballots"),
        ('{"a": 1, "b": 2}\n{"a": 2,\n', {}, "line 3, column 1: this is not JSON"),
        ("[" * 100_000, {}, "deeper than the limit of 64"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], {}, "damaged or cut short"),
        (FRAME.to_parquet()[:-20], {}, "Parquet file is damaged"),
        (TEXT.encode("utf-16-le"), {}, "pass encoding='utf-16-le'"),
        (TEXT.encode("cp1252"), {"encoding": "utf-8"}, "line 1: this is not UTF-8"),
        (TEXT, {"encoding": "rot13"}, "there is no encoding 'rot13'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_cannot_be_read_is_named(write, content, keywords, message):
    with pytest.raises(sw.InputError, match=message):
        sw.read(write(content, "in.csv"), **keywords)


def test_sizes_are_checked_before_anything_is_unpacked(write, monkeypatch):
    rows = pa.table({"winner": ["a"] * 5000, "loser": [f"b{row}" for row in range(5000)]})
    parquet.write_table(rows, stream := io.BytesIO())
    for module in ("source", "parquet"):
        monkeypatch.setattr(f"stagewise._io.sources.{module}.MAX_BYTES", 10_000)
    monkeypatch.delattr("gzip.decompress")
    monkeypatch.delattr(parquet.ParquetFile, "read")
    for content in (gzip.compress(b"a,b\n" * 5000), stream.getvalue()):
        with pytest.raises(sw.InputError, match="unpacks to more than the limit"):
            sw.read(write(content, "in"))


def test_parquet_without_pyarrow_names_the_install_command(write, monkeypatch):
    file = write(FRAME.to_parquet(), "in.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(sw.InputError, match=r"pip install '.*\[parquet\]'"):
        sw.read(file)


def workbook(tmp_path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def test_a_workbooks_faults_matter_only_where_they_would_vote(tmp_path):
    rows = [["Model", "t", "u", "Average"], ["a", 1.5, 2, "#DIV/0!"], ["b", 0.5, "#N/A", "=B3"]]
    file = workbook(tmp_path, rows)
    with pytest.raises(sw.InputError, match="cell C3: '#N/A' is a spreadsheet's error"):
        sw.read(file, best="high")
    assert words(sw.read(file, best="high", blank="#N/A")) == "a>b, a"
    with pytest.raises(sw.InputError, match="a header, but no ballots"):
        sw.read(workbook(tmp_path, rows[:1]))


def test_a_formula_whose_value_is_stored_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["Model", "t"], ["a", 0], ["b"]]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula(2, 1, "=1+1", None, 2)
    assert words(sw.read(tmp_path / "in.xlsx", best="high")) == "b>a"


def test_merged_cells_fill_the_body_but_not_a_title(tmp_path):
    rows = [
        ["Marks"],
        ["judge", "item", "rank"],
        ["u", "a", 1],
        [None, "b", 2],
        ["v", "a", 1],
        [None, "b"],
    ]
    file = workbook(tmp_path, rows, ["A1:C1", "A3:A4", "A5:A6", "C5:C6"])
    assert words(sw.read(file)) == "a>b, a=b"
