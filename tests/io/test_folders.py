"""A folder with one list in each file."""

import gzip

import numpy as np
import pandas as pd
import pytest

import stagewise as sw

pytestmark = pytest.mark.filterwarnings("ignore:items are missing")

LISTS = {"a": ["TP53", "MYC", "007"], "b": ["MYC", "TP53"], "c": ["TP53", "007", "MYC"]}


@pytest.fixture
def folder(tmp_path):
    def folder(texts, suffix=".txt"):
        (path := tmp_path / "lists").mkdir()
        for name, text in texts.items():
            content = text.encode()
            (path / f"{name}{suffix}").write_bytes(
                gzip.compress(content) if "gz" in suffix else content
            )
        return path

    return folder


def plain(start="", end="\n"):
    return {name: start + end.join(genes) + end for name, genes in LISTS.items()}


def scored(header, line):
    """The rows come worst first, so only the scores can give the order."""
    return {
        name: header
        + "".join(line.format(gene, place) for place, gene in [*enumerate(genes, 1)][::-1])
        for name, genes in LISTS.items()
    }


P_VALUES = {"item_column": "gene", "value_column": "p", "best": "low"}


@pytest.mark.parametrize(
    ("texts", "suffix", "options"),
    [
        (plain(), ".txt", {}),
        (plain(end="\r\n\r\n"), ".txt.gz", {}),
        (plain("\ufeffGene\n"), ".csv", {}),
        (plain("hits\n"), ".csv", {"header": True}),
        (scored("", "{}\t-{}.5\n"), ".rnk", {"best": "high"}),
        (scored("gene,change,p\n", "{},1.5,0.0{}\n"), ".csv", P_VALUES),
        (scored("gene;change;p\n", "{};1,5;0,0{}\n"), ".csv", P_VALUES),
        (
            scored('"","change","p"\n', '"{}",2,1e-1{}\n'),
            ".csv",
            {"value_column": "p", "best": "high"},
        ),
        (scored("change\tp\n", "{}\t2\t0.{}\n"), ".tsv", {"value_column": "p", "best": "low"}),
    ],
)
def test_each_file_is_a_ballot(folder, texts, suffix, options):
    path = folder(texts, suffix)
    (path / ".DS_Store").write_bytes(b"\0")
    data = sw.read(path, **options)
    assert (list(data), data.names) == (list(LISTS.values()), [f"{name}{suffix}" for name in LISTS])


def test_columns_are_matched_by_their_headers(folder):
    path = folder({"a": "gene,p\nx,0.1\ny,0.2\n", "b": "p,gene\n0.1,y\n0.2,x\n"})
    assert list(sw.read(path, best="low")) == [["x", "y"], ["y", "x"]]
    (path / "c.txt").write_text("Study C\n\nGENE,Note,P\nx,,0.3\ny,new,0.2\nTotal,,0.5\n")
    assert sw.read(path, best="low", value_column="p")[2] == ["y", "x"]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ({"a": "x\ny\n"}, "a folder with 1 file"),
        ({"a": "x\ny\n", "b": ""}, "b.txt: the file is empty"),
        ({"a": "gene\nx\ny\n", "b": "gene\n"}, "b.txt: the file lists nothing"),
        (plain("hits\n"), "'hits', could be a header or an item; pass header=True"),
        ({"a": "gene\nx\ny\n", "b": "y\nx\n"}, "'gene', could be a header"),
        (
            {"a": "x\ny\n", "b": "y\n\nx\ny\n"},
            "b.txt, line 4: this ballot has 'y' on b.txt, line 1",
        ),
        ({"a": "gene,p\nx,1\n", "b": "gene,q\nx,1\n"}, "b.txt has the columns 'gene' and 'q', but"),
        (scored("gene,p\n", "{},0.{}\n"), "which end of 'p' is best"),
    ],
)
def test_what_is_open_is_refused(folder, texts, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.read(folder(texts))


def test_a_wide_table_of_results_gets_one_short_instruction(folder):
    rng, genes = np.random.default_rng(0), pd.Index([*"uvwxyz"], name="gene")
    frames = {name: pd.DataFrame(rng.random((6, 12)), genes, [*"abcdefghijkl"]) for name in "pq"}
    texts = {name: frame.to_csv() for name, frame in frames.items()}
    with pytest.raises(sw.InputError, match=r"name one with value_column=?, as in [^;]*$"):
        sw.read(folder(texts, ".csv"))


def test_a_code_for_no_answer_stops_a_folder_as_it_does_a_table(folder):
    text = "item,rating\nodd,88\n" + "".join(f"film{row},{1 + row % 5}\n" for row in range(20))
    with pytest.raises(sw.InputError, match=r"could mean no answer.*pass blank="):
        sw.read(folder({"ann": text, "bo": text}, ".csv"))


def test_a_stray_file_does_not_vote_unseen(folder):
    path = folder(plain() | {"notes": "from the lab\n"})
    with pytest.warns(sw.Notice, match="no other file has any item of 'notes.txt'"):
        sw.read(path)
    (path / "notes.txt").rename(path / "notes.md")
    with pytest.raises(sw.InputError, match="several kinds"):
        sw.read(path)


def test_the_command_writes_nothing_among_the_lists(cli, folder):
    path = folder(plain())
    done = cli("consensus", path, "-o", path / "a.txt", "--force")
    assert (done.returncode, (path / "a.txt").read_text()) == (2, plain()["a"])


def test_gene_sets_are_refused_by_name(write):
    with pytest.raises(sw.InputError, match="GMT file"):
        sw.read(write("A\tna\tx\ty\nB\tna\ty\tx\n", "sets.gmt"))


def test_an_option_that_the_files_cannot_use_is_refused(folder):
    path = folder(plain())
    with pytest.raises(sw.InputError, match="only to a workbook"):
        sw.read(path, sheet="Genes")
    for name, genes in LISTS.items():
        (path / f"{name}.txt").unlink()
        pd.DataFrame({"gene": genes}).to_excel(
            path / f"{name}.xlsx", sheet_name="Genes", index=False
        )
    assert len(sw.read(path, sheet="Genes")) == len(LISTS)
    with pytest.raises(sw.InputError, match="cells that are not text"):
        sw.read(path, separator=";")
