from spg.cli.arguments import Parser, load_model, print_scores


def run(argv: list[str]) -> None:
    parser = Parser("evaluate")
    parser.add_model()
    parser.add_argument("gold", metavar="GOLD", help="a file or a folder")
    parser.add_argument("--beam", type=int, default=1, metavar="N", help="beam width; 1 is greedy")
    parser.add_by_label()
    parser.add_json()
    given, settings = parser.parse_with_settings(argv)
    scores = load_model(given).evaluate(
        given.gold, beam=given.beam, by_label=given.by_label, **settings
    )
    print_scores(scores, given.json)
