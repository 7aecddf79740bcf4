from collections import Counter

from spg.authoring.checking import BUDGET, run_checks
from spg.cli.arguments import Parser
from spg.console import inert
from spg.model.hardware import set_threads
from spg.registry import registry


def run(argv: list[str]) -> int:
    parser = Parser("check")
    parser.add_argument("task", metavar="TASK", help="a task's name, or a Python file")
    parser.add_argument("--data", help="a corpus to use in place of the task's sample")
    parser.add_argument(
        "--budget",
        type=int,
        default=BUDGET,
        metavar="N",
        help=f"the most states to search for one example [{BUDGET}]",
    )
    parser.add_argument("--encoder", help="the encoder of the network that is checked")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads")
    parser.add_plugin()
    for word in argv:
        if word.endswith(".py") and not word.startswith("-"):
            registry().add_file(word)
    given, settings = parser.parse_with_settings(argv)
    set_threads(given.threads)

    settings |= {"encoder": given.encoder, "plugin": given.plugin}
    statuses: Counter[str] = Counter()
    for result in run_checks(given.task, given.data, budget=given.budget, **settings):
        print(inert(str(result)), flush=True)
        statuses[result.status] += 1
    print("\n" + ", ".join(f"{count} {status}" for status, count in statuses.items()))
    return 1 if statuses["failed"] else 0
