"""UDPipe 1's greedy parser, on gold UPOS tags."""

from pathlib import Path

from command import main
from ufal import udpipe


def sentences(file: Path) -> udpipe.Sentences:
    reader, result = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(file.read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        result.append(sentence)
    return result


def train(data: Path, dev: Path, model: Path, quick: bool) -> None:
    options = "embedding_feats=0;use_gold_tags=1"
    if quick:
        options += ";iterations=1;transition_oracle=static;structured_interval=0"
    weights = udpipe.Trainer.train(
        "morphodita_parsito", sentences(data), sentences(dev), "none", "none", options
    )
    (model / "model").write_bytes(weights)


def parse(model: Path, source: Path, output: Path) -> None:
    loaded = udpipe.Model.load(str(model / "model"))
    pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.NONE, "beam_search=1", "conllu")
    output.write_text(pipeline.process(source.read_text("utf-8")), "utf-8")


main(train, parse)
