"""UDPipe 1's greedy parser: on gold UPOS tags, or after its tokeniser and tagger."""

from pathlib import Path

from command import main
from ufal import udpipe


def sentences(file: Path) -> udpipe.Sentences:
    reader, result = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(file.read_text("utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        result.append(sentence)
    return result


def train(data: Path, dev: Path, model: Path, quick: bool, from_text: bool = False) -> None:
    options = "embedding_feats=0;use_gold_tags=1"
    steps = ("epochs=1", "iterations=1") if quick else ("", "")
    if quick:
        options += ";iterations=1;transition_oracle=static;structured_interval=0"
    weights = udpipe.Trainer.train(
        "morphodita_parsito",
        sentences(data),
        sentences(dev),
        *(steps if from_text else ("none", "none")),
        options,
    )
    (model / "model").write_bytes(weights)


def parse(model: Path, source: Path, output: Path, from_text: bool = False) -> None:
    loaded = udpipe.Model.load(str(model / "model"))
    steps = ("tokenize", udpipe.Pipeline.DEFAULT) if from_text else ("conllu", udpipe.Pipeline.NONE)
    pipeline = udpipe.Pipeline(loaded, *steps, "beam_search=1", "conllu")
    output.write_text(pipeline.process(source.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main(train, parse)
