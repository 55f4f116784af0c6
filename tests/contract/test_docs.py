"""The examples in the docstrings and the manual give the output that they show."""

import doctest
import importlib
import pkgutil
import re
import shlex

import pytest
from paths import ROOT

import stagewise

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    found = {page.name: fence.findall(page.read_text("utf-8")) for page in PAGES}
    return [pytest.param("\n".join(texts), id=name) for name, texts in found.items() if texts]


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def test_docstring_examples():
    names = [found.name for found in pkgutil.walk_packages(stagewise.__path__, "stagewise.")]
    modules = [importlib.import_module(name) for name in names if "__main__" not in name]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.usefixtures("beside_examples")
@pytest.mark.parametrize("text", blocks("pycon"))
def test_python_examples(text):
    example = doctest.DocTestParser().get_doctest(text, {}, "manual", None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.usefixtures("beside_examples")
@pytest.mark.parametrize("text", blocks("console"))
def test_command_examples(cli, text):
    def timeless(output):
        return re.sub(r'[0-9.]+ s\)|"seconds": [0-9.e-]+', "", output).strip()

    for example in text.split("$ stagewise ")[1:]:
        arguments, _, expected = example.partition("\n")
        done = cli(*shlex.split(arguments))
        assert timeless(done.stderr + done.stdout) == timeless(expected)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", at).replace(" ", "-") for at in titles]
