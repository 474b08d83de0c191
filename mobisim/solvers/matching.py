"""Maximum-weight bipartite matching on sparse pairs, where anyone may stay unmatched."""

import numpy as np

from mobisim.compiled import NONE, kernel


@kernel
def match(
    bidder: np.ndarray, item: np.ndarray, weight: np.ndarray, bidders: int, items: int
) -> tuple[np.ndarray, np.ndarray]:
    """Match bidders to items by shortest augmenting paths (Kuhn-Munkres).

    Parameters
    ----------
    bidder, item, weight : (pairs,) the candidate pairs. Only positive weights can be chosen.
    bidders, items : how many there are of each.

    Returns
    -------
    chosen : the matched pairs' rows.
    price : (items,) the least dual prices. A matched pair's weight less its item's price is
        what the optimum would lose without that bidder.
    """
    first, pair_at = _group_by_bidder(bidder, weight, bidders)
    price = np.zeros(items)
    owner = np.full(items, NONE, np.int32)  # the pair that holds each item
    held = np.full(bidders, NONE, np.int32)  # the pair that each bidder holds
    loss = np.empty(items)  # the cheapest known way to take each item
    via = np.empty(items, np.int32)
    seen_by = np.full(items, NONE, np.int32)
    # Items met in one search: the settled ones first, then the frontier.
    met = np.empty(items, np.int32)

    for newcomer in range(bidders):
        settled = count = 0
        # A path ends at a free item, or with a bidder giving up: at first, the newcomer.
        end_loss, end_pair, quitter = 0.0, NONE, newcomer
        current, offset = newcomer, 0.0
        while True:
            for position in range(first[current], first[current + 1]):
                pair = pair_at[position]
                target = item[pair]
                through = offset - weight[pair] + price[target]
                if through >= end_loss:
                    continue
                if owner[target] == NONE:
                    end_loss, end_pair = through, pair
                elif seen_by[target] != newcomer:
                    seen_by[target], loss[target], via[target] = newcomer, through, pair
                    met[count] = target
                    count += 1
                elif through < loss[target] and via[target] >= 0:
                    loss[target], via[target] = through, pair
            best, best_loss = NONE, end_loss
            for position in range(settled, count):
                if loss[met[position]] < best_loss:
                    best, best_loss = position, loss[met[position]]
            if best == NONE:
                break
            target = met[best]
            met[best], met[settled] = met[settled], target
            settled += 1
            via[target] = ~via[target]  # settled: rounding must not reopen it
            current = bidder[owner[target]]
            offset = best_loss + weight[owner[target]] - price[target]
            if offset < end_loss:
                end_loss, end_pair, quitter = offset, NONE, current

        for position in range(settled):
            price[met[position]] += max(0.0, end_loss - loss[met[position]])
        pair, current = end_pair, quitter if end_pair == NONE else bidder[end_pair]
        while True:
            released, held[current] = held[current], pair
            if pair != NONE:
                owner[item[pair]] = pair
            if released == NONE:
                break
            pair = ~via[item[released]]
            current = bidder[pair]

    return _taken(held), price


@kernel
def _group_by_bidder(
    bidder: np.ndarray, weight: np.ndarray, bidders: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sort the positive pairs by bidder: b's are `pair_at[first[b]:first[b + 1]]`."""
    first = np.zeros(bidders + 2, np.int32)
    for pair in range(len(bidder)):
        if weight[pair] > 0:
            first[bidder[pair] + 2] += 1
    for index in range(2, bidders + 2):
        first[index] += first[index - 1]
    pair_at = np.empty(first[-1], np.int32)
    for pair in range(len(bidder)):
        if weight[pair] > 0:
            pair_at[first[bidder[pair] + 1]] = pair
            first[bidder[pair] + 1] += 1
    return first, pair_at


@kernel
def _taken(held: np.ndarray) -> np.ndarray:
    chosen = np.empty(len(held), np.int64)
    count = 0
    for pair in held:
        if pair != NONE:
            chosen[count] = pair
            count += 1
    return chosen[:count]
