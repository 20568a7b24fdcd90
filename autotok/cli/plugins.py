"""plugins: lists the model types with their classes."""

import json
from argparse import ArgumentParser, Namespace

from autotok.cli import Run
from autotok.cli.terminal import print_table
from autotok.registry.mapping import unknown_model_type
from autotok.registry.survey import survey


def plugins(parser: ArgumentParser) -> Run:
    parser.add_argument("model_types", nargs="*", metavar="MODEL_TYPE", help="list only these")
    parser.add_argument("--json", action="store_true", help="print a list of objects")

    def run(options: Namespace) -> None:
        offers = [offer for offer in survey() if offer.model_type in (options.model_types or [offer.model_type])]
        for model_type in set(options.model_types) - {offer.model_type for offer in offers}:
            raise unknown_model_type(model_type)
        if options.json:
            print(json.dumps([offer._asdict() for offer in offers], indent=2))
            return
        rows = [["model type", "slow class", "fast class", "distribution", "state"]]
        for *cells, state, detail in offers:
            rows.append([cell or "-" for cell in (*cells, f"{state}: {detail}" if detail else state)])
        print_table(rows, "<<<<<")

    return run
