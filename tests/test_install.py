"""The package works away from the checkout, with only the dependencies that it declares."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]

FIT_SCRIPT = """
import sys, nlk
assert nlk.__file__.startswith(sys.prefix), nlk.__file__
assert nlk.learn(nlk.paper.bar()).is_stable
assert nlk.assemble_lattice([(nlk.paper.constant_kernel(), 1.0)]).stable_time_step > 0
print(nlk.measures.group_velocity_error(nlk.paper.fit(), nlk.paper.bar()))
"""


def run_command(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_wheel(source):
    run_command(sys.executable, "-m", "build", "--wheel", cwd=source)
    return next((source / "dist").glob("*.whl"))


def create_git_url(source):
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    run_command("git", "init", cwd=source)
    run_command("git", "add", ".", cwd=source)
    run_command("git", *author, "commit", "--no-gpg-sign", "-m", "Snapshot", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    environment = tmp_path_factory.mktemp("environment")
    run_command(sys.executable, "-m", "venv", ".", cwd=environment)
    return environment / "bin" / "python"


@pytest.mark.parametrize("make_requirement", [build_wheel, create_git_url])
def test_installed_package_runs_with_core_dependencies(make_requirement, python, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "nlk", source / "nlk")
    for name in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(ROOT / name, source)
    run_command(python, "-m", "pip", "uninstall", "--yes", "nlk", cwd=tmp_path)
    run_command(python, "-m", "pip", "install", make_requirement(source), cwd=tmp_path)
    assert float(run_command(python, "-I", "-c", FIT_SCRIPT, cwd=tmp_path)) <= 0.08
