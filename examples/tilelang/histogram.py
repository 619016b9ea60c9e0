"""A histogram in TileLang. Each block counts in shared memory, and adds to the result once."""

import tilec.tilelang as tilelang
import tilec.tilelang.language as T


@tilelang.jit
def count_keys(keys, counts, BLOCK: int = 4096):
    length, bins = T.dynamic("length"), T.const("bins")
    keys: T.Tensor((length,), T.int32)
    counts: T.Tensor((bins,), T.int32)

    with T.Kernel(T.ceildiv(length, BLOCK)) as block:
        partial = T.alloc_shared((bins,), T.int32)
        T.clear(partial)
        for offset in T.Parallel(BLOCK):
            i = block * BLOCK + offset
            if i < length and 0 <= keys[i] < bins:
                T.atomic_add(partial[keys[i]], 1)
        for key in T.Parallel(bins):
            T.atomic_add(counts[key], partial[key])


def histogram(keys, bins):
    """How often each of 0 to `bins - 1` is among the int32 keys. Other keys are not counted."""
    counts = keys.new_zeros(bins)
    count_keys(keys.contiguous(), counts)
    return counts
