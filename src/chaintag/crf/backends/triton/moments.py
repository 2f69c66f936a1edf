"""The Triton programs of an expected cost and its gradient, from the alphas.

With `step` as in `likelihood`, the expected cost up to position t, given its tag j, is

    past[t][j] = cost[t][j] + sum_i step[i][j] * (past[t-1][i] + cost[i][j])

The gradient is the covariance of the whole cost with each tag and each pair. A pair's is

    step[i][j] * (covariance[t][j] + marginal[t][j] * excess[i][j])

where excess[i][j] is past[t-1][i] + cost[i][j], less the mean of that over i, given j. Those are
differences of large sums, so they are in float64.

`pair_costs` has COST_RANK dimensions, or is None. If `tag_costs` is None too, cost[i][j] is
-log step[i][j], and the last tag costs -log of its marginal. A path then costs -log P(path), whose
expectation is the entropy.
"""

import triton
import triton.language as tl

from chaintag.crf.backends.triton.tiles import (
    FORBIDDEN,
    SIZES,
    add_pairs,
    entering_tile,
    exponentials,
    inverse,
    is_live,
    load_vector,
    matrix_into,
    of_tile,
    store_sums,
    tile_places,
    with_tile,
)


@triton.jit
def _softmax(scores: tl.tensor) -> tl.tensor:
    """Over the first dimension, in float64, and zeros where all is forbidden. Then -log of it."""
    weights, _, top = exponentials(scores)
    weights = weights.to(tl.float64)
    scale = tl.expand_dims(inverse(tl.sum(weights, 0)), 0)
    return weights * scale, (tl.expand_dims(top, 0) - scores).to(tl.float64) - tl.log(scale)


@triton.jit
def _costs_so_far(
    past: tl.tensor,
    chances: tl.tensor,
    surprisals: tl.tensor,
    tag_costs: tl.tensor,
    pair_costs: tl.tensor,
    matrix: tl.tensor,
    tile: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """past[i] + cost[i][j] for a tile. An impossible pair, whose cost may be anything, gets 0."""
    costs = past[:, None]
    if tag_costs is None:
        costs = costs + surprisals
    if pair_costs is not None:
        cells, exists = tile_places(tile, TAGS, WIDTH, COLUMNS)
        costs = costs + tl.load(pair_costs + matrix + cells, exists, 0.0).to(tl.float64)
    return tl.where(chances == 0, 0.0, costs)


@triton.jit
def _last_tag(
    alphas: tl.tensor,
    past: tl.tensor,
    end: tl.tensor,
    tag_costs: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
) -> tl.tensor:
    """The marginals of the last tag, and the expected cost of the whole path given that tag."""
    chances, surprisals = _softmax(alphas.to(tl.float64) + load_vector(end, 1, TAGS, WIDTH))
    if tag_costs is None:
        past += surprisals
    return chances, tl.where(chances == 0, 0.0, past)


@triton.jit(do_not_specialize=SIZES)
def expectation(
    transitions: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    state: tl.tensor,
    tag_costs: tl.tensor,
    pair_costs: tl.tensor,
    values: tl.tensor,
    pasts: tl.tensor,
    time: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
    COST_RANK: tl.constexpr,
) -> None:
    """Writes the expected cost to `values`, and each `past` to `pasts` [B, T, K], if given."""
    sequence, numbers = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)
    alphas = tl.full((WIDTH,), 0, state.dtype.element_ty)
    past = tl.full((WIDTH,), 0, tl.float64)
    count = tl.full((), 0, tl.int64)  # of unmasked positions
    for t in range(time):
        place = sequence * time + t
        if is_live(mask, None, place):
            entering = tl.full((WIDTH,), 0, tl.float64)
            if count > 0:
                matrix = transitions + matrix_into(t, sequence, time, TAGS, RANK)
                costly = matrix_into(t, sequence, time, TAGS, COST_RANK)
                for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                    scores, _offsets = entering_tile(alphas, matrix, tile, TAGS, WIDTH, COLUMNS)
                    steps, logs = _softmax(scores)
                    costs = _costs_so_far(
                        past, steps, logs, tag_costs, pair_costs, costly, tile, TAGS, WIDTH, COLUMNS
                    )
                    entering = with_tile(entering, tile, tl.sum(steps * costs, 0), WIDTH, COLUMNS)
            cells = place * TAGS + numbers
            past = entering
            if tag_costs is not None:
                past += tl.load(tag_costs + cells, numbers < TAGS, 0.0).to(tl.float64)
            alphas = tl.load(state + cells, numbers < TAGS, FORBIDDEN)
            if pasts is not None:
                tl.store(pasts + cells, past, numbers < TAGS)
            count += 1
    last, total = _last_tag(alphas, past, end, tag_costs, TAGS, WIDTH)
    mean = tl.where(count == 0, 0.0, tl.sum(last * total, 0))
    tl.store(values + sequence, mean.to(alphas.dtype))


@triton.jit(do_not_specialize=SIZES)
def covariances(
    transitions: tl.tensor,
    end: tl.tensor,
    mask: tl.tensor,
    state: tl.tensor,
    tag_costs: tl.tensor,
    pair_costs: tl.tensor,
    values: tl.tensor,
    pasts: tl.tensor,
    weights: tl.tensor,
    of_emissions: tl.tensor,
    of_pairs: tl.tensor,
    sums: tl.tensor,
    time: tl.tensor,
    weight_stride: tl.tensor,
    TAGS: tl.constexpr,
    WIDTH: tl.constexpr,
    COLUMNS: tl.constexpr,
    RANK: tl.constexpr,
    COST_RANK: tl.constexpr,
) -> None:
    """`expectation`, and then its gradients times the weight, written as `backward` writes them."""
    expectation(
        transitions,
        end,
        mask,
        state,
        tag_costs,
        pair_costs,
        values,
        pasts,
        time,
        TAGS,
        WIDTH,
        COLUMNS,
        RANK,
        COST_RANK,
    )
    tl.debug_barrier()  # Each thread now reads past costs that others wrote.
    sequence, numbers = tl.program_id(0).to(tl.int64), tl.arange(0, WIDTH)
    weight = tl.load(weights + sequence * weight_stride).to(tl.float64)
    zeros = tl.full((WIDTH,), 0, tl.float64)
    marginals, of_tags, of_end = zeros, zeros, zeros
    held = tl.full((WIDTH, COLUMNS), 0, state.dtype.element_ty)
    later = tl.full((), -1, tl.int64)  # the next unmasked position
    for back in range(time):
        t = tl.cast(time - 1 - back, tl.int64)
        cells = (sequence * time + t) * TAGS + numbers
        gradient = zeros
        if is_live(mask, None, sequence * time + t):
            alphas = tl.load(state + cells, numbers < TAGS, FORBIDDEN)
            past = tl.load(pasts + cells, numbers < TAGS, 0.0)
            if later < 0:
                carried, total = _last_tag(alphas, past, end, tag_costs, TAGS, WIDTH)
                gradient = weight * carried * (total - tl.sum(carried * total, 0))
                of_end = gradient
            else:
                carried = zeros
                matrix = transitions + matrix_into(later, sequence, time, TAGS, RANK)
                costly = matrix_into(later, sequence, time, TAGS, COST_RANK)
                for tile in range((TAGS + COLUMNS - 1) // COLUMNS):
                    scores, _offsets = entering_tile(alphas, matrix, tile, TAGS, WIDTH, COLUMNS)
                    steps, logs = _softmax(scores)
                    pairs = steps * of_tile(marginals, tile, WIDTH, COLUMNS)[None, :]
                    costs = _costs_so_far(
                        past, pairs, logs, tag_costs, pair_costs, costly, tile, TAGS, WIDTH, COLUMNS
                    )
                    excess = costs - tl.sum(steps * costs, 0)[None, :]
                    inherited = steps * of_tile(of_tags, tile, WIDTH, COLUMNS)[None, :]
                    found = inherited + weight * pairs * excess
                    carried += tl.sum(pairs, 1)
                    gradient += tl.sum(found, 1)
                    held = add_pairs(
                        held,
                        found.to(held.dtype),
                        tile,
                        later,
                        time,
                        of_pairs,
                        sums,
                        TAGS,
                        WIDTH,
                        COLUMNS,
                        RANK,
                    )
            marginals, of_tags, later = carried, gradient, t
        tl.store(of_emissions + cells, gradient, numbers < TAGS)
    store_sums(sums, of_tags, of_end, held, TAGS, WIDTH, COLUMNS, RANK)
