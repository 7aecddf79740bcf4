from spg.cli.arguments import Parser, print_scores
from spg.model.scoring import score


def run(argv: list[str]) -> None:
    parser = Parser("score")
    parser.add_argument("--task", required=True, help="the task whose format and scores apply")
    parser.add_argument("gold", metavar="GOLD")
    parser.add_argument("predicted", metavar="PREDICTED")
    parser.add_plugin()
    parser.add_by_label()
    parser.add_json()
    given, settings = parser.parse_with_settings(argv)
    scores = score(given.task, given.gold, given.predicted, by_label=given.by_label, **settings)
    print_scores(scores, given.json)
