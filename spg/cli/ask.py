from spg.cli.arguments import Parser, load_model
from spg.options import fields_of
from spg.teaching.asking import AskOptions, ask


def run(parser: Parser) -> None:
    parser.add_model()
    parser.add_argument("input", metavar="INPUT", help="a file, a folder, or - for standard input")
    parser.add_argument("--feedback", required=True, metavar="FILE", help="where answers are added")
    parser.add_settings("ask", "the questions", fields_of(AskOptions), {})
    given, settings = parser.parse_with_settings()
    ask(load_model(given), given.input, given.feedback, **settings)
