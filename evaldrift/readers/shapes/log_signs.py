"""Tell that a file which was given as the eval set may be a production log.

Reports quote eval queries. So a log that is given as `eval` by mistake must be noticed.
"""

import re
from collections.abc import Iterable, Sequence

from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded
from evaldrift.readers.fields import Row
from evaldrift.records import EvalQuery
from evaldrift.text.masking import mask_personal

_IDENTITY_FIELDS = folded(field_names.USER, field_names.CONVERSATION, field_names.TRACE)
# Eval sets that tools export say when each row was made.
_TIME_FIELDS = folded(field_names.TIME) - folded(["created_at", "created"])
_LOG_NAME = re.compile(r"(?<![a-z])(prod(uction)?|logs?|traffic|traces?)(?![a-z])[^/]*$", re.I)
_EVAL_NAME = re.compile(r"^(evals?|golden)(?![a-z])", re.I)
_MOST_REPEATED = 0.1  # of the queries
_MOST_PERSONAL = 0.05  # of the queries; a few tests of the handling of addresses are ordinary
_MOST_READ = 500


def may_be_log(queries: Sequence[EvalQuery], rows: Iterable[Row], names: Iterable[str]) -> bool:
    """`rows` holds the first row of each of its files, and `names` holds their names."""
    if _is_labelled(queries):
        return False
    fields = {field for row in rows for field in _fields_of(row)}
    if fields & (_IDENTITY_FIELDS | _TIME_FIELDS) or any(map(field_names.RATING.fullmatch, fields)):
        return True
    if "createdat" in fields and fields.isdisjoint(folded(field_names.ONLY_IN_TESTS)):
        return True
    if any(map(_LOG_NAME.search, names)):
        return True
    texts = [query.text for query in queries[:_MOST_READ]]
    if len(set(texts)) < (1 - _MOST_REPEATED) * len(texts):
        return True
    return sum(text != mask_personal(text) for text in texts) > max(_MOST_PERSONAL * len(texts), 1)


def seems_swapped(queries: Sequence[EvalQuery], prod_names: Iterable[str]) -> bool:
    """Whether `prod` is named like an eval set, and the eval set has no labels."""
    return any(map(_EVAL_NAME.search, prod_names)) and not _is_labelled(queries)


def _fields_of(row: Row) -> set[str]:
    """Return the row's field names, and those under `metadata` that say whose the row is."""
    nested = [key.rpartition(".")[2] for key in row]
    for key, value in row.items():
        if fold(key) in field_names.METADATA and isinstance(value, dict):
            nested += map(str, value)
    return {*folded(row), *(folded(nested) & _IDENTITY_FIELDS)}


def _is_labelled(queries: Sequence[EvalQuery]) -> bool:
    """Someone has gone through most of the rows, which nobody does to a log."""
    labelled = sum(bool(x.relevant or x.reference_contexts or x.cluster) for x in queries)
    return 2 * labelled > len(queries)
