from numba import int32, uint32

from simwarp import cuda

FULL = 0xFFFFFFFF


@cuda.jit
def atomic_histogram(x, bins):
    counts = cuda.shared.array(32, uint32)
    if cuda.threadIdx.x < 32:
        counts[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, int(x[i] * 32), 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < 32:
        cuda.atomic.add(
            bins, (cuda.threadIdx.x // 8, cuda.threadIdx.x % 8), counts[cuda.threadIdx.x]
        )


@cuda.jit
def atomic_kinds(a, x, words, counters, reals, own, old):
    i = cuda.grid(1)
    cuda.atomic.sub(words, 0, a[i])
    cuda.atomic.max(words, 1, a[i])
    cuda.atomic.min(words, 2, a[i])
    cuda.atomic.xor(words, 3, a[i])
    cuda.atomic.or_(words, 4, 1 << (a[i] % 20))
    cuda.atomic.and_(words, 5, ~(1 << (a[i] % 9)))
    cuda.atomic.inc(counters, 0, 50)
    cuda.atomic.dec(counters, 1, 50)
    cuda.atomic.add(reals, 0, a[i] / 4)
    cuda.atomic.nanmax(reals, 1, x[i])
    old[i, 0] = cuda.atomic.cas(own, i, 1, a[i])
    old[i, 1] = cuda.atomic.exch(own, i, i)


@cuda.jit
def shuffles(a, x, words, reals):
    i, lane = cuda.grid(1), cuda.laneid
    words[i, 0] = cuda.shfl_sync(FULL, a[i], (lane * 3) % cuda.warpsize)
    words[i, 1] = cuda.shfl_up_sync(FULL, a[i], 5)
    words[i, 2] = cuda.shfl_xor_sync(FULL, a[i] << 33, 9)
    reals[i, 0] = cuda.shfl_down_sync(FULL, x[i], 2)
    if lane < 8:
        reals[i, 1] = cuda.shfl_xor_sync(0xFF, x[i] * 0.1, 7)


@cuda.jit(device=True)
def warp_scan(v):
    d = 1
    while d < 32:
        below = cuda.shfl_up_sync(FULL, v, d)
        if cuda.laneid >= d:
            v += below
        d *= 2
    return v


@cuda.jit
def block_scan(a, out):
    sums = cuda.shared.array(32, int32)
    i, warp = cuda.grid(1), cuda.threadIdx.x // 32
    v = warp_scan(a[i])
    if cuda.laneid == 31:
        sums[warp] = v
    cuda.syncthreads()
    if warp == 0:
        scanned = warp_scan(
            sums[cuda.threadIdx.x] if cuda.threadIdx.x < cuda.blockDim.x // 32 else 0
        )
        cuda.syncwarp()
        sums[cuda.threadIdx.x] = scanned
    cuda.syncthreads()
    out[i] = v + (sums[warp - 1] if warp else 0)


@cuda.jit
def votes_and_matches(a, out):
    i = cuda.grid(1)
    ballot = cuda.ballot_sync(FULL, a[i] > 2)
    out[i, 0], out[i, 1] = ballot, cuda.popc(uint32(ballot) & cuda.lanemask_lt())
    out[i, 2], out[i, 3] = cuda.all_sync(FULL, i < 40), cuda.any_sync(FULL, i == 40)
    out[i, 4] = cuda.eq_sync(FULL, i > 50)
    out[i, 5] = cuda.match_any_sync(FULL, a[i])
    out[i, 6], out[i, 7] = cuda.match_all_sync(FULL, i // 48)


@cuda.jit
def barrier_votes(a, out):
    i = cuda.grid(1)
    out[i, 0] = cuda.syncthreads_count(int32(a[i] > 0))
    out[i, 1] = cuda.syncthreads_and(1 if i < 100 else 0)
    out[i, 2] = cuda.syncthreads_or(int(i == 100))


@cuda.jit
def bit_intrinsics(u, big, out):
    i = cuda.grid(1)
    out[i, 0], out[i, 1] = cuda.popc(u[i]), cuda.popc(big[i])
    out[i, 2], out[i, 3] = cuda.brev(u[i]), cuda.brev(big[i])
    out[i, 4], out[i, 5] = cuda.clz(u[i]), cuda.clz(big[i])
    out[i, 6], out[i, 7] = cuda.ffs(u[i]), cuda.ffs(big[i])
    out[i, 8] = cuda.selp(i % 2 == 1, u[i], u[0])
