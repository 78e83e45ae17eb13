"""The ledger as a treemap: sized by traffic, coloured by status."""

from collections.abc import Iterator, Sequence
from html import escape
from textwrap import wrap
from typing import NamedTuple

from evaldrift.renderers.escaping import one_line
from evaldrift.renderers.svg import WIDTH, figure_of, label
from evaldrift.report import Report
from evaldrift.wording import percent

_HEIGHT, _CHARACTER, _LINE = 440, 7.0, 15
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
    size: float  # share of all traffic
    name: str
    share: float  # as the tables give it
    more: str = ""


def treemap_svg(report: Report) -> str:
    tiles = {status: own for status, own in _tiles(report).items() if own}
    blocks = _squarified(
        [sum(tile.size for tile in own) for own in tiles.values()], _Box(0, 0, WIDTH, _HEIGHT)
    )
    marks = [
        _drawn(tile, box, status)
        for (status, own), block in zip(tiles.items(), blocks, strict=True)
        for tile, box in zip(own, _squarified([tile.size for tile in own], block), strict=True)
    ]
    return figure_of(marks, _HEIGHT, "Production's topics", {key: _LEGEND[key] for key in tiles})


def _tiles(report: Report) -> dict[str, list[_Tile]]:
    drift = report.drift
    assert drift
    blind = report.satisfaction.blind_spots if report.satisfaction else []
    in_scope = 1 - (drift.out_of_scope or 0)
    tiles: dict[str, list[_Tile]] = {status: [] for status in _LEGEND}
    for entry in drift.ledger:
        status = "blind" if entry.status == "covered" and entry.name in blind else entry.status
        good = f", {percent(entry.rated_good)} rated good" * bool(entry.rated)
        tiles[status].append(
            _Tile(len(entry.prod_rows) / drift.prod_n, entry.name, entry.share, good)
        )
    missed = (drift.scattered or 0) * in_scope
    strays = 1 - sum(tile.size for own in tiles.values() for tile in own)
    for status, size in (("missing", missed), ("covered", strays - missed)):
        tiles[status] += [_Tile(size, "scattered queries", size / in_scope)] if size > 1e-6 else []
    return {status: sorted(own, reverse=True) for status, own in tiles.items()}


def _squarified(sizes: Sequence[float], box: _Box) -> Iterator[_Box]:
    """Strips along the shorter side, as long as their tiles stay square (Bruls et al., 2000)."""
    areas = [size / sum(sizes) * box.width * box.height for size in sizes]
    while areas:
        side, n = min(box.width, box.height), 1
        while n < len(areas) and _oblong(areas[: n + 1], side) <= _oblong(areas[:n], side):
            n += 1
        strip, areas = areas[:n], areas[n:]
        depth, along, is_wide = sum(strip) / side, 0.0, box.width >= box.height
        for area in strip:
            length = area / depth
            yield (
                _Box(box.x, box.y + along, depth, length)
                if is_wide
                else _Box(box.x + along, box.y, length, depth)
            )
            along += length
        dx, dy = (depth, 0.0) if is_wide else (0.0, depth)
        box = _Box(box.x + dx, box.y + dy, box.width - dx, box.height - dy)


def _oblong(areas: Sequence[float], side: float) -> float:
    square = (sum(areas) / side) ** 2
    return max(max(areas) / square, square / min(areas))


def _drawn(tile: _Tile, box: _Box, status: str) -> str:
    tip = escape(one_line(f"{tile.name}: {tile.share:.1%} of traffic{tile.more}"))
    shape = " ".join(f'{name}="{value:.1f}"' for name, value in box._asdict().items())
    columns, rows = int((box.width - 8) / _CHARACTER), int((box.height - 4) / _LINE)
    lines = wrap(tile.name, columns, break_long_words=False) if columns > 2 else []
    fits = 0 < len(lines) <= rows and max(map(len, lines)) <= columns
    lines = [*lines, percent(tile.share)][:rows] if fits else []
    texts = (label(box.x + 5, box.y + _LINE * n, x, style="tile") for n, x in enumerate(lines, 1))
    return f'<g><title>{tip}</title><rect class="{status}" {shape}/>{"".join(texts)}</g>'
