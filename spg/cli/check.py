from collections import Counter

from spg.authoring.checking import BUDGET, run_checks
from spg.cli.arguments import Parser
from spg.console import inert
from spg.model.hardware import set_threads
from spg.registry import registry


def run(parser: Parser) -> int:
    parser.add_argument("task", metavar="TASK", help="a task's name, or a Python file")
    parser.add_argument("--data", help="a corpus to use in place of the task's sample")
    parser.add_number("--budget", f"the most states to search for one example [{BUDGET}]")
    parser.add_argument("--encoder", help="the encoder of the network that is checked")
    parser.add_shared("--threads", "--plugin")
    for word in parser.argv:
        if word.endswith(".py") and not word.startswith("-"):
            registry().add_file(word)
    given, settings = parser.parse_with_settings()
    set_threads(given.threads)

    settings |= {"data": given.data, "encoder": given.encoder, "plugin": given.plugin}
    statuses: Counter[str] = Counter()
    for result in run_checks(given.task, **settings):
        print(inert(str(result)), flush=True)
        statuses[result.status] += 1
    print("\n" + ", ".join(f"{count} {status}" for status, count in statuses.items()))
    return 1 if statuses["failed"] else 0
