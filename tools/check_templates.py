"""Check what autotok makes of chat templates: python tools/check_templates.py TEMPLATE.jinja...

It prints each case that is not right, and then counts the templates by their worst outcome.
"""

import argparse
import importlib
import sys
import warnings
from collections import Counter
from pathlib import Path

OUTCOMES = ("right", "error", "wrong")
MODULES = ("masks", "stops", "replies", "dialects", "forging", "rows", "bridges")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("templates", nargs="+", type=Path)
    parser.add_argument("--only", choices=MODULES, action="append")
    options = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    warnings.simplefilter("ignore")
    counts = Counter()
    for path in options.templates:
        worst, template = {}, path.read_text(encoding="utf-8")
        for module in options.only or MODULES:
            for check, case, outcome, detail in importlib.import_module(f"template_checks.{module}").verdicts(template):
                worst[check] = max(worst.get(check, outcome), outcome, key=OUTCOMES.index)
                if outcome != "right":
                    print(f"{path.stem}, {check}, {case}: {outcome}: {detail:.300}")
        counts.update(worst.items())
    for check in dict.fromkeys(check for check, _ in counts):
        print(f"{check}:", ", ".join(f"{counts[check, outcome]} {outcome}" for outcome in OUTCOMES))
    return any(outcome == "wrong" for _, outcome in counts)


if __name__ == "__main__":
    raise SystemExit(main())
