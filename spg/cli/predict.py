from spg.cli.arguments import Parser, load_model


def run(argv: list[str]) -> None:
    parser = Parser("predict")
    parser.add_model()
    parser.add_argument("input", metavar="INPUT", help="a file, a folder, or - for standard input")
    parser.add_argument("-o", "--output", metavar="FILE", help="by default standard output")
    parser.add_argument("--beam", type=int, default=1, metavar="N", help="beam width; 1 is greedy")
    parser.add_argument("--nbest", type=int, metavar="K", help="write K distinct outputs for each")
    parser.add_argument("--keep", action="store_true", help="fill in only what the input leaves _")
    parser.add_argument("--confidence", action="store_true", help="write each part's probability")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="processes of one thread")
    given, settings = parser.parse_with_settings(argv)
    if given.jobs > 1 and given.threads not in (None, 1):
        parser.error("each of several --jobs has one thread, so drop --threads")
    given.threads = 1 if given.jobs > 1 else given.threads
    load_model(given).predict_file(
        given.input,
        given.output,
        beam=given.beam,
        nbest=given.nbest,
        keep=given.keep,
        confidence=given.confidence,
        jobs=given.jobs,
        **settings,
    )
