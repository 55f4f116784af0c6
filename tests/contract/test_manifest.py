"""The manifest of third-party files, and the script that checks and fetches them."""

import hashlib
import re
from pathlib import Path

import manifest
import pytest
from paths import ROOT

CONTENT = b"2\n0 1\n2 0\n"


def test_every_row_is_well_formed():
    lines = (ROOT / "benches/manifest.csv").read_text("utf-8").splitlines()
    assert len(manifest.ENTRIES) == len(lines) - 1, "a path is listed twice"
    for entry in manifest.ENTRIES.values():
        assert re.fullmatch(r"\w+(/\w[\w.-]*)+", entry.path)
        assert re.fullmatch("[0-9a-f]{64}", entry.sha256)
        assert re.fullmatch(r"https://\S+", entry.address)
        if entry.address_status in manifest.FETCHABLE:
            assert re.search(rf"/[0-9a-f]{{40}}/.*/{Path(entry.path).name}$", entry.address)
        else:
            assert entry.address_status in ("converted", "unknown")
        cost = {"": "", "none": r"\d*", "highs": r"\d+", "stagewise": r"\d+", "published": r"\d+"}
        assert re.fullmatch(cost[entry.proved_by], entry.cost), entry.path


def test_the_files_that_are_present_match_their_checksums():
    try:
        folder = manifest.folder()
    except manifest.MissingData as missing:
        pytest.skip(str(missing))
    present = [entry for path, entry in manifest.ENTRIES.items() if (folder / path).is_file()]
    if not present:
        pytest.skip("STAGEWISE_DATA holds no file of the manifest")
    assert [entry.path for entry in present if manifest.fault(entry, fetch=False)] == []


@pytest.fixture
def source(tmp_path):
    (file := tmp_path / "source").write_bytes(CONTENT)
    return file


@pytest.fixture
def copy(tmp_path, monkeypatch, source):
    """The place of the only file in a stand-in manifest, whose address is `source`."""
    checksum = hashlib.sha256(CONTENT).hexdigest()
    entry = manifest.Entry("set/file", "", "", "", "", "listed", source.as_uri(), checksum)
    monkeypatch.setattr(manifest, "ENTRIES", {entry.path: entry})
    monkeypatch.setenv("STAGEWISE_DATA", str(tmp_path / "data"))
    return tmp_path / "data/set/file"


def test_a_missing_file_is_reported_and_fetched_on_request(copy, capsys):
    assert (manifest.main([]), copy.exists()) == (1, False)
    assert "set/file: missing" in capsys.readouterr().out
    assert manifest.main(["--fetch", "set"]) == 0
    assert (list(copy.parent.iterdir()), copy.read_bytes()) == ([copy], CONTENT)


def test_a_bad_download_leaves_no_file(copy, source, capsys):
    source.write_bytes(CONTENT[:-1])
    assert manifest.main(["--fetch"]) == 1
    assert "another checksum" in capsys.readouterr().out
    source.unlink()
    assert manifest.main(["--fetch"]) == 1
    assert "not fetched" in capsys.readouterr().out
    assert not copy.parent.exists()


def test_a_failed_write_leaves_no_partial_file(copy):
    copy.mkdir(parents=True)
    assert manifest.main(["--fetch"]) == 1
    assert list(copy.parent.iterdir()) == [copy]


def test_a_file_that_differs_is_reported_and_kept(copy, capsys):
    copy.parent.mkdir(parents=True)
    copy.write_text("mine")
    assert (manifest.main(["--fetch"]), copy.read_text()) == (1, "mine")
    assert "set/file: differs" in capsys.readouterr().out


def test_a_converted_file_is_not_fetched(copy, capsys):
    entries = manifest.ENTRIES
    entries["set/file"] = entries["set/file"]._replace(address_status="converted")
    assert (manifest.main(["--fetch"]), copy.exists()) == (1, False)
    assert "cannot be fetched" in capsys.readouterr().out


@pytest.mark.usefixtures("copy")
def test_a_skip_for_absent_data_names_the_variable(real_data, monkeypatch):
    with pytest.raises(pytest.skip.Exception, match="set/file is not in STAGEWISE_DATA"):
        real_data / "set" / "file"
    monkeypatch.delenv("STAGEWISE_DATA")
    with pytest.raises(pytest.skip.Exception, match="set STAGEWISE_DATA"):
        real_data / "set/file"
    with pytest.raises(KeyError, match="unlisted"):
        real_data / "set/unlisted"
