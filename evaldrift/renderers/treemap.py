"""Production's topics as a treemap for report.html, sized by traffic and coloured by status."""

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import NamedTuple

from evaldrift.renderers.svg import WIDTH, html_figure, label, svg_text
from evaldrift.report import Report
from evaldrift.wording import percent

_HEIGHT = 440
_CHARACTER_WIDTH = 7.0
_LINE_HEIGHT = 15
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
    rating: str = ""  # This ends the tooltip.


def treemap_figure(report: Report) -> str:
    """Divide the area among the statuses, and then each status's part among its topics."""
    tiles_by_status = _tiles_by_status(report)
    status_sizes = [sum(tile.size for tile in tiles) for tiles in tiles_by_status.values()]
    status_boxes = _divide(_Box(0, 0, WIDTH, _HEIGHT), status_sizes)
    elements = []
    for (status, tiles), status_box in zip(tiles_by_status.items(), status_boxes, strict=True):
        boxes = _divide(status_box, [tile.size for tile in tiles])
        elements += [_draw_tile(tile, box, status) for tile, box in zip(tiles, boxes, strict=True)]
    legend = {status: _LEGEND[status] for status in tiles_by_status}
    return html_figure(elements, _HEIGHT, "Production's topics", legend)


def _tiles_by_status(report: Report) -> dict[str, list[_Tile]]:
    """Return the tiles of each status that has any, the largest first."""
    drift = report.drift
    assert drift
    blind_spots = report.satisfaction.blind_spots if report.satisfaction else []
    by_status: dict[str, list[_Tile]] = {status: [] for status in _LEGEND}
    for topic in drift.ledger:
        status = topic.status
        if status == "covered" and topic.name in blind_spots:
            status = "blind"
        rating = f", {percent(topic.rated_good)} rated good" if topic.rated else ""
        size = len(topic.prod_rows) / drift.prod_n
        by_status[status].append(_Tile(size, topic.name, topic.share, rating))

    # Queries in no topic get a tile where they are uncovered, and another where they are covered.
    in_scope = 1 - (drift.out_of_scope or 0)
    in_no_topic = 1 - sum(tile.size for tiles in by_status.values() for tile in tiles)
    uncovered = (drift.scattered or 0) * in_scope
    for status, size in (("missing", uncovered), ("covered", in_no_topic - uncovered)):
        if size > 1e-6:
            by_status[status].append(_Tile(size, "scattered queries", size / in_scope))
    return {status: sorted(tiles, reverse=True) for status, tiles in by_status.items() if tiles}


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


def _draw_tile(tile: _Tile, box: _Box, status: str) -> str:
    tooltip = svg_text(f"{tile.name}: {tile.share:.1%} of traffic{tile.rating}")
    shape = " ".join(f'{name}="{value:.1f}"' for name, value in box._asdict().items())
    labels = "".join(
        label(box.x + 5, box.y + _LINE_HEIGHT * number, line, css_class="tile")
        for number, line in enumerate(_lines_that_fit(tile, box), 1)
    )
    return f'<g><title>{tooltip}</title><rect class="{status}" {shape}/>{labels}</g>'


def _lines_that_fit(tile: _Tile, box: _Box) -> list[str]:
    """Return the whole name or nothing, followed by the share if there is room for it."""
    columns = int((box.width - 8) / _CHARACTER_WIDTH)
    rows = int((box.height - 4) / _LINE_HEIGHT)
    if columns <= 2:
        return []
    lines = wrap(tile.name, columns, break_long_words=False)
    if not lines or len(lines) > rows or max(map(len, lines)) > columns:
        return []
    return [*lines, percent(tile.share)][:rows]
