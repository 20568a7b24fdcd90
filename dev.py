"""Run things in an environment of this checkout's own, which is made at first need.

python dev.py autotok ARGUMENTS    the command, on the plain install (.venv)
python dev.py test [ARGUMENTS]     pytest on the package and the plugins (.venv-test)
python dev.py lint                 ruff on all code; import-linter and strict mypy on the source (.venv-test)
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("autotok needs Python 3.11 or later.")

import tomllib

ROOT = Path(__file__).resolve().parent
PLUGINS = sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))


def with_test_extra(project):
    metadata = tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return f"{project}[test]" if "test" in metadata.get("optional-dependencies", {}) else str(project)


def environment(name, projects, requirement=str):
    """The interpreter of an environment with these projects installed as editable."""
    home = ROOT / name
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    wanted = hashlib.sha256(b"".join((project / "pyproject.toml").read_bytes() for project in projects)).hexdigest()
    stamp = home / "installed"
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing into {name} ...", file=sys.stderr)
        venv.create(home, with_pip=True)
        editable = [word for project in projects for word in ("-e", requirement(project))]
        run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *editable, stdout=sys.stderr)
        stamp.write_text(wanted)
    return python


def run(*command, **options):
    if status := subprocess.run(command, **options).returncode:
        sys.exit(status)


def main(command=None, *arguments):
    if command == "autotok":
        run(environment(".venv", [ROOT]), "-m", "autotok", *arguments)
    elif command in ("test", "lint"):
        python = environment(".venv-test", [ROOT, *PLUGINS], with_test_extra)
        if command == "test":
            run(python, "-m", "pytest", "-q", "-n", "auto", *arguments, cwd=ROOT)
        else:
            run(python, "-m", "ruff", "check", cwd=ROOT)
            run(python, "-m", "ruff", "format", "--check", cwd=ROOT)
            run(python.with_name("lint-imports"), "--no-cache", cwd=ROOT)
            packages = [path.parent for plugin in PLUGINS for path in plugin.glob("autotok_*/__init__.py")]
            run(python, "-m", "mypy", "autotok", *packages, cwd=ROOT)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
