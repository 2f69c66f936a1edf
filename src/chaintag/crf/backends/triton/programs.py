"""The Triton programs. Each instance takes one sequence through all of its positions.

A vector over the tags stays in registers, padded to WIDTH with forbidden tags. The
transitions are read in tiles of COLUMNS next tags, which is all of them up to 64 tags.

Each column of a tile has its maximum taken out. That and the emissions are added up in float64,
which is only K additions a step, so large scores do not round away the differences between them.

`emissions` has strides; all else is contiguous. `mask` and `tags` may be None.
"""

import triton
import triton.language as tl

from chaintag.crf import potentials

FORBIDDEN = tl.constexpr(potentials.FORBIDDEN)
INFINITY = tl.constexpr(-potentials.FORBIDDEN)
SKIP = tl.constexpr(potentials.SKIP)

# Without this, Triton would build a program again for sizes that are 1 or a multiple of 16.
_SIZES = ("time", "batch_stride", "time_stride", "tag_stride", "weight_stride")


@triton.jit
def _is_live(mask: tl.tensor, tags: tl.tensor, place: tl.tensor) -> tl.tensor:
    live = place >= 0
    if mask is not None:
        live = tl.load(mask + place) != 0
    if tags is not None:
        live = live & (tl.load(tags + place) != SKIP)
    return live


@triton.jit
def _load_vector(
    scores: tl.tensor, stride: tl.tensor, TAGS: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    """A score for each tag, in float64."""
    numbers = tl.arange(0, WIDTH).to(tl.int64)
    return tl.load(scores + numbers * stride, numbers < TAGS, FORBIDDEN).to(tl.float64)


@triton.jit
def _tile_places(
    tile: tl.tensor, TAGS: tl.constexpr, WIDTH: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    """Where a tile [WIDTH, COLUMNS] lies in a matrix, and which of its cells exist."""
    rows = tl.arange(0, WIDTH)[:, None]
    columns = tile * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return rows * TAGS + columns, (rows < TAGS) & (columns < TAGS)


@triton.jit
def _entering(
    before: tl.tensor,
    matrix: tl.tensor,
    tile: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """before[i] + matrix[i][j] for one tile, less an offset for each j, and those offsets."""
    places, exists = _tile_places(tile, TAGS, WIDTH, COLUMNS)
    moves = tl.load(matrix + places, exists, FORBIDDEN)
    offsets = _zero_if_forbidden(tl.max(moves, 0))
    return before[:, None] + (moves - offsets[None, :]), offsets.to(tl.float64)


@triton.jit
def _with_tile(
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
def _of_tile(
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
def _zero_if_forbidden(scores: tl.tensor) -> tl.tensor:
    return tl.where(scores == FORBIDDEN, 0.0, scores)


@triton.jit
def _infinite_if_nan(scores: tl.tensor) -> tl.tensor:
    """A GPU's maximum passes over NaN, but it keeps +inf."""
    return tl.where(scores < INFINITY, scores, INFINITY)


@triton.jit
def _exponentials(scores: tl.tensor) -> tl.tensor:
    """exp(scores - top), its sum and top, which is the maximum over the first dimension."""
    top = _zero_if_forbidden(tl.max(scores, 0))
    weights = tl.exp(scores - tl.expand_dims(top, 0))
    return weights, tl.sum(weights, 0), top


@triton.jit
def _inverse(totals: tl.tensor) -> tl.tensor:
    return 1.0 / tl.where(totals == 0, 1.0, totals)


@triton.jit
def _matrix_into(
    t: tl.tensor, sequence: tl.tensor, time: tl.tensor, TAGS: tl.constexpr, RANK: tl.constexpr
) -> tl.tensor:
    """Where the matrix into position t begins, among transitions with RANK dimensions."""
    return (sequence * (time - 1) + t - 1) * (TAGS * TAGS if RANK == 4 else 0)


@triton.jit(do_not_specialize=_SIZES)
def forward(
    emissions: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    tags: tl.tensor,
    values: tl.tensor,
    state: tl.tensor,
    time: tl.tensor,
    batch_stride: tl.tensor,
    time_stride: tl.tensor,
    tag_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
) -> None:
    """Writes the alphas to `state`, and log Z or log P(tags) to `values`: NaN for a bad tag."""
    sequence, numbers = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)
    alphas = tl.full((WIDTH,), 0, state.dtype.element_ty)
    log_z, gold = tl.full((), 0, tl.float64), tl.full((), 0, tl.float64)
    previous = tl.full((), -1, tl.int64)  # the last unmasked tag, which is 0 without `tags`
    for t in range(time):
        place = sequence * time + t
        if _is_live(mask, tags, place):
            row = emissions + sequence * batch_stride + tl.cast(t, tl.int64) * time_stride
            emitted = _load_vector(row, tag_stride, TAGS, WIDTH)
            tag = tl.full((), 0, tl.int64)
            if tags is not None:
                tag = tl.load(tags + place)
                is_known = (tag >= 0) & (tag < TAGS)
                tag = tl.where(is_known, tag, 0)
                gold += tl.load(row + tag * tag_stride).to(tl.float64)
                gold = tl.where(is_known, gold, float("nan"))
            if previous < 0:
                entering = _load_vector(start, 1, TAGS, WIDTH)
                move = start + tag
            else:
                entering = tl.full((WIDTH,), FORBIDDEN, tl.float64)
                matrix = transitions + _matrix_into(t, sequence, time, TAGS, RANK)
                for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                    scores, offsets = _entering(alphas, matrix, tile, TAGS, WIDTH, COLUMNS)
                    _, totals, tops = _exponentials(scores)
                    part = offsets + tops.to(tl.float64) + tl.log(totals).to(tl.float64)
                    entering = _with_tile(entering, tile, part, WIDTH, COLUMNS)
                move = matrix + previous * TAGS + tag
            if tags is not None:
                gold += tl.load(move).to(tl.float64)
            maximum = tl.max(entering + emitted, 0)
            alphas = (entering + emitted - _zero_if_forbidden(maximum)).to(alphas.dtype)
            log_z += maximum
            previous = tag
        tl.store(state + place * TAGS + numbers, alphas, numbers < TAGS)
    if previous >= 0:
        _, total, top = _exponentials(alphas.to(tl.float64) + _load_vector(end, 1, TAGS, WIDTH))
        log_z += top + tl.log(total)
        gold += tl.load(end + previous).to(tl.float64)
    if tags is not None:
        log_z = gold - _zero_if_forbidden(log_z)
    tl.store(values + sequence, log_z.to(alphas.dtype))


@triton.jit(do_not_specialize=_SIZES)
def backward(
    transitions: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    tags: tl.tensor,
    state: tl.tensor,
    weights: tl.tensor,
    of_emissions: tl.tensor,
    of_pairs: tl.tensor,
    of_edges: tl.tensor,
    time: tl.tensor,
    weight_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
    PAIR_RANK: tl.constexpr,
) -> None:
    """Writes each sequence's gradients: weight * marginals, or weight * (gold - marginals).

    `of_pairs` must hold zeros: [B, K, K] for a PAIR_RANK of 2, and [B, T - 1, K, K] for 4.
    `of_edges` [2, B, K] gets the gradients of start and end.
    """
    sequence, numbers = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)
    weight = tl.load(weights + sequence * weight_stride)
    if tags is not None:
        weight = -weight
    zeros = tl.full((WIDTH,), 0, state.dtype.element_ty)
    marginals, of_start, of_end = zeros, zeros, zeros
    later, later_tag = tl.full((), -1, tl.int64), tl.full((), -1, tl.int64)  # the next unmasked
    for back in range(time):
        t = tl.cast(time - 1 - back, tl.int64)
        place = sequence * time + t
        gradient = zeros
        if _is_live(mask, tags, place):
            alphas = tl.load(state + place * TAGS + numbers, numbers < TAGS, FORBIDDEN)
            tag = tl.full((), -1, tl.int64)
            if tags is not None:
                tag = tl.load(tags + place)
            if later < 0:
                closing = alphas.to(tl.float64) + _load_vector(end, 1, TAGS, WIDTH)
                carried = _exponentials(closing)[0].to(alphas.dtype)
            else:
                carried = zeros
                matrix = transitions + _matrix_into(later, sequence, time, TAGS, RANK)
                for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                    scores, _offsets = _entering(alphas, matrix, tile, TAGS, WIDTH, COLUMNS)
                    steps, totals, _tops = _exponentials(scores)
                    shares = _of_tile(marginals, tile, WIDTH, COLUMNS) * _inverse(totals)
                    pairs = steps * shares[None, :]
                    carried += tl.sum(pairs, 1)
                    if PAIR_RANK != 0:
                        cells, exists = _tile_places(tile, TAGS, WIDTH, COLUMNS)
                        if tags is not None:
                            pairs -= (cells == tag * TAGS + later_tag).to(pairs.dtype)
                        if PAIR_RANK == 4:
                            target = of_pairs + _matrix_into(later, sequence, time, TAGS, 4)
                            tl.store(target + cells, weight * pairs, exists)
                        else:
                            # Only this instance adds to these cells, so the order is fixed.
                            target = of_pairs + sequence * (TAGS * TAGS)
                            tl.atomic_add(target + cells, weight * pairs, exists, sem="relaxed")
            marginals = carried * _inverse(tl.sum(carried, 0))
            gradient = weight * (marginals - (numbers == tag).to(marginals.dtype))
            of_start, of_end = gradient, tl.where(later < 0, gradient, of_end)
            later, later_tag = t, tag
        tl.store(of_emissions + place * TAGS + numbers, gradient, numbers < TAGS)
    tl.store(of_edges + sequence * TAGS + numbers, of_start, numbers < TAGS)
    tl.store(of_edges + (tl.num_programs(0) + sequence) * TAGS + numbers, of_end, numbers < TAGS)


@triton.jit(do_not_specialize=_SIZES)
def viterbi(
    emissions: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    paths: tl.tensor,
    values: tl.tensor,
    pointers: tl.tensor,
    time: tl.tensor,
    batch_stride: tl.tensor,
    time_stride: tl.tensor,
    tag_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
) -> None:
    """Writes the best path and its score. `pointers` [B, T, K] is room for each tag's predecessor.

    NaN and +inf make the score NaN or +inf. Unless the score is finite, the path is all -1.
    """
    sequence = tl.program_id(0).to(tl.int64)
    best = tl.full((WIDTH,), 0, values.dtype.element_ty)
    total = tl.full((), 0, tl.float64)
    first = tl.cast(time, tl.int64)  # the first unmasked position
    for t in range(time):
        place = sequence * time + t
        if _is_live(mask, None, place):
            row = emissions + sequence * batch_stride + tl.cast(t, tl.int64) * time_stride
            emitted = _load_vector(row, tag_stride, TAGS, WIDTH)
            if first == time:
                entering = _load_vector(start, 1, TAGS, WIDTH)
                first = tl.cast(t, tl.int64)
            else:
                entering = tl.full((WIDTH,), FORBIDDEN, tl.float64)
                matrix = transitions + _matrix_into(t, sequence, time, TAGS, RANK)
                for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                    scores, offsets = _entering(best, matrix, tile, TAGS, WIDTH, COLUMNS)
                    tops, origins = tl.max(_infinite_if_nan(scores), 0, return_indices=True)
                    columns = tile * COLUMNS + tl.arange(0, COLUMNS)
                    tl.store(pointers + place * TAGS + columns, origins, columns < TAGS)
                    part = offsets + tops.to(tl.float64)
                    entering = _with_tile(entering, tile, part, WIDTH, COLUMNS)
            reached = _infinite_if_nan(entering + emitted)
            maximum = tl.max(reached, 0)
            best = (reached - _zero_if_forbidden(maximum)).to(best.dtype)
            total += maximum
    closing = _infinite_if_nan(best.to(tl.float64) + _load_vector(end, 1, TAGS, WIDTH))
    top, tag = tl.max(closing, 0, return_indices=True)
    total = tl.where(first == time, 0.0, total + top)
    tl.store(values + sequence, total.to(best.dtype))

    tl.debug_barrier()  # Each thread now reads pointers that others wrote.
    has_path = (total > FORBIDDEN) & (total < INFINITY)
    for back in range(time):
        position = time - 1 - back
        cell = sequence * time + position
        is_tagged = has_path & _is_live(mask, None, cell)
        tl.store(paths + cell, tl.where(is_tagged, tag, -1).to(tl.int64))
        if is_tagged & (position > first):
            tag = tl.load(pointers + cell * TAGS + tag)
