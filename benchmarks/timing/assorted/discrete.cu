// Ciphers, graphs, tables, numbers and an interpreter.
#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
using u64 = unsigned long long;

// Rounds of substitution through a table of 256 words.
struct Box {
    unsigned words[256];
    constexpr Box() : words() {
        for (unsigned i = 0; i < 256; i++) words[i] = (i * i * 40503 + i + 1) * 2654435761u;
    }
};
__constant__ Box box;
__device__ void cipher(unsigned* data, const unsigned* table, int rounds) {
    unsigned x = data[THREAD];
    for (int r = 0; r < rounds; r++)
        x = table[x & 255] ^ table[x >> 8 & 255] >> 3 ^ table[x >> 16 & 255] << 5 ^ table[x >> 24] + r;
    data[THREAD] = x;
}
KERNEL cipher_constant(unsigned* data, int rounds) { cipher(data, box.words, rounds); }
KERNEL cipher_shared(unsigned* data, int rounds) {
    __shared__ unsigned table[256];
    table[threadIdx.x] = box.words[threadIdx.x];
    __syncthreads();
    cipher(data, table, rounds);
}

// The compression function of SHA-1, as a loop or written out.
template <int unrolled>
__device__ void sha(const unsigned* in, unsigned* out) {
    unsigned w[80], a = 1, b = 2, c = 3, d = 4, e = 5;
    for (int t = 0; t < 16; t++) w[t] = in[t * THREADS + THREAD];
#pragma unroll unrolled
    for (int t = 16; t < 80; t++) {
        unsigned x = w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16];
        w[t] = x << 1 | x >> 31;
    }
#pragma unroll unrolled
    for (int t = 0; t < 80; t++) {
        unsigned f = t < 20 ? b & c | ~b & d : t / 20 == 2 ? b & c | b & d | c & d : b ^ c ^ d;
        unsigned next = (a << 5 | a >> 27) + f + e + w[t] + 0x5a827999;
        e = d, d = c, c = b << 30 | b >> 2, b = a, a = next;
    }
    out[THREAD] = a ^ b ^ c ^ d ^ e;
}
KERNEL sha_rolled(const unsigned* in, unsigned* out) { sha<1>(in, out); }
KERNEL sha_unrolled(const unsigned* in, unsigned* out) { sha<80>(in, out); }

// One level of a breadth-first search.
KERNEL frontier_down(const int* edges, const int* level, int* next, int degree) {
    if (level[THREAD] != 0) return;
    for (int k = 0; k < degree; k++) {
        int other = edges[THREAD * degree + k];
        if (level[other] > 0) next[other] = 1;
    }
}
KERNEL frontier_up(const int* edges, const int* level, int* next, int degree) {
    if (level[THREAD] == 0) return;
    for (int k = 0; k < degree; k++)
        if (level[edges[THREAD * degree + k]] == 0) {
            next[THREAD] = 1;
            break;
        }
}

// Keys go into open hash tables: one in all, or one for each block.
__device__ void insert(unsigned* table, unsigned mask, unsigned key) {
    for (unsigned slot = key * 2654435761u >> 8;; slot++) {
        unsigned held = atomicCAS(table + (slot & mask), 0, key);
        if (held == 0 || held == key) return;
    }
}
KERNEL insert_global(const unsigned* keys, unsigned* table) {
    for (int k = 0; k < 6; k++) insert(table, (1 << 19) - 1, keys[k * THREADS + THREAD]);
}
KERNEL insert_shared(const unsigned* keys, unsigned* table) {
    __shared__ unsigned mine[2048];
    for (int i = threadIdx.x; i < 2048; i += 256) mine[i] = 0;
    __syncthreads();
    for (int k = 0; k < 6; k++) insert(mine, 2047, keys[k * THREADS + THREAD]);
    __syncthreads();
    for (int i = threadIdx.x; i < 2048; i += 256) table[blockIdx.x * 2048 + i] = mine[i];
}

// Knapsacks that hold 63, for each thread or each block.
KERNEL knapsack_thread(const int2* items, int* out, int count) {
    int best[64] = {};
    for (int k = 0; k < count; k++) {
        int2 item = items[THREAD * count + k];
        for (int room = 63; room >= item.x; room--)
            best[room] = max(best[room], best[room - item.x] + item.y);
    }
    out[THREAD] = best[63];
}
KERNEL knapsack_block(const int2* items, int* out, int count) {
    __shared__ int best[64];
    int room = threadIdx.x, mine = best[room] = 0;
    for (int k = 0; k < count; k++) {
        int2 item = items[blockIdx.x * count + k];
        __syncthreads();
        if (room >= item.x) mine = max(mine, best[room - item.x] + item.y);
        __syncthreads();
        best[room] = mine;
    }
    if (room == 63) out[blockIdx.x] = mine;
}

// Sums of digits, of numbers that fit in 32 bits.
template <typename T>
__device__ void digits(const u64* in, int* out, T base) {
    int sum = 0;
    for (T x = in[THREAD]; x; x /= base) sum += x % base;
    out[THREAD] = sum;
}
KERNEL digits_narrow(const u64* in, int* out, int base) { digits<unsigned>(in, out, base); }
KERNEL digits_wide(const u64* in, int* out, int base) { digits<u64>(in, out, base); }
KERNEL digits_fixed(const u64* in, int* out, int) { digits<u64>(in, out, 7); }

// An interpreter, with a program for each thread or each warp.
__device__ void interpret(const unsigned char* code, float* out, int length, int program) {
    float x = THREAD % 7, y = 1;
    for (int k = 0; k < length; k++) switch (code[k * THREADS + program]) {
            case 0: x += y; break;
            case 1: y = __sinf(x); break;
            case 2: x = sqrtf(fabsf(x) + 1); break;
            case 3: y = x / (2 + y * y); break;
            case 4: x = logf(1 + x * x); break;
            case 5: y = tanhf(x - y); break;
            case 6: x = floorf(x) * 0.5f + 0.1f; break;
            default: y = fminf(x, y);
        }
    out[THREAD] = x + y;
}
KERNEL interpret_thread(const unsigned char* c, float* out, int n) { interpret(c, out, n, THREAD); }
KERNEL interpret_warp(const unsigned char* c, float* out, int n) { interpret(c, out, n, THREAD & ~31); }

// The largest value of each run of equal keys.
__device__ void raise(float* place, float value) {
    int seen = __float_as_int(*place), expected;
    do {
        if (__int_as_float(expected = seen) >= value) return;
        seen = atomicCAS((int*)place, expected, __float_as_int(value));
    } while (seen != expected);
}
KERNEL peaks_swap(const int* keys, const float* in, float* out) { raise(out + keys[THREAD], in[THREAD]); }
KERNEL peaks_atomic(const int* keys, const float* in, int* out) {
    atomicMax(out + keys[THREAD], __float_as_int(in[THREAD]));
}
KERNEL peaks_matched(const int* keys, const float* in, int* out) {
    int key = keys[THREAD], peers = __match_any_sync(~0u, key);
    int most = __reduce_max_sync(peers, __float_as_int(in[THREAD]));
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicMax(out + key, most);
}

// Each block marks the multiples of 3 to 65 among 16,384 numbers.
KERNEL sieve_bytes(unsigned char* marks, int last) {
    for (int p = 3; p <= last; p += 2)
        for (int i = p * threadIdx.x + p - 1 - blockIdx.x * 16384 % p; i < 16384; i += p * 256)
            marks[blockIdx.x * 16384 + i] = 1;
}
KERNEL sieve_bits(unsigned char* marks, int last) {
    __shared__ unsigned bits[512];
    bits[threadIdx.x] = bits[threadIdx.x + 256] = 0;
    __syncthreads();
    for (int p = 3; p <= last; p += 2)
        for (int i = p * threadIdx.x + p - 1 - blockIdx.x * 16384 % p; i < 16384; i += p * 256)
            atomicOr(bits + i / 32, 1 << i % 32);
    __syncthreads();
    for (int i = threadIdx.x; i < 16384; i += 256) marks[blockIdx.x * 16384 + i] = bits[i / 32] >> i % 32 & 1;
}

// Each block sorts 256 keys of eight bits.
KERNEL order_swaps(int* keys) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = keys[THREAD];
    for (int round = 0; round < 256; round++) {
        __syncthreads();
        if ((t + round) % 2 == 0 && t < 255 && s[t] > s[t + 1]) {
            int larger = s[t];
            s[t] = s[t + 1], s[t + 1] = larger;
        }
    }
    __syncthreads();
    keys[THREAD] = s[t];
}
KERNEL order_radix(int* keys) {
    __shared__ int s[256], counts[8];
    int t = threadIdx.x, key = keys[THREAD];
    for (int bit = 0; bit < 8; bit++) {
        unsigned set = key >> bit & 1, votes = __ballot_sync(~0u, set);
        if (t % 32 == 0) counts[t / 32] = __popc(votes);
        __syncthreads();
        int before = __popc(votes & ((1u << t % 32) - 1)), total = 0;
        for (int w = 0; w < 8; w++) total += counts[w], before += w < t / 32 ? counts[w] : 0;
        s[set ? 256 - total + before : t - before] = key;
        __syncthreads();
        key = s[t];
    }
    keys[THREAD] = key;
}

// Binomial coefficients, by recursion or with a stack.
__device__ int choose(int n, int k) { return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k); }
KERNEL choose_calls(int* data) { data[THREAD] = choose(7, data[THREAD]); }
KERNEL choose_stack(int* data) {
    int2 stack[12] = {{7, data[THREAD]}};
    int sum = 0;
    for (int top = 1; top;) {
        auto [n, k] = stack[--top];
        if (k == 0 || k == n) sum++;
        else stack[top++] = {n - 1, k}, stack[top++] = {n - 1, k - 1};
    }
    data[THREAD] = sum;
}
