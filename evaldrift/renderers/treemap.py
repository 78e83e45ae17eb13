"""Production's topics as a treemap for report.html: nested by theme, and coloured by status."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import NamedTuple

from evaldrift.renderers.svg import WIDTH, html_figure, label, svg_text
from evaldrift.report import Report
from evaldrift.wording import percent

_HEIGHT = 440
_CHARACTER_WIDTH = 7.0
_LINE_HEIGHT = 15
_HEADING_HEIGHT = 20
_LEAST_COLUMNS = 7  # a name that is cut to fewer characters says nothing
_LEGEND = {
    "missing": "Missing",
    "blind": "Blind spot",
    "covered": "Covered",
    "out_of_scope": "Out of scope",
}


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class _Tile(NamedTuple):
    size: float  # This is the topic's share of all traffic.
    name: str
    share: float  # This is the share that the tables give, which leaves out traffic out of scope.
    status: str
    rating: str = ""  # This ends the tooltip.
    topics: int = 1  # Topics that are too small for a label share a tile.


def treemap_figure(report: Report) -> str:
    """Divide the area among the themes, and then each theme's part among its topics."""
    themes = sorted(_tiles_by_theme(report).items(), key=lambda item: -_size_of(item[1]))
    boxes = _divide(_Box(0, 0, WIDTH, _HEIGHT), [_size_of(tiles) for _, tiles in themes])
    elements = []
    for (name, tiles), box in zip(themes, boxes, strict=True):
        elements += _draw_theme(name, tiles, box)
    statuses = {tile.status for _, tiles in themes for tile in tiles}
    legend = {status: name for status, name in _LEGEND.items() if status in statuses}
    return html_figure(elements, _HEIGHT, "Production's topics", legend)


def _size_of(tiles: Sequence[_Tile]) -> float:
    return sum(tile.size for tile in tiles)


def _tiles_by_theme(report: Report) -> dict[str, list[_Tile]]:
    drift = report.drift
    assert drift
    blind_spots = report.satisfaction.blind_spots if report.satisfaction else []
    by_theme: dict[str, list[_Tile]] = defaultdict(list)
    for topic in drift.ledger:
        status = topic.status
        if status == "covered" and topic.name in blind_spots:
            status = "blind"
        rating = f", {percent(topic.rated_good)} rated good" if topic.rated else ""
        tile = _Tile(len(topic.prod_rows) / drift.prod_n, topic.name, topic.share, status, rating)
        by_theme[topic.theme or _LEGEND["out_of_scope"]].append(tile)

    # Queries in no topic get a tile where they are uncovered, and another where they are covered.
    in_scope = 1 - (drift.out_of_scope or 0)
    uncovered = (drift.scattered or 0) * in_scope
    for kind in drift.kinds:
        if kind.status != "covered":
            size = kind.share * in_scope if kind.status == "missing" else kind.share
            by_theme["Kinds of query"].append(_Tile(size, kind.name, kind.share, kind.status))
    uncovered -= sum(kind.share * in_scope for kind in drift.missing_kinds)
    in_no_topic = 1 - sum(map(_size_of, by_theme.values()))
    for status, size in (("missing", uncovered), ("covered", in_no_topic - uncovered)):
        if size > 1e-6:
            by_theme["In no topic"].append(_Tile(size, "scattered", size / in_scope, status))
    return by_theme


def _draw_theme(name: str, tiles: list[_Tile], box: _Box) -> list[str]:
    """A theme has a heading if it has several topics, and room. It lies over the top tiles."""
    columns = _columns_in(box)
    has_heading = len(tiles) > 1 and box.height > 3 * _HEADING_HEIGHT and columns >= _LEAST_COLUMNS
    top = box.y + _HEADING_HEIGHT if has_heading else box.y
    elements = [_draw_tile(tile, own, top) for tile, own in _laid_out(tiles, box, top)]
    if has_heading:
        elements.append(_outline(box._replace(height=_HEADING_HEIGHT), "heading"))
        elements.append(label(box.x + 5, box.y + 15, _cut(name, columns), css_class="theme"))
    return [*elements, _outline(box, "outline")]


def _outline(box: _Box, css_class: str) -> str:
    steps = f"M{box.x:.1f} {box.y:.1f}h{box.width:.1f}v{box.height:.1f}h{-box.width:.1f}z"
    return f'<path class="{css_class}" d="{steps}"/>'


def _below(top: float, box: _Box) -> _Box:
    """Return the part of a tile that its theme's heading leaves for a label."""
    hidden = min(max(top - box.y, 0), box.height - 1)
    return box._replace(y=box.y + hidden, height=box.height - hidden)


def _laid_out(tiles: list[_Tile], box: _Box, top: float) -> list[tuple[_Tile, _Box]]:
    """Merge the smallest tiles of a status, until each has room for a label or is the last."""
    while True:
        tiles = sorted(tiles, reverse=True)
        placed = list(zip(tiles, _divide(box, [tile.size for tile in tiles]), strict=True))
        too_small = {
            tile.status for tile, own in placed if not _lines_that_fit(tile, _below(top, own))
        }
        count_before = len(tiles)
        for status in sorted(too_small):
            own_tiles = [tile for tile in tiles if tile.status == status]
            if len(own_tiles) > 1:
                others = [tile for tile in tiles if tile.status != status]
                tiles = [*others, *own_tiles[:-2], _merged(*own_tiles[-2:])]
        if len(tiles) == count_before:
            return placed


def _merged(first: _Tile, second: _Tile) -> _Tile:
    topics = first.topics + second.topics
    size, share = first.size + second.size, first.share + second.share
    return _Tile(size, f"{topics} more", share, first.status, topics=topics)


def _divide(box: _Box, sizes: Sequence[float]) -> Iterator[_Box]:
    """Yield a box for each size, by the squarified layout of Bruls et al. (2000).

    Boxes are laid in strips along the shorter side of the space that is left.
    """
    areas = [size / sum(sizes) * box.width * box.height for size in sizes]
    while areas:
        is_wide = box.width >= box.height
        side = min(box.width, box.height)
        count = _count_in_strip(areas, side)
        strip, areas = areas[:count], areas[count:]
        thickness = sum(strip) / side
        offset = 0.0
        for area in strip:
            length = area / thickness
            if is_wide:
                yield _Box(box.x, box.y + offset, thickness, length)
            else:
                yield _Box(box.x + offset, box.y, length, thickness)
            offset += length
        if is_wide:
            box = _Box(box.x + thickness, box.y, box.width - thickness, box.height)
        else:
            box = _Box(box.x, box.y + thickness, box.width, box.height - thickness)


def _count_in_strip(areas: Sequence[float], side: float) -> int:
    """A strip takes boxes until one more would make its least square box even less square."""
    for count in range(1, len(areas)):
        if _worst_aspect_ratio(areas[: count + 1], side) > _worst_aspect_ratio(areas[:count], side):
            return count
    return len(areas)


def _worst_aspect_ratio(strip: Sequence[float], side: float) -> float:
    thickness_squared = (sum(strip) / side) ** 2
    return max(max(strip) / thickness_squared, thickness_squared / min(strip))


def _draw_tile(tile: _Tile, whole: _Box, top: float) -> str:
    box = _below(top, whole)
    tooltip = svg_text(f"{tile.name}: {tile.share:.1%} of traffic{tile.rating}")
    shape = " ".join(f'{name}="{value:.1f}"' for name, value in whole._asdict().items())
    labels = "".join(
        label(box.x + 5, box.y + _LINE_HEIGHT * number, line, css_class="tile")
        for number, line in enumerate(_lines_that_fit(tile, box), 1)
    )
    rect = f'<rect class="{tile.status}" {shape}/>'
    return f"<g><title>{tooltip}</title>{rect}{labels or _small_label(tile, box)}</g>"


def _lines_that_fit(tile: _Tile, box: _Box) -> list[str]:
    """Return the name, followed by the share if there is room. A long name is cut."""
    columns, rows = _columns_in(box), int((box.height - 4) / _LINE_HEIGHT)
    if columns < _LEAST_COLUMNS or rows < 1:
        return []
    lines = [_cut(line, columns) for line in wrap(tile.name, columns, break_long_words=False)]
    if len(lines) > rows:
        lines[rows - 1] = _cut(" ".join(lines[rows - 1 :]), columns)
    return [*lines, percent(tile.share)][:rows]


def _small_label(tile: _Tile, box: _Box) -> str:
    """Write along the longer side of a tile that cannot be merged, in letters that fit."""
    length, thickness = max(box.width, box.height), min(box.width, box.height)
    size = min(thickness, 10)
    text = _cut(tile.name, max(int(length / (0.6 * size)), 2))
    x, y = box.x + box.width / 2, box.y + box.height / 2
    angle = 0 if box.width >= box.height else -90
    place = f'transform="translate({x:.1f} {y:.1f}) rotate({angle})" style="font-size:{size:.0f}px"'
    return f'<text class="tile small" {place}>{svg_text(text)}</text>'


def _columns_in(box: _Box) -> int:
    return int((box.width - 8) / _CHARACTER_WIDTH)


def _cut(text: str, columns: int) -> str:
    return text if len(text) <= columns else text[: columns - 1] + "…"
