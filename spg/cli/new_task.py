import shlex
import sys

from spg.authoring.new_task import new_task
from spg.cli.arguments import Parser


def run(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="the task's name, as --task will take it")
    parser.add_argument("--out", metavar="DIR", help="the plugin's folder; by default spg-NAME")
    given = parser.parse_args(parser.argv)
    folder = shlex.quote(str(new_task(given.name, given.out)))
    train = f"spg train --task {given.name} --algo apg"
    steps = f"cd {folder}", 'pip install -e ".[test]"', "pytest", train
    print(f"Wrote {folder}. Its task.py is yours to change. Next:", file=sys.stderr)
    print("\n".join(f"  {step}" for step in steps), file=sys.stderr)
