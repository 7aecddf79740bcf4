from spg.cli.arguments import Parser, print_scores
from spg.model.scoring import score


def run(argv: list[str]) -> None:
    parser = Parser("score")
    parser.add_argument("--task", required=True, help="the task whose format and scores apply")
    parser.add_argument("gold", metavar="GOLD")
    parser.add_argument("predicted", metavar="PREDICTED")
    parser.add_plugin()
    parser.add_json()
    parser.add_reading()
    parser.add_task_settings(argv)
    given = parser.parse_args(argv)
    scores = score(given.task, given.gold, given.predicted, **parser.settings(given))
    print_scores(scores, given.json)
