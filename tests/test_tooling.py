"""The project's commands: tasks.py, nbdev's commands and the installation of Quarto."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import tasks
from tools import ROOT
from tools.browser import serve_directory
from tools.site import quarto

pytestmark = pytest.mark.project

# What nbdev-prepare does after it has exported and run the notebooks.
NBDEV_PREPARE_SCRIPT = """
from nbdev import clean, quarto
for command in (clean.nbdev_clean, quarto.nbdev_readme, quarto.nbdev_contributing):
    command.__wrapped__()
"""


def test_nbdev_prepare_leaves_the_readme_and_pages_unchanged(tmp_path):
    (tmp_path / "nbs").mkdir()
    file_names = ["pyproject.toml", "README.md", "CONTRIBUTING.md", "nbs/index.ipynb"]
    for file_name in file_names:
        shutil.copy(ROOT / file_name, tmp_path / file_name)
    subprocess.run([sys.executable, "-c", NBDEV_PREPARE_SCRIPT], cwd=tmp_path, check=True)
    for file_name in file_names:
        assert (tmp_path / file_name).read_bytes() == (ROOT / file_name).read_bytes(), file_name


def write_stub_quarto(directory, version, origin):
    """Write `directory`/quarto, which prints `version`, or else `origin` and its arguments."""
    directory.mkdir(parents=True)
    executable = directory / "quarto"
    executable.write_text(
        "#!/bin/sh\n"
        f'if [ "$1" = --version ]; then echo {version}; else printf "%s\\n" {origin} "$@"; fi\n'
    )
    executable.chmod(0o755)


@pytest.fixture
def local_quarto_sources(tmp_path, monkeypatch):
    """Provide a conda environment, and a release archive on a loopback server."""
    environment_directory = tmp_path / "conda environment"
    write_stub_quarto(environment_directory / "bin", "1.9.38", "conda")
    (environment_directory / "conda-meta").mkdir()
    (environment_directory / "conda-meta/quarto-1.9.38-0.json").write_text("{}")
    monkeypatch.setattr(quarto, "QUARTO_DIRECTORY", environment_directory)

    write_stub_quarto(tmp_path / "release/bin", "1.9.38", "release")
    archive_path = tmp_path / "server" / quarto.ARM_RELEASE_PATH
    archive_path.parent.mkdir(parents=True)
    with tarfile.open(archive_path, "w:gz") as archive:
        archive.add(tmp_path / "release", arcname="quarto-1.9.38")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve_directory(tmp_path / "server") as base_url:
        monkeypatch.setattr(quarto, "RELEASES_URL", base_url.rstrip("/"))
        yield


@pytest.mark.skipif(sys.platform != "linux", reason="The release archive is for Linux.")
@pytest.mark.parametrize(
    ("machine", "system_version", "expected_origin"),
    [
        ("x86_64", "1.9.2", "system"),
        ("x86_64", "1.8.27", "conda"),
        ("x86_64", "1.90.1", "conda"),
        ("aarch64", "1.9.2", "system"),
        ("aarch64", "1.8.27", "release"),
    ],
)
def test_ensure_quarto_returns_a_working_executable_of_the_required_version(
    local_quarto_sources, tmp_path, monkeypatch, machine, system_version, expected_origin
):
    write_stub_quarto(tmp_path / "system", system_version, "system")
    monkeypatch.setenv("PATH", str(tmp_path / "system"), prepend=os.pathsep)
    monkeypatch.setattr(quarto.platform, "machine", lambda: machine)
    output = subprocess.check_output([quarto.ensure_quarto(), "render", "a page.ipynb"], text=True)
    assert output.splitlines() == [expected_origin, "render", "a page.ipynb"]


def test_failed_step_stops_only_its_own_sequence_and_fails_the_task(monkeypatch, capfd):
    monkeypatch.setattr(tasks, "SCRIPT_DIRECTORY", Path(sys.executable).parent)
    parallel = tasks.Parallel(["no_such_module", "this"], ["platform", "calendar 2000"])
    with pytest.raises(SystemExit, match=r"^Failed: no_such_module$"):
        tasks.run_in_parallel(parallel)
    output = capfd.readouterr().out
    assert "January" in output
    assert "== this" not in output
