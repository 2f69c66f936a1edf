"""The Triton programs of log Z, the likelihood and their gradients.

    alpha[t][j] = emit[t][j] + log sum_i exp(alpha[t-1][i] + trans[i][j]), less its maximum

The maxima add up to log Z, and the alphas are all that the backward pass needs. Read from its end,
a CRF is a Markov chain:

    step[t][i][j] = P(i at t | j at t + 1) = softmax_i(alpha[t][i] + trans[i][j])
    marginal[t][i] = sum_j step[t][i][j] * marginal[t + 1][j]

With many tags, the K² exponentials of a step are too slow. The programs are then given `factors`,
exp(trans[i][j] - peaks[j]), and a step is a product of a vector and that matrix. A step in which a
sum is so small that its terms may have underflowed is taken again in log space, so both are exact.
"""

import triton
import triton.language as tl

from chaintag.crf.backends.triton.tiles import (
    FORBIDDEN,
    SIZES,
    SKIP,
    add_pairs,
    entering_tile,
    exponentials,
    inverse,
    is_live,
    load_vector,
    matrix_into,
    of_tile,
    store_sums,
    sums_row,
    tile_places,
    with_tile,
    zero_if_forbidden,
)

# float32 loses terms below 1e-38, and thousands of those cannot show in a sum above this.
SMALLEST_SUM = tl.constexpr(1e-27)
POSITIONS = tl.constexpr(64)  # that `find_bad_tags` takes at once


@triton.jit(do_not_specialize=SIZES)
def find_bad_tags(
    emissions: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    tags: tl.tensor,
    faults: tl.tensor,
    time: tl.tensor,
    batch_stride: tl.tensor,
    time_stride: tl.tensor,
    tag_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
) -> None:
    """Writes 1 to `faults` if a tag is unknown or forbidden, and otherwise 0."""
    sequence = tl.program_id(0).to(tl.int64)
    gold = tags + sequence * time
    is_bad = tl.full((POSITIONS,), 0, tl.int32)
    last = tl.full((), -1, tl.int64)  # the last unmasked position so far
    for first in range(0, time, POSITIONS):
        t = first + tl.arange(0, POSITIONS).to(tl.int64)
        tag = tl.load(gold + t, t < time, SKIP)
        live = tag != SKIP
        if mask is not None:
            live = live & (tl.load(mask + sequence * time + t, t < time, 0) != 0)
        is_known = live & (tag >= 0) & (tag < TAGS)
        times = tl.where(live, t, last)
        before = tl.max(tl.where(t[None, :] < t[:, None], times[None, :], last), 1)
        previous = tl.load(gold + before, is_known & (before >= 0), -1)
        row = emissions + sequence * batch_stride + t * time_stride
        move = transitions + matrix_into(t, sequence, time, TAGS, RANK) + previous * TAGS + tag
        emitted = tl.load(row + tag * tag_stride, is_known, 0.0)
        moved = tl.load(move, (previous >= 0) & (previous < TAGS), 0.0)
        opening = tl.load(start + tag, is_known & (before < 0), 0.0)
        is_forbidden = (emitted == FORBIDDEN) | (moved == FORBIDDEN) | (opening == FORBIDDEN)
        is_bad = tl.where((live != is_known) | is_forbidden, 1, is_bad)
        last = tl.max(times, 0)
    final = tl.load(gold + last, last >= 0, -1)
    closing = tl.load(end + final, (final >= 0) & (final < TAGS), 0.0)
    tl.store(faults + sequence, tl.where(closing == FORBIDDEN, 1, tl.max(is_bad, 0)))


@triton.jit
def _product(
    vector: tl.tensor,
    matrix: tl.tensor,
    IS_LOG: tl.constexpr,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """vector @ matrix, or exp(vector) @ matrix. Threads exchange their sums only at the end."""
    numbers = tl.arange(0, WIDTH)[None, :]
    sums = tl.full((COLUMNS, WIDTH), 0, matrix.dtype.element_ty)
    for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
        rows = tile * COLUMNS + tl.arange(0, COLUMNS)[:, None]
        part = tl.load(vector + rows, rows < TAGS, 0.0)
        if IS_LOG:
            part = tl.exp(part)
        cells = matrix + rows * TAGS + numbers
        sums += part * tl.load(cells, (rows < TAGS) & (numbers < TAGS), 0.0)
    return tl.sum(sums, 0)


@triton.jit
def _may_have_underflowed(totals: tl.tensor, matters: tl.tensor) -> tl.tensor:
    return tl.max((matters & (totals < SMALLEST_SUM)).to(tl.int32), 0) != 0


@triton.jit
def _add_gold_pair(
    sums: tl.tensor, weight: tl.tensor, tag: tl.tensor, later_tag: tl.tensor, TAGS: tl.constexpr
) -> None:
    """Adds to one cell of the transitions' gradient in `sums`, unless a tag is unknown."""
    matrix = sums + sums_row(TAGS, 2) + 2 * TAGS
    is_known = (tl.minimum(tag, later_tag) >= 0) & (tl.maximum(tag, later_tag) < TAGS)
    tl.atomic_add(matrix + tag * TAGS + later_tag, weight, is_known, sem="relaxed")
    tl.debug_barrier()  # The next step may add to that cell from another thread.


@triton.jit(do_not_specialize=SIZES)
def forward(
    emissions: tl.tensor,
    transitions: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    tags: tl.tensor,
    factors: tl.tensor,
    peaks: tl.tensor,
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
        if is_live(mask, tags, place):
            row = emissions + sequence * batch_stride + tl.cast(t, tl.int64) * time_stride
            emitted = load_vector(row, tag_stride, TAGS, WIDTH)
            tag = tl.full((), 0, tl.int64)
            if tags is not None:
                tag = tl.load(tags + place)
                is_known = (tag >= 0) & (tag < TAGS)
                tag = tl.where(is_known, tag, 0)
                gold += tl.load(row + tag * tag_stride).to(tl.float64)
                gold = tl.where(is_known, gold, float("nan"))
            if previous < 0:
                entering = load_vector(start, 1, TAGS, WIDTH)
                move = start + tag
            else:
                entering = tl.full((WIDTH,), FORBIDDEN, tl.float64)
                matrix = transitions + matrix_into(t, sequence, time, TAGS, RANK)
                tiles = (TAGS + COLUMNS - 1) // COLUMNS
                if factors is not None:
                    tl.debug_barrier()  # Each thread now reads alphas that others wrote.
                    sums = _product(state + (place - 1) * TAGS, factors, True, TAGS, WIDTH, COLUMNS)
                    highest = load_vector(peaks, 1, TAGS, WIDTH)
                    entering = highest + tl.log(sums).to(tl.float64)
                    matters = (highest > FORBIDDEN) & (emitted > FORBIDDEN)
                    tiles = tl.where(_may_have_underflowed(sums, matters), tiles, 0)
                for tile in range(tiles):
                    scores, offsets = entering_tile(alphas, matrix, tile, TAGS, WIDTH, COLUMNS)
                    _, totals, tops = exponentials(scores)
                    part = offsets + tops.to(tl.float64) + tl.log(totals).to(tl.float64)
                    entering = with_tile(entering, tile, part, WIDTH, COLUMNS)
                move = matrix + previous * TAGS + tag
            if tags is not None:
                gold += tl.load(move).to(tl.float64)
            maximum = tl.max(entering + emitted, 0)
            alphas = (entering + emitted - zero_if_forbidden(maximum)).to(alphas.dtype)
            log_z += maximum
            previous = tag
        tl.store(state + place * TAGS + numbers, alphas, numbers < TAGS)
    if previous >= 0:
        _, total, top = exponentials(alphas.to(tl.float64) + load_vector(end, 1, TAGS, WIDTH))
        log_z += top + tl.log(total)
        gold += tl.load(end + previous).to(tl.float64)
    if tags is not None:
        log_z = gold - zero_if_forbidden(log_z)
    tl.store(values + sequence, log_z.to(alphas.dtype))


@triton.jit(do_not_specialize=SIZES)
def backward(
    transitions: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    tags: tl.tensor,
    state: tl.tensor,
    weights: tl.tensor,
    factors: tl.tensor,
    transposed: tl.tensor,
    ratios: tl.tensor,
    of_emissions: tl.tensor,
    of_pairs: tl.tensor,
    sums: tl.tensor,
    time: tl.tensor,
    weight_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
    PAIR_RANK: tl.constexpr,
) -> None:
    """Writes each sequence's gradients: weight * marginals, or weight * (gold - marginals).

    `add_pairs` and `store_sums` say where those of the transitions, start and end go. A step that
    is a product leaves its pairs' marginals to the caller, as exp(alpha[i]) * factors[i][j] *
    ratios[j]. `ratios` [B, T, K] must begin as zeros, and `transposed` is `factors` transposed.
    """
    sequence, numbers = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)
    weight = tl.load(weights + sequence * weight_stride)
    if tags is not None:
        weight = -weight
    zeros = tl.full((WIDTH,), 0, state.dtype.element_ty)
    marginals, of_start, of_end = zeros, zeros, zeros
    held = tl.full((WIDTH, COLUMNS), 0, state.dtype.element_ty)
    later, later_tag = tl.full((), -1, tl.int64), tl.full((), -1, tl.int64)  # the next unmasked
    for back in range(time):
        t = tl.cast(time - 1 - back, tl.int64)
        place = sequence * time + t
        gradient = zeros
        if is_live(mask, tags, place):
            alphas = tl.load(state + place * TAGS + numbers, numbers < TAGS, FORBIDDEN)
            tag = tl.full((), -1, tl.int64)
            if tags is not None:
                tag = tl.load(tags + place)
            if later < 0:
                closing = alphas.to(tl.float64) + load_vector(end, 1, TAGS, WIDTH)
                carried = exponentials(closing)[0].to(alphas.dtype)
            else:
                carried = zeros
                matrix = transitions + matrix_into(later, sequence, time, TAGS, RANK)
                tiles = (TAGS + COLUMNS - 1) // COLUMNS
                if factors is not None:
                    reached = _product(state + place * TAGS, factors, True, TAGS, WIDTH, COLUMNS)
                    is_unsafe = _may_have_underflowed(reached, marginals > 0)
                    tiles = tl.where(is_unsafe, tiles, 0)
                    if tiles == 0:
                        row = ratios + place * TAGS
                        ratio = marginals / tl.maximum(reached, SMALLEST_SUM)
                        tl.store(row + numbers, ratio, numbers < TAGS)
                        tl.debug_barrier()  # Each thread now reads ratios that others wrote.
                        carried = _product(row, transposed, False, TAGS, WIDTH, COLUMNS)
                        carried *= tl.exp(alphas)
                        if PAIR_RANK == 2 and tags is not None:
                            _add_gold_pair(sums, -weight, tag, later_tag, TAGS)
                for tile in range(tiles):
                    scores, _offsets = entering_tile(alphas, matrix, tile, TAGS, WIDTH, COLUMNS)
                    steps, totals, _tops = exponentials(scores)
                    shares = of_tile(marginals, tile, WIDTH, COLUMNS) * inverse(totals)
                    pairs = steps * shares[None, :]
                    carried += tl.sum(pairs, 1)
                    if PAIR_RANK != 0:
                        if tags is not None:
                            cells, _exists = tile_places(tile, TAGS, WIDTH, COLUMNS)
                            pairs -= (cells == tag * TAGS + later_tag).to(pairs.dtype)
                        pairs *= weight
                        held = add_pairs(
                            held,
                            pairs,
                            tile,
                            later,
                            time,
                            of_pairs,
                            sums,
                            TAGS,
                            WIDTH,
                            COLUMNS,
                            PAIR_RANK,
                        )
            marginals = carried * inverse(tl.sum(carried, 0))
            gradient = weight * (marginals - (numbers == tag).to(marginals.dtype))
            of_start, of_end = gradient, tl.where(later < 0, gradient, of_end)
            later, later_tag = t, tag
        tl.store(of_emissions + place * TAGS + numbers, gradient, numbers < TAGS)
    store_sums(sums, of_start, of_end, held, TAGS, WIDTH, COLUMNS, PAIR_RANK)
