"""Turn files into queries, results, judgements and vectors. docs/inputs.md gives the rules."""

from evaldrift.readers.describing import describe
from evaldrift.readers.formats.npy import read_vectors
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.shapes.rankings import read_qrels
from evaldrift.readers.shapes.results import read_results, read_systems
from evaldrift.readers.traffic.reranker_scores import read_reranker_scores
from evaldrift.readers.traffic.steps import read_traffic
from evaldrift.readers.traffic.window import NoTimestamps

__all__ = [
    "NoTimestamps",
    "ReadOptions",
    "describe",
    "read_eval",
    "read_qrels",
    "read_reranker_scores",
    "read_results",
    "read_systems",
    "read_traffic",
    "read_vectors",
]
