"""3x3 convolutions by Winograd's F(5x5, 3x3), which takes 49 products for the plain way's 225.

A board is cut into tiles of 5x5 cells. Each tile with its border, and each filter, is taken to 49
points; there the convolution is one matrix product a point (Lavin and Gray, "Fast algorithms for
convolutional neural networks", 2016). Arrays are flat, with planes last and a multiple of `LANES`.
"""

from typing import NamedTuple

from ....envs.compiling import by_reference, outlined
from ....envs.compiling.instructions import prefetch
from ....envs.compiling.vectors import LANES, Floats, Vector, gated, load, store, zeros

SIDE, SPAN = 5, 7  # of a tile, without its border and with it
POINTS = SPAN * SPAN
TILES = 8  # at a time, so that they stay in the cache
PLAIN, ADDED, GATED = range(3)

Three = tuple[Vector, Vector, Vector]
Four = tuple[Vector, Vector, Vector, Vector]
Five = tuple[Vector, Vector, Vector, Vector, Vector]
Seven = tuple[Vector, Vector, Vector, Vector, Vector, Vector, Vector]


@by_reference
class Work(NamedTuple):
    rows: int
    columns: int
    inputs: int  # planes, like the next
    outputs: int
    paired_outputs: int  # so many are worked out two vectors at a time
    # Each of these holds a matrix for every point, `*_step` apart.
    filters: Floats  # (input, output)
    tiles: Floats  # (tile, input)
    products: Floats  # (tile, output)
    filter_step: int
    tile_step: int
    halfway: Floats  # a vector for every point, between the transforms of columns and of rows


def set_filters(work: Work, filters: Floats) -> None:
    """`filters` is (row, column, input, output)."""
    size = work.inputs * work.outputs
    for at in range(0, size, LANES):
        _transform_filter(work, filters, size, at)


def convolve(
    work: Work,
    planes: Floats,
    rectifies: bool,
    bias: Floats,
    ending: int,
    other: Floats,
    result: Floats,
) -> None:
    """By `work.filters`. With `rectifies`, negative inputs count as 0.

    By `ending`, `other` is added to the result, or leaves it 0 wherever it isn't positive.
    """
    total = _tile_count(work, planes)
    for first in range(0, total, TILES):
        count = min(TILES, total - first)
        _transform_inputs(work, planes, rectifies, first, count)
        for point in range(POINTS):
            at = point * work.tile_step
            tiles, products = work.tiles[at:], work.products[at:]
            weights = work.filters[point * work.filter_step :]
            _multiply(work, tiles, False, weights, products, count, work.inputs)
            _fetch_share(planes, first + TILES, total, point)
            _fetch_share(result, first, total, point)
            if ending != PLAIN:
                _fetch_share(other, first, total, point)
        for tile in range(count):
            for plane in range(0, work.outputs, LANES):
                _write_tile(work, first + tile, plane, load(bias, plane), ending, other, result)


def filter_gradient(work: Work, planes: Floats, rectifies: bool, gradient: Floats) -> None:
    """From the result's `gradient`, add the filters' at the points to `work.filters`."""
    total = _tile_count(work, planes)
    for first in range(0, total, TILES):
        count = min(TILES, total - first)
        _transform_inputs(work, planes, rectifies, first, count)
        for tile in range(count):
            for plane in range(0, work.outputs, LANES):
                _transform_gradient(work, first + tile, plane, gradient)
        for point in range(POINTS):
            at = point * work.tile_step
            tiles, products = work.tiles[at:], work.products[at:]
            sums = work.filters[point * work.filter_step :]
            _multiply(work, tiles, True, products, sums, work.inputs, count)
            _fetch_share(planes, first + TILES, total, point)
            _fetch_share(gradient, first + TILES, total, point)


def _fetch_share(planes: Floats, first: int, total: int, point: int) -> None:
    """A share of what the tiles from `first` cover. Memory would stand idle during the products,
    and then keep the transforms waiting."""
    share = len(planes) * TILES / (total * POINTS * LANES)
    start = int((first / TILES * POINTS + point) * share)
    for vector in range(start, start + int(share) + 1):
        prefetch(planes, vector * LANES)


def _tile_count(work: Work, planes: Floats) -> int:
    boards = len(planes) // (work.rows * work.columns * work.inputs)
    return boards * _tiles_in(work.rows) * _tiles_in(work.columns)


def _tiles_in(cells: int) -> int:
    return (cells + SIDE - 1) // SIDE


def _corner(work: Work, tile: int) -> tuple[int, int, int]:
    """The board, row and column of the tile's first cell."""
    across, down = _tiles_in(work.columns), _tiles_in(work.rows)
    return tile // across // down, SIDE * (tile // across % down), SIDE * (tile % across)


def _read(work: Work, planes: Floats, at: int, row: int, step: int, rectifies: bool) -> Vector:
    """From the column that starts `at`, with 0 above and below the board."""
    if not 0 <= row < work.rows:
        return zeros()
    vector = load(planes, at + row * step)
    return gated(vector, vector) if rectifies else vector


def _read_five(work: Work, planes: Floats, at: int, top: int, step: int, rectifies: bool) -> Five:
    return (
        _read(work, planes, at, top, step, rectifies),
        _read(work, planes, at, top + 1, step, rectifies),
        _read(work, planes, at, top + 2, step, rectifies),
        _read(work, planes, at, top + 3, step, rectifies),
        _read(work, planes, at, top + 4, step, rectifies),
    )


def _three_at(floats: Floats, at: int, step: int) -> Three:
    return load(floats, at), load(floats, at + step), load(floats, at + 2 * step)


def _five_at(floats: Floats, at: int, step: int) -> Five:
    a, b, c = _three_at(floats, at, step)
    return a, b, c, load(floats, at + 3 * step), load(floats, at + 4 * step)


def _seven_at(floats: Floats, at: int, step: int) -> Seven:
    a, b, c, d, e = _five_at(floats, at, step)
    return a, b, c, d, e, load(floats, at + 5 * step), load(floats, at + 6 * step)


def _put(floats: Floats, at: int, step: int, vectors: tuple[Vector, ...]) -> None:
    for index in range(len(vectors)):
        store(floats, at + index * step, vectors[index])


def _clear_column(work: Work, column: int) -> None:
    for row in range(SPAN):
        store(work.halfway, (row * SPAN + column) * LANES, zeros())


# The transforms along one line, for the points ±1, ±2, ±1/2 and infinity. Each is applied down the
# columns and then along the rows. A pair of points shares its even and odd terms.


def _inputs_to_points(line: Seven) -> Seven:
    a, b, c, d, e, f, g = line
    even_1, odd_1 = a + e - c * 4.25, b + f - d * 4.25
    even_2, odd_2 = e + a * 0.25 - c * 1.25, f + b * 0.25 - d * 1.25
    even_3, odd_3 = e + a * 4 - c * 5, f + b * 4 - d * 5
    return (
        odd_1 + even_1,
        odd_1 - even_1,
        odd_2 + even_2 * 2,
        odd_2 - even_2 * 2,
        odd_3 + even_3 * 0.5,
        odd_3 - even_3 * 0.5,
        g - a + (c - e) * 5.25,
    )


def filter_to_points(line: Three) -> Seven:
    a, b, c = line
    even_1, even_2, even_3 = a + c, a + c * 4, a + c * 0.25
    return (
        (b + even_1) * (-2 / 9),
        (b - even_1) * (-2 / 9),
        (b * 2 + even_2) * (1 / 45),
        (b * 2 - even_2) * (1 / 45),
        (b * 0.5 + even_3) * (16 / 45),
        (b * 0.5 - even_3) * (16 / 45),
        c,
    )


def _points_to_outputs(line: Seven) -> Five:
    a, b, c, d, e, f, g = line
    even_1, odd_1, even_2, odd_2, even_3, odd_3 = a + b, a - b, c + d, c - d, e + f, e - f
    return (
        even_1 + even_2 + even_3,
        odd_1 + odd_2 * 2 + odd_3 * 0.5,
        even_1 + even_2 * 4 + even_3 * 0.25,
        odd_1 + odd_2 * 8 + odd_3 * 0.125,
        even_1 + even_2 * 16 + even_3 * 0.0625 + g,
    )


def _outputs_to_points(line: Five) -> Seven:
    a, b, c, d, e = line
    even_1, even_2, even_3 = a + c + e, a + c * 4 + e * 16, a + c * 0.25 + e * 0.0625
    odd_1, odd_2, odd_3 = b + d, b + d * 4, b + d * 0.25
    return (
        even_1 + odd_1,
        even_1 - odd_1,
        even_2 + odd_2 * 2,
        even_2 - odd_2 * 2,
        even_3 + odd_3 * 0.5,
        even_3 - odd_3 * 0.5,
        e,
    )


def _transform_filter(work: Work, filters: Floats, size: int, at: int) -> None:
    step = work.filter_step
    for column in range(3):
        line = _three_at(filters, at + column * size, 3 * size)
        _put(work.filters, at + column * step, SPAN * step, filter_to_points(line))
    for start in range(at, at + POINTS * step, SPAN * step):
        _put(work.filters, start, step, filter_to_points(_three_at(work.filters, start, step)))


@outlined
def _transform_inputs(work: Work, planes: Floats, rectifies: bool, first: int, count: int) -> None:
    step, width, halfway = work.tile_step, work.inputs, work.halfway
    down = work.columns * width
    for tile in range(count):
        board, top, left = _corner(work, first + tile)
        for plane in range(0, width, LANES):
            for column in range(SPAN):
                if not 0 <= left + column - 1 < work.columns:
                    _clear_column(work, column)
                    continue
                at = board * work.rows * down + (left + column - 1) * width + plane
                b, c, d, e, f = _read_five(work, planes, at, top, down, rectifies)
                a = _read(work, planes, at, top - 1, down, rectifies)
                g = _read(work, planes, at, top + SIDE, down, rectifies)
                line = _inputs_to_points((a, b, c, d, e, f, g))
                _put(halfway, column * LANES, SPAN * LANES, line)
            for row in range(SPAN):
                line = _inputs_to_points(_seven_at(halfway, row * SPAN * LANES, LANES))
                _put(work.tiles, tile * width + plane + row * SPAN * step, step, line)


def _transform_gradient(work: Work, tile: int, plane: int, gradient: Floats) -> None:
    step, width, halfway = work.tile_step, work.outputs, work.halfway
    (board, top, left), down = _corner(work, tile), work.columns * width
    for column in range(SIDE):
        if left + column >= work.columns:
            _clear_column(work, column)
            continue
        at = board * work.rows * down + (left + column) * width + plane
        line = _outputs_to_points(_read_five(work, gradient, at, top, down, False))
        _put(halfway, column * LANES, SPAN * LANES, line)
    for row in range(SPAN):
        line = _outputs_to_points(_five_at(halfway, row * SPAN * LANES, LANES))
        _put(work.products, tile % TILES * width + plane + row * SPAN * step, step, line)


def _write_tile(
    work: Work, tile: int, plane: int, bias: Vector, ending: int, other: Floats, result: Floats
) -> None:
    step, width, halfway = work.tile_step, work.outputs, work.halfway
    (board, top, left), at = _corner(work, tile), tile % TILES * width + plane
    for column in range(SPAN):
        line = _points_to_outputs(_seven_at(work.products, at + column * step, SPAN * step))
        _put(halfway, column * LANES, SPAN * LANES, line)
    for row in range(min(SIDE, work.rows - top)):
        line = _points_to_outputs(_seven_at(halfway, row * SPAN * LANES, LANES))
        start = ((board * work.rows + top + row) * work.columns + left) * width + plane
        for column in range(SIDE):
            if left + column < work.columns:
                place, vector = start + column * width, line[column] + bias
                if ending != PLAIN:
                    given = load(other, place)
                    vector = vector + given if ending == ADDED else gated(vector, given)
                store(result, place, vector)


def _multiply(
    work: Work, left: Floats, sums_up: bool, right: Floats, result: Floats, rows: int, depth: int
) -> None:
    """`result` is left (rows, depth) times right (depth, outputs). With `sums_up`, `left` is stored
    transposed, and the product is added.

    Four rows go at a time, so up to three more than `rows` are worked out, of whatever lies there.
    """
    n, (down, across) = work.outputs, (1, rows) if sums_up else (depth, 1)
    for row in range(0, rows, 4):
        for column in range(0, work.paired_outputs, 2 * LANES):
            at = row * n + column
            sums, beside = _begun(result, at, n, sums_up), _begun(result, at + LANES, n, sums_up)
            for inner in range(depth):
                entry, start = row * down + inner * across, inner * n + column
                sums = _plus_products(sums, load(right, start), left, entry, down)
                beside = _plus_products(beside, load(right, start + LANES), left, entry, down)
            _put(result, at, n, sums)
            _put(result, at + LANES, n, beside)
        for column in range(work.paired_outputs, n, LANES):
            sums = _begun(result, row * n + column, n, sums_up)
            for inner in range(depth):
                vector = load(right, inner * n + column)
                sums = _plus_products(sums, vector, left, row * down + inner * across, down)
            _put(result, row * n + column, n, sums)


def _begun(result: Floats, at: int, step: int, sums_up: bool) -> Four:
    if not sums_up:
        return zeros(), zeros(), zeros(), zeros()
    a, b, c = _three_at(result, at, step)
    return a, b, c, load(result, at + 3 * step)


def _plus_products(sums: Four, vector: Vector, left: Floats, at: int, step: int) -> Four:
    a, b, c, d = sums
    return (
        a + vector * left[at],
        b + vector * left[at + step],
        c + vector * left[at + 2 * step],
        d + vector * left[at + 3 * step],
    )
