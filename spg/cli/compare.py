import json

from spg.analysis.significance import compare
from spg.cli.arguments import Parser
from spg.console import figure, table
from spg.reporting.significance import RESAMPLES


def run(argv: list[str]) -> None:
    parser = Parser("compare")
    parser.add_argument("--task", required=True, help="the task whose format and scores apply")
    parser.add_argument("gold", metavar="GOLD")
    parser.add_argument("a", metavar="PREDICTED_A")
    parser.add_argument("b", metavar="PREDICTED_B", help="the difference is B's score less A's")
    parser.add_argument("--score", metavar="NAME", help="by default the task's main score")
    parser.add_argument(
        "--resamples", type=int, default=RESAMPLES, metavar="N", help=f"[{RESAMPLES}]"
    )
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="[1]")
    parser.add_plugin()
    parser.add_json()
    given, settings = parser.parse_with_settings(argv)
    own = {"score": given.score, "resamples": given.resamples, "seed": given.seed}
    result = compare(given.task, given.gold, given.a, given.b, **own, **settings)
    rows = [
        (f"{result['score']} of A", figure(result["a"])),
        (f"{result['score']} of B", figure(result["b"])),
        ("B - A", f"{result['delta']:+.2f}"),
        *([("better", result["better"].upper())] if result["better"] else []),
        ("95% interval", "{:+.2f} to {:+.2f}".format(*result["interval"])),
        ("p, two-sided", f"{result['p_value']:.2g}"),
        ("sentences", figure(result["sentences"])),
    ]
    print(json.dumps(result) if given.json else table(rows))
