"""The one sort. Values are sorted, never indices: NumPy does that with vector instructions.

Large inputs are first dealt into at most 256 score ranges, a chunk at a time. Each range is then
sorted on its own, inside the cache and on any core. No range spans zero, so the sign bit of its
keys is free to make room for the label.
"""

from itertools import pairwise

import numpy as np

from cutwise._base import threads
from cutwise._base.arrays import Array, Ints
from cutwise._count import words
from cutwise._count.ranges import Packed, Rows, rows_of
from cutwise._count.scale import Scale

SMALL = 2**13
"""Up to this many rows, the set-up for dealing costs more than it saves."""
_RANGE_ROWS = 2**17  # Fits the outer cache. On less, threads mostly hand the GIL to each other.
_CHUNK_ROWS = 2**18
_MOST_RANGES = 255  # With one more for the change of sign, a range's number fits in a byte.
_BIN_BITS = 20


def order(keys: Ints) -> Array:
    """Like `argsort`, by sorting each key's leading bits with its row number below them."""
    if len(keys) <= SMALL:
        return keys.argsort()
    row_bits = (len(keys) - 1).bit_length()
    low = keys.min()
    lost_bits = max(0, (int(keys.max()) - int(low)).bit_length() + row_bits - 64)
    packed = (keys - low).view(np.uint64)
    packed >>= lost_bits
    packed <<= row_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    words.sort(packed)
    packed &= (1 << row_bits) - 1
    index: Array = packed.view(np.int64)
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

    def numbers(self, keys: Ints, out: Array) -> Ints:
        """Write each key's range number to `out`, and count them. The keys are used up."""
        keys >>= self.shift
        keys -= self.base
        self.table.take(keys, mode="clip", out=out)
        return np.bincount(out, minlength=len(self.negative))


def sort_into_ranges(
    scores: Array, scale: Scale, positive: Array, frequency: Array | None, weight: Array | None
) -> list[Packed | Rows]:
    """The cases as consecutive sorted ranges."""
    n = len(scores)
    if n <= SMALL:
        return [sorted_rows(Rows(scale.keys(scores), positive, frequency, weight))]
    packed = frequency is None and weight is None
    beside = [] if packed else [positive, frequency, weight]
    dealer, numbers = _Dealer(scores, scale), np.empty(n, np.uint8)
    chunks = [slice(start, start + _CHUNK_ROWS) for start in range(0, n, _CHUNK_ROWS)]
    # Counting first lets every row go straight to its place, in the only copy that is made.
    sizes = np.array(
        threads.each(
            lambda chunk: dealer.numbers(scale.keys(scores[chunk]), numbers[chunk]), chunks
        )
    )
    starts = np.append(0, np.cumsum(sizes.sum(axis=0)))
    places = starts[:-1] + np.cumsum(sizes, axis=0) - sizes
    dealt = [np.empty(n, np.int64), *(None if c is None else np.empty(n, c.dtype) for c in beside)]

    def deal_chunk(number: int) -> None:
        chunk = chunks[number]
        keys = scale.keys(scores[chunk])
        if packed:
            keys <<= 1
            keys |= positive[chunk]
        index = numbers[chunk].argsort(kind="stable")  # A counting sort, for bytes.
        sources = [keys, *(None if c is None else c[chunk] for c in beside)]
        pieces = list(zip(places[number].tolist(), sizes[number].tolist(), strict=True))
        for source, target in zip(sources, dealt, strict=True):
            if source is not None and target is not None:
                grouped, at = source.take(index, mode="clip"), 0
                for place, size in pieces:
                    target[place : place + size] = grouped[at : at + size]
                    at += size

    def sort_range(number: int) -> Packed | Rows:
        own = [None if c is None else c[starts[number] : starts[number + 1]] for c in dealt]
        assert own[0] is not None
        if packed:
            words.sort(own[0].view(np.uint64))
            return Packed(own[0].view(np.uint64), dealer.negative[number])
        index = order(own[0])
        for target in own:
            if target is not None:
                target[:] = target.take(index, mode="clip")
        return rows_of(own)

    threads.each(deal_chunk, range(len(chunks)))
    return threads.each(sort_range, np.flatnonzero(np.diff(starts)).tolist())
