"""The ledger of topics, and what users make of them."""

from collections.abc import Sequence

from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, bar, first, fold
from evaldrift.report import Bar, Drift, Entry, Faithfulness, Report, Satisfaction
from evaldrift.wording import (
    NOT_MEASURED,
    amount,
    counted,
    figure,
    judge_title,
    percent,
    queries,
    quoted,
)

_MOST_LEADING, _MOST_MISSING, _MOST_OTHERS = 5, 30, 15
_CHART_TITLES = {"intent": "Intent", "length": "Length in words"}


def missing_line(drift: Drift | None) -> str | None:
    if not drift or not drift.topics or drift.verdict == "fresh":
        return None
    topics = [f"{quoted(t.name)} ({percent(t.share)} of traffic)" for t in drift.topics[:3]]
    more = f"; and {len(drift.topics) - 3} more." if len(drift.topics) > 3 else "."
    return "Missing from the eval set: " + "; ".join(topics) + more


def leading_topics(report: Report, room: int) -> Table | None:
    """Blind spots and missing topics in at most `room` rows, which still add up."""
    drift, room = report.drift, min(room, _MOST_LEADING)
    if drift is None or room < 2:
        return None
    blind = report.satisfaction.blind_spots if report.satisfaction else []
    spots = [x for name in blind for x in _with_status(drift, "covered") if x.name == name]
    missing = _with_status(drift, "missing") if drift.verdict != "fresh" else []
    spots = spots[: room // 2 if missing else room]
    shown = missing[: room - len(spots) - 1]
    table = _topics_table(report, [*spots, *shown])
    rest = sum(x.share for x in missing[len(shown) :]) + (drift.scattered or 0)
    if not (missing and rest > 0):
        return table
    others = len(missing) - len(shown)
    title = f"{counted(others, 'smaller topic')}, and strays" if others else "Scattered queries"
    return _with_rows(table, [[title, percent(rest), "none"]])


def ledger_sections(report: Report) -> list[Section]:
    drift = report.drift
    if drift is None:
        return []
    missing, covered, excused = (
        _with_status(drift, x) for x in ("missing", "covered", "out_of_scope")
    )

    def listing(entries: list[Entry], most: int, *more: list[str]) -> Table:
        rest = entries[most:]
        summed = [[counted(len(rest), "smaller topic"), _share(sum(x.share for x in rest))]] * bool(
            rest
        )
        return _with_rows(_topics_table(report, entries[:most], in_full=True), [*summed, *more])

    sums = []
    if drift.uncovered and drift.uncovered.share:
        sums = [
            ["Scattered queries", _share(drift.scattered or 0)],
            ["Not covered, in all", _share(drift.uncovered.share)],
        ]
    examples = [
        f"{quoted(t.name)}: {quoted(x, 200)}" for t in drift.topics[:10] for x in t.examples
    ]
    retired = [f"{quoted(t.name)}: {queries(t.eval_n)}" for t in drift.retired_topics]
    used = f"all {drift.prod_n:,}"
    if drift.prod_n != drift.prod_total:
        used = f"a random sample of {drift.prod_n:,} of the {drift.prod_total:,}"
    review = "If a topic is misjudged or not the product's job, the `review` command records that."
    return [
        *fold(
            f"Missing topics ({len(missing):,})",
            listing(missing, _MOST_MISSING, *sums),
            Bullets("Examples", examples),
            Paragraph(review * bool(missing)),
            logged=bool(examples),
        ),
        *fold(f"Covered topics ({len(covered):,})", listing(covered, _MOST_OTHERS)),
        *fold(
            f"Out of scope ({percent(drift.out_of_scope)} of all traffic)",
            listing(excused, _MOST_OTHERS),
        ),
        *_satisfaction(report.satisfaction, drift),
        *fold(
            "Eval set against production",
            Paragraph(f"{queries(drift.eval_n, 'eval ')} against {used} production queries."),
            *(_chart(kind, drift.charts[kind]) for kind in _CHART_TITLES if kind in drift.charts),
            Bullets("Eval topics that production no longer asks about", first(retired, 10)),
        ),
    ]


def _with_status(drift: Drift, status: str) -> list[Entry]:
    return [entry for entry in drift.ledger if entry.status == status]


def _share(share: float) -> str:
    return f"{share:.1%}"


def _topics_table(report: Report, entries: Sequence[Entry], *, in_full: bool = False) -> Table:
    raw = bool(report.gate and report.gate.raw_units)
    scored = any(entry.eval_score is not None for entry in entries)
    rated = any(entry.rated for entry in entries)

    def row(entry: Entry) -> list[str]:
        share = (_share if in_full else percent)(entry.share) + " ↑" * bool(entry.rising)
        good = f"{percent(entry.rated_good)} of {entry.rated:,}" if entry.rated else NOT_MEASURED
        nearest = "; ".join(quoted(x.query or x.id, 80) for x in entry.nearest[:2])
        return [
            quoted(entry.name) + " (by `scope`)" * entry.ruled,
            share,
            f"{len(entry.eval_ids):,}" if entry.eval_ids else "none",
            *[amount(entry.eval_score, raw)] * scored,
            *[good] * rated,
            *[nearest] * in_full,
        ]

    head = ["Topic", "Traffic", "Eval queries", *["Eval score"] * scored, *["Rated good"] * rated]
    return Table(head + ["Nearest eval queries"] * in_full, list(map(row, entries)))


def _with_rows(table: Table, rows: list[list[str]]) -> Table:
    padded = [row + [""] * (len(table.head) - len(row)) for row in rows]
    return Table(table.head, [*table.rows, *padded])


def _satisfaction(found: Satisfaction | None, drift: Drift) -> list[Section]:
    if found is None:
        return []
    ratings = link = judged = None
    if found.rated:
        shares = map(percent, (found.overall, found.covered, found.uncovered))
        head = ["Queries rated", "Rated good", "On covered topics", "On uncovered topics"]
        ratings = Table(head, [[f"{found.rated:,} of {drift.prod_n:,}", *shares]])
    if r := found.correlation:
        reading = (
            "tracks" if r.low > 0 else "runs against" if r.high < 0 else "is not shown to track"
        )
        link = Paragraph(
            f"The eval score {reading} users' ratings: across {counted(r.topics, 'topic')}, "
            f"their correlation is {r.r:.2f} (95% interval: {r.low:.2f} to {r.high:.2f})."
        )
    if answers := found.answers:
        parts: dict[str, Faithfulness] = {
            "All production": answers.overall,
            "Covered topics": answers.covered,
            "Uncovered topics": answers.uncovered,
            f"Queries of up to {answers.short_words} words": answers.short,
            "Longer queries": answers.long,
        }
        rows = [[name, figure(x.mean), f"{x.scored:,}"] for name, x in parts.items()]
        rows += [["The eval set", figure(answers.eval_set), ""]] * (answers.eval_set is not None)
        judged = Table(
            ["Answers", f"Faithfulness, by the {judge_title(answers.judge)}", "Scored"], rows
        )
    return fold("Does the score track users?", ratings, link, judged, logged=True)


def _chart(kind: str, bars: list[Bar]) -> Table:
    label = str if kind == "length" else quoted
    rows = [[label(item.label), bar(item.eval_share), bar(item.prod_share)] for item in bars]
    return Table([_CHART_TITLES[kind], "Eval set", "Production"], rows)
