"""The Triton programs of the best path, of the k best, and of random ones."""

import triton
import triton.language as tl

from chaintag.crf.backends.triton.tiles import (
    FORBIDDEN,
    INFINITY,
    SIZES,
    entering_tile,
    exponentials,
    infinite_if_nan,
    is_live,
    load_vector,
    matrix_into,
    tile_places,
    with_tile,
    zero_if_forbidden,
)

RANKS = tl.constexpr(32)  # paths that `top_k` traces back at once


@triton.jit(do_not_specialize=SIZES)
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
        if is_live(mask, None, place):
            row = emissions + sequence * batch_stride + tl.cast(t, tl.int64) * time_stride
            emitted = load_vector(row, tag_stride, TAGS, WIDTH)
            if first == time:
                entering = load_vector(start, 1, TAGS, WIDTH)
                first = tl.cast(t, tl.int64)
            else:
                entering = tl.full((WIDTH,), FORBIDDEN, tl.float64)
                matrix = transitions + matrix_into(t, sequence, time, TAGS, RANK)
                for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                    scores, offsets = entering_tile(best, matrix, tile, TAGS, WIDTH, COLUMNS)
                    tops, origins = tl.max(infinite_if_nan(scores), 0, return_indices=True)
                    columns = tile * COLUMNS + tl.arange(0, COLUMNS)
                    tl.store(pointers + place * TAGS + columns, origins, columns < TAGS)
                    part = offsets + tops.to(tl.float64)
                    entering = with_tile(entering, tile, part, WIDTH, COLUMNS)
            reached = infinite_if_nan(entering + emitted)
            maximum = tl.max(reached, 0)
            best = (reached - zero_if_forbidden(maximum)).to(best.dtype)
            total += maximum
    closing = infinite_if_nan(best.to(tl.float64) + load_vector(end, 1, TAGS, WIDTH))
    top, tag = tl.max(closing, 0, return_indices=True)
    total = tl.where(first == time, 0.0, total + top)
    tl.store(values + sequence, total.to(best.dtype))

    tl.debug_barrier()  # Each thread now reads pointers that others wrote.
    has_path = (total > FORBIDDEN) & (total < INFINITY)
    for back in range(time):
        position = time - 1 - back
        cell = sequence * time + position
        is_tagged = has_path & is_live(mask, None, cell)
        tl.store(paths + cell, tl.where(is_tagged, tag, -1).to(tl.int64))
        if is_tagged & (position > first):
            tag = tl.load(pointers + cell * TAGS + tag)


@triton.jit
def _merge(
    lists: tl.tensor,
    moves: tl.tensor,
    added: tl.tensor,
    scores: tl.tensor,
    origins: tl.tensor,
    exists: tl.tensor,
    k: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """For each column j, writes the k highest of lists[i][rank] + moves[i][j] + added[j].

    Each tag's list is sorted, so only its best cell that is still unused can come next. The cells
    i * k + rank go to `origins`, and ties go to the lowest.
    """
    rows = tl.arange(0, WIDTH)[:, None]
    cells = tl.broadcast_to(rows * k, moves.shape)
    for rank in range(k):
        candidates = infinite_if_nan(tl.load(lists + cells, rows < TAGS, FORBIDDEN) + moves)
        tops = tl.max(candidates, 0)
        chosen = tl.min(tl.where(candidates == tops[None, :], cells, WIDTH * k), 0)
        tl.store(scores + rank, tops + added, exists)
        tl.store(origins + rank, chosen, exists)
        cells += (cells == chosen[None, :]).to(cells.dtype)


@triton.jit(do_not_specialize=SIZES)
def top_k(
    emissions: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    paths: tl.tensor,
    values: tl.tensor,
    lists: tl.tensor,
    pointers: tl.tensor,
    k: tl.tensor,
    time: tl.tensor,
    batch_stride: tl.tensor,
    time_stride: tl.tensor,
    tag_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
) -> None:
    """Writes the k best paths and their scores, which are NaN if the chain has a NaN or +inf.

    `lists` [B, 2, K, k], of float64, is room for the best scores that end in each tag, at two
    positions in turn. `pointers` [B, T + 1, K, k] is room for the cells that they came from.
    """
    sequence, size = tl.program_id(0).to(tl.int64), TAGS * tl.cast(k, tl.int64)
    lists += sequence * 2 * size
    pointers += sequence * (time + 1) * size
    for first in range(0, size, WIDTH):  # One path, of score 0, leads to the first position.
        places = first + tl.arange(0, WIDTH)
        tl.store(lists + places, tl.where(places == 0, 0.0, FORBIDDEN), places < size)
    highest = tl.full((WIDTH, COLUMNS), 0, tl.float64)  # of the scores read, with NaN as +inf
    steps = tl.full((), 0, tl.int64)
    for t in range(time):
        if is_live(mask, None, sequence * time + t):
            tl.debug_barrier()  # Each thread now reads lists that others wrote.
            row = emissions + sequence * batch_stride + tl.cast(t, tl.int64) * time_stride
            for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                cells, exists = tile_places(tile, TAGS, WIDTH, COLUMNS)
                columns = (tile * COLUMNS + tl.arange(0, COLUMNS)).to(tl.int64)
                is_tag = columns < TAGS
                if steps == 0:
                    moves = tl.load(start + cells % TAGS, exists, FORBIDDEN).to(tl.float64)
                else:
                    matrix = transitions + matrix_into(t, sequence, time, TAGS, RANK)
                    moves = tl.load(matrix + cells, exists, FORBIDDEN).to(tl.float64)
                emitted = tl.load(row + columns * tag_stride, is_tag, FORBIDDEN).to(tl.float64)
                highest = tl.maximum(highest, infinite_if_nan(moves + emitted[None, :]))
                before, after = lists + steps % 2 * size, lists + (steps + 1) % 2 * size
                origins = pointers + t * size + columns * k
                _merge(before, moves, emitted, after + columns * k, origins, is_tag, k, TAGS, WIDTH)
            steps += 1

    tl.debug_barrier()
    closing = tl.where(steps == 0, 0.0, load_vector(end, 1, TAGS, WIDTH))[:, None]
    is_valid = tl.max(tl.max(tl.maximum(highest, infinite_if_nan(closing)), 0), 0) < INFINITY
    reached, totals = lists + steps % 2 * size, lists + (steps + 1) % 2 * size
    finals, one = pointers + time * size, tl.arange(0, 1)
    _merge(reached, closing, 0.0, totals + one, finals + one, one == 0, k, TAGS, WIDTH)

    tl.debug_barrier()
    for lowest in range(0, k, RANKS):
        ranks = lowest + tl.arange(0, RANKS)
        total = tl.where(is_valid, tl.load(totals + ranks, ranks < k, FORBIDDEN), float("nan"))
        tl.store(values + sequence * k + ranks, total, ranks < k)
        has_path = (total > FORBIDDEN) & (total < INFINITY)
        cell = tl.load(finals + ranks, has_path, 0)
        for back in range(time):
            position = time - 1 - back
            tag = tl.full((RANKS,), -1, tl.int32)
            if is_live(mask, None, sequence * time + position):
                tag = tl.where(has_path, cell // k, -1)
                cell = tl.load(pointers + position * size + cell, has_path, 0)
            tl.store(paths + (sequence * k + ranks) * time + position, tag, ranks < k)


@triton.jit(do_not_specialize=SIZES)
def sample(
    transitions: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    state: tl.tensor,
    uniforms: tl.tensor,
    paths: tl.tensor,
    values: tl.tensor,
    k: tl.tensor,
    time: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
) -> None:
    """Writes k random paths, COLUMNS at once, from the last position back.

    `uniforms` [B, k, T] has a number for each tag to draw, and `likelihood` gives its chances.
    `values` gets +inf if the chain has a NaN or +inf: the alphas carry that to the last position.
    """
    sequence, rows = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)[:, None]
    closing = load_vector(end, 1, TAGS, WIDTH)[:, None]
    highest = tl.full((), 0, tl.float64)  # of the last position's scores
    for lowest in range(0, k, COLUMNS):
        draws = lowest + tl.arange(0, COLUMNS)
        drawn = tl.full((COLUMNS,), 0, tl.int32)
        later = tl.full((), -1, tl.int64)  # the next unmasked position
        for back in range(time):
            t = tl.cast(time - 1 - back, tl.int64)
            place, cells = sequence * time + t, (sequence * k + draws) * time + t
            tags = tl.full((COLUMNS,), -1, tl.int32)
            if is_live(mask, None, place):
                alphas = tl.load(state + place * TAGS + rows, rows < TAGS, FORBIDDEN).to(tl.float64)
                if later < 0:
                    scores = tl.broadcast_to(alphas + closing, (WIDTH, COLUMNS))
                    highest = tl.max(tl.max(infinite_if_nan(alphas + closing), 0), 0)
                else:
                    matrix = transitions + matrix_into(later, sequence, time, TAGS, RANK)
                    moves = tl.load(matrix + rows * TAGS + drawn[None, :], rows < TAGS, FORBIDDEN)
                    scores = alphas + moves.to(tl.float64)
                weights, totals, _tops = exponentials(scores)
                targets = totals * tl.load(uniforms + cells, draws < k, 0.0)
                # However a parallel sum rounds, the tag that is drawn must have a chance.
                is_past = (tl.cumsum(weights, 0) > targets[None, :]) & (weights > 0)
                final = tl.max(tl.where(weights > 0, rows, 0), 0)
                drawn, later = tl.min(tl.where(is_past, rows, final[None, :]), 0), t
                tags = tl.where((highest > FORBIDDEN) & (highest < INFINITY), drawn, -1)
            tl.store(paths + cells, tags, draws < k)
    tl.store(values + sequence, highest)
