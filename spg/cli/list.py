import json

from spg.cli.arguments import Parser
from spg.console import table
from spg.registry import catalogue, registry


def run(argv: list[str]) -> None:
    parser = Parser("list")
    parser.add_json()
    parser.add_plugin()
    given = parser.parse_args(argv)
    if given.plugin:
        registry().add_file(given.plugin)
    installed = catalogue()
    if given.json:
        print(json.dumps(installed))
        return
    for kind, items in installed.items():
        rows = [[f"  {name}", item["summary"]] for name, item in items.items()]
        print(f"{kind.capitalize()}\n{table(rows, left=2)}\n")
    algorithms = list(installed["algorithms"])
    rows = [
        [name, task["oracle"], *("yes" if a in task["algorithms"] else "-" for a in algorithms)]
        for name, task in installed["tasks"].items()
    ]
    print(table([["Which pairs work", "oracle", *algorithms], *rows], left=2 + len(algorithms)))
