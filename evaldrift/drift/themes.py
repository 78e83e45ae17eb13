"""Group the ledger's topics into a few themes, so that a few rows can explain most of a gap.

New topics get themes of their own. A remembered topic keeps its theme from week to week.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evaldrift.drift.ledger import Ledger, NamedTopic
from evaldrift.drift.memory import Week
from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.traffic_dates import DAY, day_of, times_of
from evaldrift.models.vectors import unit
from evaldrift.report import Theme, ThemeShare
from evaldrift.text.topic_names import name_topics
from evaldrift.wording import is_numbered_name

LARGE_THEMES = 5  # so many are followed over time

_MOST_THEMES, _MOST_NEW_THEMES = 8, 3
_RELATED = 0.3  # the cosine from which a new topic joins the theme of an earlier new one
_LEAST_ROWS_IN_WEEK = 50


def with_themes(ledger: Ledger) -> Ledger:
    """Give every topic that is in scope a theme."""
    topics = ledger.topics
    in_scope = [n for n, topic in enumerate(topics) if topic.status is not TopicStatus.OUT_OF_SCOPE]
    if not in_scope:
        return ledger
    prod = ledger.vectors[1]
    means = np.array([prod[topic.prod_rows].mean(axis=0) for topic in topics])
    centres = unit(means - means.mean(axis=0))
    themes = {n: topics[n].theme for n in in_scope}

    old = [n for n in in_scope if topics[n].first_seen is None]
    new = [n for n in in_scope if topics[n].first_seen is not None]
    old_left = _join_held_themes(old, themes, centres, least_similarity=-1)
    new_left = _join_held_themes(new, themes, centres, least_similarity=_RELATED)
    groups = _cluster(old_left, centres, _MOST_THEMES) + _cluster(
        new_left, centres, _MOST_NEW_THEMES
    )
    taken = set(themes.values())
    for group, name in zip(groups, _names(ledger, groups), strict=True):
        # A topic's own name is unique, so it serves where the group's words are taken or too few.
        own_names = sorted((topics[number].name for number in group), key=is_numbered_name)
        choices = [name, *own_names, f"{own_names[0]} (2)"]
        chosen = next((x for x in choices if x and x not in taken), choices[-1])
        taken.add(chosen)
        themes.update(dict.fromkeys(group, chosen))
    return replace(ledger, topics=[replace(x, theme=themes.get(n)) for n, x in enumerate(topics)])


def publish_themes(ledger: Ledger, earlier_weeks: Sequence[Week], today: str) -> list[Theme]:
    """Return the themes, the most uncovered first."""
    members: defaultdict[str, list[NamedTopic]] = defaultdict(list)
    for topic in ledger.topics:
        if topic.theme:
            members[topic.theme].append(topic)
    themes = [_theme(name, topics) for name, topics in members.items()]
    # A new theme is the one to watch, however small it is yet.
    themes.sort(key=lambda theme: (theme.first_seen is None, -theme.share))
    for number, theme in enumerate(themes[:LARGE_THEMES]):
        shares = _shares_in_log(ledger, members[theme.name]) or [ThemeShare(today, theme.share)]
        earlier = [
            ThemeShare(week.date, week.themes.get(theme.name, 0.0))
            for week in earlier_weeks
            if week.date < shares[0].date and (theme.name in week.themes or theme.first_seen)
        ]
        themes[number] = replace(theme, over_time=earlier + shares)
    return sorted(themes, key=lambda theme: (-theme.uncovered, -theme.share))


def _join_held_themes(
    numbers: list[int], themes: dict[int, str | None], centres: np.ndarray, least_similarity: float
) -> list[int]:
    """Give topics without a theme that of the nearest topic with one, and return those left."""
    held = [number for number in numbers if themes[number]]
    left = []
    for number in numbers:
        if themes[number]:
            continue
        similarities = centres[held] @ centres[number]
        if held and similarities.max() >= least_similarity:
            themes[number] = themes[held[int(similarities.argmax())]]
        else:
            left.append(number)
    return left


def _cluster(numbers: list[int], centres: np.ndarray, most: int) -> list[list[int]]:
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(numbers) <= most:
        return [[number] for number in numbers]
    # Ward's method gives groups of like size, where average linkage leaves one large and many tiny.
    clusters = fcluster(linkage(centres[numbers], "ward"), most, "maxclust")
    groups = defaultdict(list)
    for cluster, number in zip(clusters, numbers, strict=True):
        groups[cluster].append(number)
    return list(groups.values())


def _names(ledger: Ledger, groups: list[list[int]]) -> list[str | None]:
    """Name each group of several topics from the words that they share."""
    prod = ledger.prod
    if not prod.texts or all(len(group) == 1 for group in groups):
        return [None] * len(groups)
    rows = [[row for n in group for row in ledger.topics[n].prod_rows] for group in groups]
    names = name_topics(rows, prod.texts, prod.users, ledger.evals.quotable_texts)
    return [name if len(group) > 1 else None for name, group in zip(names, groups, strict=True)]


def _theme(name: str, topics: list[NamedTopic]) -> Theme:
    dates = [topic.first_seen for topic in topics if topic.first_seen]
    return Theme(
        name,
        share=sum(topic.share for topic in topics),
        uncovered=sum(topic.share for topic in topics if topic.status is TopicStatus.MISSING),
        eval_n=len({row for topic in topics for row in topic.eval_rows}),
        first_seen=min(dates) if len(dates) == len(topics) else None,
    )


def _shares_in_log(ledger: Ledger, topics: list[NamedTopic]) -> list[ThemeShare]:
    """Return the topics' share of each week of a dated log, under the week's last day."""
    times = np.where(ledger.coverage.in_scope, times_of(ledger.prod), np.nan)
    if np.isnan(times).all():
        return []
    is_own = np.zeros(len(times), dtype=bool)
    is_own[[row for topic in topics for row in topic.prod_rows]] = True
    weeks_ago = (np.nanmax(times) - times) // (7 * DAY)
    shares = []
    for week in np.unique(weeks_ago[~np.isnan(times)])[::-1]:
        rows = weeks_ago == week
        if rows.sum() >= _LEAST_ROWS_IN_WEEK:
            shares.append(ThemeShare(str(day_of(times[rows].max())), float(is_own[rows].mean())))
    return shares
