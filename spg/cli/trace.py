from spg.cli.arguments import Parser, load_model
from spg.console import inert


def run(argv: list[str]) -> None:
    parser = Parser("trace")
    parser.add_model()
    parser.add_argument("input", metavar="INPUT", help="a file, with or without gold, or -")
    parser.add_argument("--sentence", type=int, default=1, metavar="N", help="which one, from 1")
    parser.add_argument("--top", type=int, default=3, metavar="K", help="actions to show a step")
    given, settings = parser.parse_with_settings(argv)
    from spg.authoring.tracing import trace

    model = load_model(given)
    shown = str(trace(model, given.input, sentence=given.sentence, top=given.top, **settings))
    print("\t".join(map(inert, shown.split("\t"))))  # The output's columns keep their tabs.
