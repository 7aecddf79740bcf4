from spg.cli.arguments import Parser
from spg.sharing.export import export


def run(parser: Parser) -> None:
    parser.add_argument("MODEL", nargs="+", help="a run's folder; several form a pipeline")
    parser.add_argument("OUT", help="a new folder")
    parser.add_argument("--push", metavar="OWNER/NAME", help="also upload to the Hugging Face Hub")
    parser.add_shared("--plugin")
    given = parser.parse_intermixed_args(parser.argv)
    export(given.MODEL, given.OUT, push=given.push, plugin=given.plugin)
