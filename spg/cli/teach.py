from spg.cli.arguments import Parser
from spg.options import fields_of
from spg.teaching.asking import AskOptions
from spg.teaching.teach import TeachOptions, teach


def run(parser: Parser) -> None:
    parser.epilog = "Any flag of spg train, such as --train or --dev, may follow INPUT."
    parser.add_argument("MODEL", help="the folder that training wrote")
    parser.add_argument("INPUT", help="a file or a folder")
    parser.add_argument("--out", required=True, metavar="DIR", help="for the model and the answers")
    parser.add_settings(
        "teach", "the questions", fields_of(AskOptions) | fields_of(TeachOptions), {}
    )
    given, settings = parser.parse_for_training()
    teach(given.MODEL, given.INPUT, given.out, **settings)
