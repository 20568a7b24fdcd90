"""validate: runs the checks, and prints their findings."""

import tomllib
from argparse import ArgumentParser, Namespace
from pathlib import Path

from autotok.cli import Run, reports
from autotok.cli.terminal import print_commands, wants_color
from autotok.errors import ConfigError
from autotok.files.source import Source
from autotok.validation.checks import CHECKS
from autotok.validation.runner import chosen_checks, validate_paths


def validate(parser: ArgumentParser) -> Run:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a folder, a tree of folders, one file or a hub id")
    parser.add_argument("--format", choices=("text", "json", "github", "sarif"), default="text")
    parser.add_argument("--baseline", metavar="BASE", help="report only the findings that this folder or hub id lacks")
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    parser.add_argument(
        "--select", action="append", metavar="CODES", help="codes, their prefixes or names, with commas"
    )
    parser.add_argument("--ignore", action="append", metavar="CODES", default=[], help="the same, to leave out")
    parser.add_argument("--list", action="store_true", help="list the chosen checks, and run none")

    def run(options: Namespace) -> int:
        if not options.paths and not options.list:
            parser.error("give at least one PATH")
        project = {} if options.select else _project_settings()
        checks = chosen_checks(options.select or project.get("select"), [*project.get("ignore", ()), *options.ignore])
        if options.list:
            width = max(len(check.name) for check in CHECKS)
            print("\n".join(f"{c.code}  {c.severity:7}  {c.name:{width}}  {c.summary}" for c in checks))
            return 0
        findings, inherited = validate_paths(options.paths, checks, options.baseline)
        if options.format == "text":
            print(reports.as_text(findings, wants_color(), inherited))
        elif options.format == "json":
            print(reports.as_json(findings))
        elif options.format == "sarif":
            print(reports.as_sarif(findings))
        elif findings:
            print_commands(reports.as_github(findings))
        failing = ("error", "warning") if options.strict else ("error",)
        return int(any(finding.severity in failing for finding in findings))

    return run


def _project_settings() -> dict[str, list[str]]:
    """`[tool.autotok]` of the nearest pyproject.toml that has it, from the working directory upwards."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if not path.is_file() or not (source := Source.read(path)).raw:
            continue
        try:
            tools = tomllib.loads(source.text()).get("tool")
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ConfigError(path, f"not valid TOML ({error})", "Correct it.") from None
        if isinstance(tools, dict) and (settings := tools.get("autotok")) is not None:
            for key, value in settings.items() if isinstance(settings, dict) else [("", None)]:
                if key not in ("select", "ignore") or not isinstance(value, list):
                    cause = f"[tool.autotok] takes the lists `select` and `ignore`, and has {key} = {value!r:.60}"
                    raise ConfigError(path, cause, 'Write, for example, ignore = ["AT608"].')
            return dict(settings)
    return {}
