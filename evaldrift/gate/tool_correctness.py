"""How well the tools that were called match those that were expected.

The score is the F1 of the two lists, as in Ragas's ToolCallF1, so a missing call and a needless one
both count, and order does not. It departs from Ragas in giving part credit: the name counts as
much as each argument that is expected. Arguments that are not expected are not looked at.
"""

from collections.abc import Sequence
from typing import Any

from evaldrift.records import ToolCall


def tool_correctness(called: Sequence[ToolCall], expected: Sequence[ToolCall]) -> float:
    from scipy.optimize import linear_sum_assignment

    if not called or not expected:
        return float(len(called) == len(expected))
    credits = [[_credit(call, wanted) for wanted in expected] for call in called]
    pairs = zip(*linear_sum_assignment(credits, maximize=True), strict=True)
    return 2 * sum(credits[i][j] for i, j in pairs) / (len(called) + len(expected))


def _credit(call: ToolCall, wanted: ToolCall) -> float:
    if call.name.casefold() != wanted.name.casefold():
        return 0.0
    right = sum(
        _comparable(call.arguments.get(name)) == _comparable(value)
        for name, value in wanted.arguments.items()
    )
    return (1 + right) / (1 + len(wanted.arguments))


def _comparable(value: Any) -> Any:
    """Letter case and spacing do not count, and 2, 2.0 and "2" are one value."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_comparable, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).casefold().split())
