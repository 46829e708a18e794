"""3x3 convolutions by Winograd's F(3x3, 3x3), which takes 25 products where the plain way takes 81.

A board is cut into tiles of 3x3 cells. Each tile with its border, and each filter, is taken to 25
points; there the convolution is one matrix product a point (Lavin and Gray, "Fast algorithms for
convolutional neural networks", 2016). Arrays are flat, with planes last and a multiple of `LANES`.
"""

from typing import NamedTuple

from ....envs.compiling import by_reference, outlined
from ....envs.compiling.vectors import LANES, Floats, Vector, gated, load, store, zeros

POINTS = 25
TILES = 24  # at a time, so that they stay in the cache
PLAIN, ADDED, GATED = range(3)

Three = tuple[Vector, Vector, Vector]
Four = tuple[Vector, Vector, Vector, Vector]
Five = tuple[Vector, Vector, Vector, Vector, Vector]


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
        for tile in range(count):
            for plane in range(0, work.outputs, LANES):
                _write_tile(work, first + tile, plane, load(bias, plane), ending, other, result)


def filter_gradient(work: Work, planes: Floats, rectifies: bool, gradient: Floats) -> None:
    """From the result's `gradient`, add the filters' at the 25 points to `work.filters`."""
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


def _tile_count(work: Work, planes: Floats) -> int:
    boards = len(planes) // (work.rows * work.columns * work.inputs)
    return boards * ((work.rows + 2) // 3) * ((work.columns + 2) // 3)


def _corner(work: Work, tile: int) -> tuple[int, int, int]:
    """The board, row and column of the tile's first cell."""
    across, down = (work.columns + 2) // 3, (work.rows + 2) // 3
    return tile // across // down, 3 * (tile // across % down), 3 * (tile % across)


def _cell(work: Work, board: int, row: int, column: int) -> int:
    """Its number in the batch, or -1 off the board."""
    is_inside = 0 <= row < work.rows and 0 <= column < work.columns
    return (board * work.rows + row) * work.columns + column if is_inside else -1


def _read(planes: Floats, cell: int, width: int, plane: int, rectifies: bool) -> Vector:
    if cell < 0:
        return zeros()
    vector = load(planes, cell * width + plane)
    return gated(vector, vector) if rectifies else vector


def _three_at(floats: Floats, at: int, step: int) -> Three:
    return load(floats, at), load(floats, at + step), load(floats, at + 2 * step)


def _five_at(floats: Floats, at: int, step: int) -> Five:
    a, b, c = _three_at(floats, at, step)
    return a, b, c, load(floats, at + 3 * step), load(floats, at + 4 * step)


def _put(floats: Floats, at: int, step: int, vectors: tuple[Vector, ...]) -> None:
    for index in range(len(vectors)):
        store(floats, at + index * step, vectors[index])


# The transforms along one line, for the points 0, 1, -1, 2 and infinity. Each is applied down the
# columns and then along the rows.


def _inputs_to_points(line: Five) -> Five:
    a, b, c, d, e = line
    odd = d - b
    return (a - c) * 2 + odd, odd - b - c, (b - c) * 3 + odd, odd, e - c - odd * 2


def _filter_to_points(line: Three) -> Five:
    a, b, c = line
    return a * 0.5, (a + b + c) * -0.5, (b - a - c) * (1 / 6), (a + b * 2 + c * 4) * (1 / 6), c


def _points_to_outputs(line: Five) -> Three:
    a, b, c, d, e = line
    return a + b + c + d, b - c + d * 2, b + c + d * 4 + e


def _outputs_to_points(line: Three) -> Five:
    a, b, c = line
    return a, a + c + b, a + c - b, a + b * 2 + c * 4, c


def _transform_filter(work: Work, filters: Floats, size: int, at: int) -> None:
    step = work.filter_step
    for column in range(3):
        line = _three_at(filters, at + column * size, 3 * size)
        _put(work.filters, at + column * step, 5 * step, _filter_to_points(line))
    for start in range(at, at + POINTS * step, 5 * step):
        _put(work.filters, start, step, _filter_to_points(_three_at(work.filters, start, step)))


@outlined
def _transform_inputs(work: Work, planes: Floats, rectifies: bool, first: int, count: int) -> None:
    step, width = work.tile_step, work.inputs
    for tile in range(count):
        board, top, left = _corner(work, first + tile)
        for plane in range(0, width, LANES):
            a = _input_column(work, planes, rectifies, board, top, left - 1, plane)
            b = _input_column(work, planes, rectifies, board, top, left, plane)
            c = _input_column(work, planes, rectifies, board, top, left + 1, plane)
            d = _input_column(work, planes, rectifies, board, top, left + 2, plane)
            e = _input_column(work, planes, rectifies, board, top, left + 3, plane)
            for row in range(5):
                line = _inputs_to_points((a[row], b[row], c[row], d[row], e[row]))
                _put(work.tiles, tile * width + plane + 5 * row * step, step, line)


def _input_column(
    work: Work, planes: Floats, rectifies: bool, board: int, top: int, column: int, plane: int
) -> Five:
    width = work.inputs
    line = (
        _read(planes, _cell(work, board, top - 1, column), width, plane, rectifies),
        _read(planes, _cell(work, board, top, column), width, plane, rectifies),
        _read(planes, _cell(work, board, top + 1, column), width, plane, rectifies),
        _read(planes, _cell(work, board, top + 2, column), width, plane, rectifies),
        _read(planes, _cell(work, board, top + 3, column), width, plane, rectifies),
    )
    return _inputs_to_points(line)


def _transform_gradient(work: Work, tile: int, plane: int, gradient: Floats) -> None:
    step, width, products = work.tile_step, work.outputs, work.products
    (board, top, left), at = _corner(work, tile), tile % TILES * width + plane
    for offset in range(3):
        line = (
            _read(gradient, _cell(work, board, top, left + offset), width, plane, False),
            _read(gradient, _cell(work, board, top + 1, left + offset), width, plane, False),
            _read(gradient, _cell(work, board, top + 2, left + offset), width, plane, False),
        )
        _put(products, at + offset * step, 5 * step, _outputs_to_points(line))
    for row in range(5):
        start = at + 5 * row * step
        _put(products, start, step, _outputs_to_points(_three_at(products, start, step)))


def _write_tile(
    work: Work, tile: int, plane: int, bias: Vector, ending: int, other: Floats, result: Floats
) -> None:
    step, width, products = work.tile_step, work.outputs, work.products
    (board, top, left), at = _corner(work, tile), tile % TILES * width + plane
    a = _points_to_outputs(_five_at(products, at, 5 * step))
    b = _points_to_outputs(_five_at(products, at + step, 5 * step))
    c = _points_to_outputs(_five_at(products, at + 2 * step, 5 * step))
    d = _points_to_outputs(_five_at(products, at + 3 * step, 5 * step))
    e = _points_to_outputs(_five_at(products, at + 4 * step, 5 * step))
    for row in range(3):
        line = _points_to_outputs((a[row], b[row], c[row], d[row], e[row]))
        for column in range(3):
            cell = _cell(work, board, top + row, left + column)
            if cell >= 0:
                place, vector = cell * width + plane, line[column] + bias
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
