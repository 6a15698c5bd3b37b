"""Each way of installing gives a `quietfix` that works away from the checkout. Dependencies are borrowed, offline."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.cli import MANAGE, Cli
from tests.support.running import Person, Up

pytestmark = pytest.mark.stack


class Installed(Cli):
    def command(self, *arguments):
        return [str(self.home.parent / "venv/bin/quietfix"), *map(str, arguments)]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_project(folder):
    for name in ("tracker", "templates"):
        shutil.copytree(MANAGE.parent / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(MANAGE.parent / name, folder)
    return folder


def as_a_wheel(project):
    run(sys.executable, "-m", "build", "--no-isolation", project)
    return next(project.glob("dist/*.whl"))


def as_a_repository(project):
    git = ["git", "-C", project, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "All of it"]):
        run(*git, *arguments, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull})
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [as_a_wheel, as_a_repository])
def test_an_installed_copy_serves_the_example(package, tmp_path):
    project, python = copy_of_the_project(tmp_path / "project"), tmp_path / "venv/bin/python"
    venv.create(tmp_path / "venv", symlinks=True)
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    # A folder named in a .pth file is searched, but its own .pth files, which lead to the checkout, are not read.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", *offline, package(project), cwd=tmp_path)
    shutil.rmtree(project)
    assert run(python, "-c", "import tracker; print(tracker.__file__)", cwd=tmp_path).startswith(str(packages))

    with Up(Installed(tmp_path / "home"), "--demo", cwd=tmp_path) as up:
        person = Person(up.url)
        page = person.sign_in("admin@example.com", up.password).text
        assets = re.findall(r'"(/static/[^"]+)"', page)
        assert {person.get(path).status_code for path in assets} == {200}
        assert "str.translate" in person.get("/queue/").text
