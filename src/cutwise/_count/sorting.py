"""The one sort. Values are sorted, never indices: NumPy does that with vector instructions.

Large inputs are first dealt into at most 256 score ranges, a chunk at a time. Each range is then
sorted on its own, inside the cache and on any core. No range spans zero, so the sign bit of its
keys is free to make room for the label.
"""

from itertools import pairwise

import numpy as np

from cutwise._base import threads
from cutwise._base.arrays import Array, Ints
from cutwise._count.ranges import Packed, Rows, rows_of
from cutwise._count.scale import Scale

SMALL = 2**13
"""Up to this many rows, the set-up for dealing costs more than it saves."""
_RANGE_ROWS = 2**15
_CHUNK_ROWS = 2**17
_MOST_RANGES = 255  # With one more for the change of sign, a range's number fits in a byte.
_BIN_BITS = 20


def order(keys: Ints) -> Array:
    """Like `argsort`, by sorting each key's leading bits with its row number below them."""
    if len(keys) <= SMALL:
        return keys.argsort()
    row_bits = (len(keys) - 1).bit_length()
    low = keys.min()
    lost_bits = max(0, (int(keys.max()) - int(low)).bit_length() + row_bits - 64)
    words = (keys - low).view(np.uint64)
    words >>= lost_bits
    words <<= row_bits
    words |= np.arange(len(keys), dtype=np.uint64)
    words.sort()
    words &= (1 << row_bits) - 1
    index: Array = words.view(np.int64)
    if lost_bits:
        nearly = keys[index]
        if (nearly[1:] < nearly[:-1]).any():  # The stable sort is linear on nearly sorted input.
            return index[nearly.argsort(kind="stable")]
    return index


def sorted_rows(rows: Rows) -> Rows:
    return rows.take(order(rows.keys))


class _Dealer:
    """Maps keys to range numbers through a table on their leading bits, balanced on a sample."""

    def __init__(self, scores: Array, scale: Scale) -> None:
        ends = np.array(threads.each(lambda end: end(scores), [np.min, np.max]))
        low, high = sorted(scale.keys(ends).tolist())
        bits = min(_BIN_BITS, len(scores).bit_length())
        self.shift = max(0, (high - low).bit_length() - bits)
        self.base = low >> self.shift
        wanted = min(_MOST_RANGES, max(1, len(scores) // _RANGE_ROWS))
        sample = np.sort(scale.keys(scores[:: max(1, len(scores) // (64 * wanted))]))
        splits = (sample[np.arange(1, wanted) * len(sample) // wanted] >> self.shift).tolist()
        starts = sorted({self.base, *splits, *([0] if low < 0 <= high else [])})
        self.negative = [start < 0 for start in starts]
        widths = [b - a for a, b in pairwise([*starts, (high >> self.shift) + 1])]
        self.table = np.repeat(np.arange(len(starts), dtype=np.uint8), widths)

    def deal(self, keys: Ints) -> tuple[Array, list[int]]:
        """The order that groups keys by range, and where each range starts and ends in it."""
        bins = keys >> self.shift
        bins -= self.base
        numbers = self.table.take(bins, mode="clip")
        index = numbers.argsort(kind="stable")  # A counting sort, for bytes.
        sizes = np.bincount(numbers, minlength=len(self.negative))
        return index, [0, *np.cumsum(sizes).tolist()]


def sort_into_ranges(
    scores: Array, scale: Scale, positive: Array, frequency: Array | None, weight: Array | None
) -> list[Packed | Rows]:
    """The cases as consecutive sorted ranges."""
    n = len(scores)
    if n <= SMALL:
        return [sorted_rows(Rows(scale.keys(scores), positive, frequency, weight))]
    packed = frequency is None and weight is None
    beside = [] if packed else [positive, frequency, weight]
    dealer = _Dealer(scores, scale)
    # Two large buffers, not many small arrays: the system maps those far more cheaply.
    dealt, final = (
        [np.empty(n, np.int64), *(None if c is None else np.empty(n, c.dtype) for c in beside)]
        for _ in range(2)
    )

    def deal_chunk(start: int) -> list[int]:
        chunk = slice(start, start + _CHUNK_ROWS)
        keys = scale.keys(scores[chunk])
        index, bounds = dealer.deal(keys)
        if packed:
            keys <<= 1
            keys |= positive[chunk]
        sources = [keys, *(None if c is None else c[chunk] for c in beside)]
        for source, target in zip(sources, dealt, strict=True):
            if source is not None and target is not None:
                source.take(index, out=target[chunk], mode="clip")
        return [start + bound for bound in bounds]

    bounds = np.array(threads.each(deal_chunk, range(0, n, _CHUNK_ROWS))).T
    starts = (bounds - bounds[0]).sum(axis=1).tolist()

    def sort_range(number: int) -> Packed | Rows:
        pieces = list(map(slice, bounds[number].tolist(), bounds[number + 1].tolist()))
        own = [None if c is None else c[starts[number] : starts[number + 1]] for c in final]
        for source, target in zip(dealt, own, strict=True):
            if source is not None:
                np.concatenate([source[piece] for piece in pieces], out=target)
        assert own[0] is not None
        if packed:
            words = own[0].view(np.uint64)
            words.sort()
            return Packed(words, dealer.negative[number])
        index = order(own[0])
        for target in own:
            if target is not None:
                target[:] = target[index]
        return rows_of(own)

    return threads.each(sort_range, [i for i, (a, b) in enumerate(pairwise(starts)) if b > a])
