"""Install Quarto and KaTeX into the virtual environment, on every platform and without root."""

import asyncio
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pooch
import rattler
from rattler.package_streaming import download_and_extract
from rattler.shell import ActivationVariables, Shell, activate

QUARTO_VERSION_PREFIX = "1.9."  # The site's styles and scripts depend on this version's HTML.
RELEASES_URL = "https://github.com/quarto-dev/quarto-cli/releases/download"
# conda-forge has no build for Linux on ARM.
ARM_RELEASE_PATH = "v1.9.38/quarto-1.9.38-linux-arm64.tar.gz"
KATEX_SPEC = "katex ==0.16.9"
QUARTO_DIRECTORY = Path(sys.prefix, "quarto")
KATEX_DIRECTORY = Path(sys.prefix, "katex")


def find_system_quarto() -> Path | None:
    """Return the Quarto executable on the PATH, if there is one of the required version."""
    executable = shutil.which("quarto")
    if executable is None:
        return None
    version = subprocess.run([executable, "--version"], capture_output=True, text=True).stdout
    return Path(executable) if version.startswith(QUARTO_VERSION_PREFIX) else None


def install_arm_release() -> Path:
    """Download Quarto for Linux on ARM, unless it is cached, and return its executable."""
    pooch.retrieve(
        f"{RELEASES_URL}/{ARM_RELEASE_PATH}",
        known_hash=None,
        fname=Path(ARM_RELEASE_PATH).name,
        path=QUARTO_DIRECTORY,
        processor=pooch.Untar(extract_dir="release"),
    )
    return next(QUARTO_DIRECTORY.glob("release/*/bin/quarto"))


def write_conda_launcher() -> Path:
    """Write a shell script that activates Quarto's conda environment and then runs Quarto."""
    variables = ActivationVariables(current_path=os.environ["PATH"].split(os.pathsep))
    if os.name == "nt":
        launcher = QUARTO_DIRECTORY / "run.bat"
        activation = activate(QUARTO_DIRECTORY, variables, Shell.cmd_exe).script
        script = f"@echo off\nchcp 65001 >nul\n{activation}\nquarto %*\n"  # 65001 is UTF-8.
    else:
        launcher = QUARTO_DIRECTORY / "run.sh"
        activation = activate(QUARTO_DIRECTORY, variables, Shell.bash).script
        script = f'#!/usr/bin/env bash\n{activation}\nexec quarto "$@"\n'
    launcher.write_text(script, encoding="utf-8")
    launcher.chmod(0o755)
    return launcher


def install_conda_package() -> Path:
    """Install Quarto from conda-forge, unless it is installed, and return its launcher."""
    if not any(QUARTO_DIRECTORY.glob("conda-meta/quarto-*")):
        solving = rattler.solve(
            ["conda-forge"],
            [f"quarto {QUARTO_VERSION_PREFIX}*"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        records = asyncio.run(solving)
        asyncio.run(rattler.install(records, QUARTO_DIRECTORY, show_progress=False))
    return write_conda_launcher()


def ensure_quarto() -> Path:
    """Return an executable that runs the required version of Quarto, installing it if necessary."""
    system_quarto = find_system_quarto()
    if system_quarto is not None:
        return system_quarto
    if platform.system() == "Linux" and platform.machine() == "aarch64":
        return install_arm_release()
    return install_conda_package()


def download_katex() -> None:
    """Extract conda-forge's KaTeX package into `KATEX_DIRECTORY`.

    Installing it would also install Node.js and create a symbolic link, which Windows refuses.
    """
    query = rattler.Gateway().query(["conda-forge"], ["noarch"], [KATEX_SPEC], recursive=False)
    records_by_source = asyncio.run(query)
    record = next(record for records in records_by_source for record in records)
    asyncio.run(download_and_extract(rattler.Client(), record.url, KATEX_DIRECTORY, record.sha256))


def copy_katex(site_directory: Path) -> None:
    """Copy KaTeX into the site, so that equations render without a network."""
    package_directory = KATEX_DIRECTORY / "lib/node_modules/katex"
    if not (package_directory / "dist/katex.min.js").exists():
        download_katex()
    shutil.copytree(package_directory / "dist/fonts", site_directory / "katex/fonts")
    for file_name in ("dist/katex.min.js", "dist/katex.min.css", "LICENSE"):
        shutil.copy(package_directory / file_name, site_directory / "katex")
