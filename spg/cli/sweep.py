from spg.cli.arguments import Parser, show
from spg.console import inert


def run(parser: Parser) -> None:
    parser.epilog = "Any flag of spg train, after FILE, replaces the file's value for every run."
    parser.add_argument("file", metavar="FILE", help="a TOML file of tasks, methods and seeds")
    parser.add_argument("--out", metavar="DIR", help="by default the file's, or runs/ and its name")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="runs side by side [1]")
    parser.add_argument("--dry-run", action="store_true", help="check the file, and list the runs")
    parser.add_shared("--json")
    if any(word.partition("=")[0] == "--file" for word in parser.argv):
        parser.error("unknown flag --file")
    given, settings = parser.parse_for_training()
    from spg.analysis.sweeps.report import markdown
    from spg.analysis.sweeps.running import sweep

    results = sweep(given.file, jobs=given.jobs, dry_run=given.dry_run, out=given.out, **settings)
    show(given, results, inert(markdown(results)))
