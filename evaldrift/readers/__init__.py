"""Turn files into queries, results, judgements and vectors. docs/inputs.md gives the rules.

`formats` opens any file as rows, `queries` and `fields` find things in a row, and `evalset`,
`production`, `results` and `rankings` build the records.
"""

from evaldrift.readers.describing import describe
from evaldrift.readers.evalset import read_eval
from evaldrift.readers.names import score_name
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.production import read_production, read_reranker_scores
from evaldrift.readers.rankings import read_qrels
from evaldrift.readers.results import read_results
from evaldrift.readers.vectors import read_vectors
from evaldrift.readers.windows import NoTimestamps
from evaldrift.readers.writing import write_like

__all__ = [
    "NoTimestamps",
    "ReadOptions",
    "describe",
    "read_eval",
    "read_production",
    "read_qrels",
    "read_reranker_scores",
    "read_results",
    "read_vectors",
    "score_name",
    "write_like",
]
