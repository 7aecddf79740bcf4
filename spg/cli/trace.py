from spg.cli.arguments import Parser, load_model
from spg.console import inert


def run(parser: Parser) -> None:
    parser.add_model()
    parser.add_argument("input", metavar="INPUT", help="a file, with or without gold, or -")
    parser.add_number("--sentence", "which one, from 1")
    parser.add_number("--top", "actions to show a step", "K")
    given, settings = parser.parse_with_settings()
    from spg.authoring.tracing import trace

    shown = str(trace(load_model(given), given.input, **settings))
    print("\t".join(map(inert, shown.split("\t"))))  # The output's columns keep their tabs.
