"""What the Triton programs share. An instance of one takes a sequence through all its positions.

A vector over the tags stays in registers, padded to WIDTH with forbidden tags. The transitions are
read in tiles of COLUMNS next tags, which is all of them up to 64 tags.

Each column of a tile has its maximum taken out. That and the emissions are added up in float64,
which is only K additions a step, so large scores do not round away the differences between them.

`emissions` has strides; all else is contiguous. `mask` and `tags` may be None. RANK is the number
of dimensions of the transitions, 2 or 4, and PAIR_RANK that of their gradient, or 0 for none.
"""

import triton
import triton.language as tl

from chaintag.crf import potentials

FORBIDDEN = tl.constexpr(potentials.FORBIDDEN)
INFINITY = tl.constexpr(-potentials.FORBIDDEN)
SKIP = tl.constexpr(potentials.SKIP)

# Without this, Triton would build a program again for sizes that are 1 or a multiple of 16.
SIZES = ("time", "batch_stride", "time_stride", "tag_stride", "weight_stride", "k")


@triton.jit
def is_live(mask: tl.tensor, tags: tl.tensor, place: tl.tensor) -> tl.tensor:
    live = place >= 0
    if mask is not None:
        live = tl.load(mask + place) != 0
    if tags is not None:
        live = live & (tl.load(tags + place) != SKIP)
    return live


@triton.jit
def load_vector(
    scores: tl.tensor, stride: tl.tensor, TAGS: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    """A score for each tag, in float64."""
    numbers = tl.arange(0, WIDTH).to(tl.int64)
    return tl.load(scores + numbers * stride, numbers < TAGS, FORBIDDEN).to(tl.float64)


@triton.jit
def tile_places(
    tile: tl.tensor, TAGS: tl.constexpr, WIDTH: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    """Where a tile [WIDTH, COLUMNS] lies in a matrix, and which of its cells exist."""
    rows = tl.arange(0, WIDTH)[:, None]
    columns = tile * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return rows * TAGS + columns, (rows < TAGS) & (columns < TAGS)


@triton.jit
def entering_tile(
    before: tl.tensor,
    matrix: tl.tensor,
    tile: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """before[i] + matrix[i][j] for one tile, less an offset for each j, and those offsets."""
    places, exists = tile_places(tile, TAGS, WIDTH, COLUMNS)
    moves = tl.load(matrix + places, exists, FORBIDDEN)
    offsets = zero_if_forbidden(tl.max(moves, 0))
    return before[:, None] + (moves - offsets[None, :]), offsets.to(tl.float64)


@triton.jit
def with_tile(
    vector: tl.tensor, tile: tl.tensor, part: tl.tensor, WIDTH: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    """The vector [WIDTH], with `part` [COLUMNS] at this tile's tags."""
    if WIDTH == COLUMNS:
        vector = part
    else:
        is_here = tl.arange(0, WIDTH // COLUMNS)[:, None] == tile
        parts = tl.where(is_here, part[None, :], tl.reshape(vector, (WIDTH // COLUMNS, COLUMNS)))
        vector = tl.reshape(parts, (WIDTH,))
    return vector


@triton.jit
def of_tile(
    vector: tl.tensor, tile: tl.tensor, WIDTH: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    """The part [COLUMNS] of a vector [WIDTH] that is at this tile's tags."""
    if WIDTH == COLUMNS:
        part = vector
    else:
        is_here = tl.arange(0, WIDTH // COLUMNS)[:, None] == tile
        part = tl.sum(tl.where(is_here, tl.reshape(vector, (WIDTH // COLUMNS, COLUMNS)), 0.0), 0)
    return part


@triton.jit
def zero_if_forbidden(scores: tl.tensor) -> tl.tensor:
    return tl.where(scores == FORBIDDEN, 0.0, scores)


@triton.jit
def infinite_if_nan(scores: tl.tensor) -> tl.tensor:
    """A GPU's maximum passes over NaN, but it keeps +inf."""
    return tl.where(scores < INFINITY, scores, INFINITY)


@triton.jit
def exponentials(scores: tl.tensor) -> tl.tensor:
    """exp(scores - top), its sum and top, which is the maximum over the first dimension."""
    top = zero_if_forbidden(tl.max(scores, 0))
    weights = tl.exp(scores - tl.expand_dims(top, 0))
    return weights, tl.sum(weights, 0), top


@triton.jit
def inverse(totals: tl.tensor) -> tl.tensor:
    return 1.0 / tl.where(totals == 0, 1.0, totals)


@triton.jit
def matrix_into(
    t: tl.tensor, sequence: tl.tensor, time: tl.tensor, TAGS: tl.constexpr, RANK: tl.constexpr
) -> tl.tensor:
    """Where the matrix into position t begins, among transitions with RANK dimensions."""
    return (sequence * (time - 1) + t - 1) * (TAGS * TAGS if RANK == 4 else 0)


@triton.jit
def sums_row(TAGS: tl.constexpr, PAIR_RANK: tl.constexpr) -> tl.tensor:
    """Where this sequence's row begins in `sums`: its gradients of start, end and transitions."""
    return tl.program_id(0).to(tl.int64) * (TAGS * (TAGS + 2) if PAIR_RANK == 2 else TAGS * 2)


@triton.jit
def add_pairs(
    held: tl.tensor,
    pairs: tl.tensor,
    tile: tl.tensor,
    t: tl.tensor,
    time: tl.tensor,
    of_pairs: tl.tensor,
    sums: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    PAIR_RANK: tl.constexpr,
) -> tl.tensor:
    """Records a tile of the gradient of the transitions into position t, and returns `held`.

    Where one tile is the whole matrix, `held` is the sum so far, which stays in registers.
    Otherwise the gradient goes to `sums` or `of_pairs`, which must begin as zeros.
    """
    sequence = tl.program_id(0).to(tl.int64)
    cells, exists = tile_places(tile, TAGS, WIDTH, COLUMNS)
    if PAIR_RANK == 4:
        tl.store(of_pairs + matrix_into(t, sequence, time, TAGS, 4) + cells, pairs, exists)
    elif WIDTH == COLUMNS:
        held += pairs
    else:
        # Only this instance adds to these cells, so the order is fixed.
        matrix = sums + sums_row(TAGS, 2) + 2 * TAGS
        tl.atomic_add(matrix + cells, pairs, exists, sem="relaxed")
    return held


@triton.jit
def store_sums(
    sums: tl.tensor,
    of_start: tl.tensor,
    of_end: tl.tensor,
    held: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    PAIR_RANK: tl.constexpr,
) -> None:
    """Writes this sequence's row of `sums`. `held` is what `add_pairs` last returned."""
    row = sums + sums_row(TAGS, PAIR_RANK)
    numbers = tl.arange(0, WIDTH)
    tl.store(row + numbers, of_start, numbers < TAGS)
    tl.store(row + TAGS + numbers, of_end, numbers < TAGS)
    if PAIR_RANK == 2 and WIDTH == COLUMNS:
        cells, exists = tile_places(0, TAGS, WIDTH, COLUMNS)
        tl.store(row + 2 * TAGS + cells, held, exists)
