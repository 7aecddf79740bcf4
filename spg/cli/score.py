from spg.cli.arguments import Parser, score_tables, show
from spg.model.scoring import score


def run(parser: Parser) -> None:
    parser.add_shared("--task", "gold")
    parser.add_argument("predicted", metavar="PREDICTED")
    parser.add_shared("--plugin", "--by-label", "--json")
    given, settings = parser.parse_with_settings()
    scores = score(given.task, given.gold, given.predicted, by_label=given.by_label, **settings)
    show(given, scores, *score_tables(scores))
