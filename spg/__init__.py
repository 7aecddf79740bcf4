"""Structured prediction by imitation learning and policy gradient. docs/api.md lists the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spg.analysis.analyzing import analyze as analyze
    from spg.analysis.significance import compare as compare
    from spg.analysis.sweeps.running import sweep as sweep
    from spg.authoring.checking import check as check
    from spg.authoring.tracing import trace as trace
    from spg.core.arrays import Bools as Bools
    from spg.core.arrays import Floats as Floats
    from spg.core.arrays import Ints as Ints
    from spg.core.arrays import compiled as compiled
    from spg.core.arrays import padded as padded
    from spg.core.errors import InputError as InputError
    from spg.core.errors import Location as Location
    from spg.core.errors import SpgError as SpgError
    from spg.core.example import Example as Example
    from spg.core.example import Sentence as Sentence
    from spg.core.format import MAX_DOCUMENT_WORDS as MAX_DOCUMENT_WORDS
    from spg.core.format import MAX_WORDS as MAX_WORDS
    from spg.core.format import Block as Block
    from spg.core.format import Confidences as Confidences
    from spg.core.format import Format as Format
    from spg.core.format import Line as Line
    from spg.core.format import ReadOptions as ReadOptions
    from spg.core.growth import Origins as Origins
    from spg.core.hooks import hookimpl as hookimpl
    from spg.core.mdp import MDP as MDP
    from spg.core.mdp import State as State
    from spg.core.oracle import DynamicOracle as DynamicOracle
    from spg.core.oracle import Guide as Guide
    from spg.core.oracle import Oracle as Oracle
    from spg.core.oracle import OracleKind as OracleKind
    from spg.core.policy import Encoder as Encoder
    from spg.core.policy import Policy as Policy
    from spg.core.policy import TokenVectors as TokenVectors
    from spg.core.policy import Visits as Visits
    from spg.core.reward import FunctionReward as FunctionReward
    from spg.core.reward import Metric as Metric
    from spg.core.reward import Part as Part
    from spg.core.reward import Reward as Reward
    from spg.core.settings import PolicyOptions as PolicyOptions
    from spg.core.settings import setting as setting
    from spg.core.tally import Tally as Tally
    from spg.core.task import Companion as Companion
    from spg.core.task import Segmenter as Segmenter
    from spg.core.task import Splits as Splits
    from spg.core.task import Task as Task
    from spg.model.model import Model as Model
    from spg.model.results import Document as Document
    from spg.model.results import Result as Result
    from spg.model.results import Word as Word
    from spg.model.scoring import score as score
    from spg.model.storage import load as load
    from spg.plain.jsonl import JsonLines as JsonLines
    from spg.plain.task import PlainTask as PlainTask
    from spg.programs.language import Constant as Constant
    from spg.programs.language import Program as Program
    from spg.programs.task import ProgramTask as ProgramTask
    from spg.registry import catalogue as catalogue
    from spg.trainers.base import Trainer as Trainer
    from spg.trainers.batch import Batch as Batch
    from spg.training.train import train as train

__version__ = "0.1.0"

# Names are imported on first use, so that `spg --help` loads neither torch nor numpy.
_EXPORTS = {
    "analysis.analyzing": "analyze",
    "analysis.significance": "compare",
    "analysis.sweeps.running": "sweep",
    "core.arrays": "Bools Floats Ints compiled padded",
    "core.errors": "InputError Location SpgError",
    "core.example": "Example Sentence",
    "core.format": "MAX_DOCUMENT_WORDS MAX_WORDS Block Confidences Format Line ReadOptions",
    "core.growth": "Origins",
    "core.hooks": "hookimpl",
    "core.mdp": "MDP State",
    "core.oracle": "DynamicOracle Guide Oracle OracleKind",
    "core.policy": "Encoder Policy TokenVectors Visits",
    "core.reward": "FunctionReward Metric Part Reward",
    "core.settings": "PolicyOptions setting",
    "core.tally": "Tally",
    "core.task": "Companion Segmenter Splits Task",
    "authoring.checking": "check",
    "plain.jsonl": "JsonLines",
    "plain.task": "PlainTask",
    "programs.language": "Constant Program",
    "programs.task": "ProgramTask",
    "authoring.tracing": "trace",
    "model.model": "Model",
    "model.results": "Document Result Word",
    "registry": "catalogue",
    "model.scoring": "score",
    "model.storage": "load",
    "training.train": "train",
    "trainers.base": "Trainer",
    "trainers.batch": "Batch",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'spg' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"spg.{_HOMES[name]}"), name)
        return value
