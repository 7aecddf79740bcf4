import json

from spg.cli.arguments import Parser, load_model
from spg.console import table


def run(argv: list[str]) -> None:
    parser = Parser("analyze")
    parser.add_model()
    parser.add_argument("gold", metavar="GOLD", help="a file or a folder")
    parser.add_argument("--baseline", metavar="MODEL", help="a model to compare with")
    parser.add_argument("--html", metavar="FILE", help="write a page that shows each wrong output")
    parser.add_json()
    given, settings = parser.parse_with_settings(argv)
    if given.html == "-":
        parser.error("--html needs the name of a file")
    from spg.analysis.analyzing import analyze
    from spg.analysis.summary import notes, tables

    model = load_model(given)
    baseline = load_model(given, given.baseline) if given.baseline else None
    summary = analyze(model, given.gold, baseline=baseline, html=given.html, **settings)
    text = "\n\n".join([*map(table, tables(summary)), "\n".join(notes(summary))])
    print(json.dumps(summary) if given.json else text)
