import signal
import subprocess
import sys
from pathlib import Path

import forked
import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure():
    # A shell's background jobs ignore Ctrl-C, and so would every search that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the third-party data in ../shared/data is absent")
    return SHARED_DATA


@pytest.fixture
def write(tmp_path):
    def write(content, name="votes.soc"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def cli():
    def cli(*arguments, **options):
        words = list(map(str, arguments))
        if sys.platform == "linux" and options.keys() <= {"cwd"}:
            return forked.run(words, timeout=120, **options)
        command = [sys.executable, "-m", "stagewise", *words]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(command, encoding="utf-8", timeout=120, **options)

    return cli
