"""An eval set of five clusters, and results for it."""

from tests.running import run


def rows(n=100, **fields):
    """A field is a value, or a function of the row's number."""
    return [
        {"id": f"q{i}", "query": f"question number {i}", "cluster": f"c{i % 5}"}
        | {name: value(i) if callable(value) else value for name, value in fields.items()}
        for i in range(n)
    ]


def gate(results, **settings):
    return run(results=results, model="none", **settings)


def remembered(results, **settings):
    return gate(results, state="state", **settings)
