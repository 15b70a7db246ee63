import math

from numba import float32, float64, int8, int16, int32, int64, uint8, uint32, uint64

from simwarp import cuda

LIMIT = 40


@cuda.jit
def loops(x, out):
    i = cuda.grid(1)
    for k in range(x[i], -7, -3):
        if k % 4 == 0:
            continue
        out[i, 0] += k
    for k in range(2, LIMIT, i % 5 + 1):
        if x[i] % k == 0:
            out[i, 1] = k
            break
    else:
        out[i, 1] = -1
    n, steps = x[i] + 1, 0
    while True:
        if n == 1 or steps >= LIMIT:
            break
        n = 3 * n + 1 if n & 1 else n // 2
        steps += 1
    out[i, 2], out[i, 3] = steps, k


@cuda.jit(device=True)
def noted(calls, i, result):
    calls[i] += 1
    return result


@cuda.jit
def short_circuit(x, calls, out):
    i = cuda.grid(1)
    out[i, 0] = i < x.size and x[i] > 0
    v = x[i % x.size]
    out[i, 1] = v > 2 or noted(calls, i, v < -2)
    out[i, 2] = -3 < noted(calls, i, v) <= 1 < noted(calls, i, i)
    out[i, 3] = (v and i) or 99
    out[i, 4] = 1 if v > 0 else -1 if v else 0
    out[i, 5] = not v or v in (2, -4)


def make_polynomial(coefficients, modulus):
    @cuda.jit(device=True)
    def horner(v):
        result = 0
        for c in coefficients:
            result = (result * v + c) % modulus
        return result

    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        out[i] = horner(x[i]) + LIMIT

    return kernel


closure = make_polynomial((3, -1, 0, 7), 1009)


@cuda.jit(device=True)
def extremes(values):
    low = high = values[0]
    at = 0
    for k in range(1, values.shape[0]):
        low = min(low, values[k])
        if values[k] > high:
            high, at = values[k], k
    return low, high, at


@cuda.jit(device=True)
def gcd(a, b):
    while b:
        a, b = b, a % b
    return a


@cuda.jit
def device_functions(table, reals, out):
    i = cuda.grid(1)
    low, high, at = extremes(table[i])
    out[i, 0], out[i, 1] = gcd(high, low), at
    out[i, 2] = extremes(reals[i])[1]


@cuda.jit
def floor_division(a, b, x, y, words, reals):
    i = cuda.grid(1)
    words[i, 0], words[i, 1] = a[i] // b[i], a[i] % b[i]
    words[i, 2], words[i, 3] = divmod(a[i], -8)
    words[i, 4] = a[i] >> 2
    reals[i, 0], reals[i, 1] = x[i] // y[i], x[i] % y[i]
    reals[i, 2] = a[i] / b[i]


@cuda.jit
def builtins(a, x, words, reals):
    i = cuda.grid(1)
    words[i, 0], words[i, 1], words[i, 2] = abs(a[i]), min(a[i], i, 5), round(x[i])
    words[i, 3], words[i, 4] = a[i] ** 3, pow(2, i % 40)
    reals[i, 0], reals[i, 1], reals[i, 2] = abs(x[i]), max(x[i], a[i]), x[i] ** 2
    reals[i, 3], reals[i, 4] = math.floor(x[i]), math.ceil(x[i])
    reals[i, 5], reals[i, 6] = math.copysign(2.0, x[i]), math.sqrt(abs(x[i]))


@cuda.jit
def math_functions(x, out):
    i = cuda.grid(1)
    v = x[i]
    out[i, 0], out[i, 1], out[i, 2] = math.sin(v), math.cos(v), math.exp(v)
    out[i, 3], out[i, 4], out[i, 5] = math.log(abs(v)), math.tanh(v), math.atan2(v, x[0])
    out[i, 6], out[i, 7], out[i, 8] = math.hypot(v, x[1]), math.erf(v), abs(v) ** x[2]
    out[i, 9] = math.log1p(v)


@cuda.jit
def float_promotion(x, n, out):
    i = cuda.grid(1)
    out[i, 0] = x[i] * 0.1  # a Python float is a float64
    out[i, 1] = x[i] * float32(0.1)
    out[i, 2] = x[i] * 3  # and a Python int an int64
    out[i, 3] = x[i] + n[i]
    out[i, 4] = x[i] / x[-1]
    out[i, 5] = x[i] * int16(n[i])


@cuda.jit
def integer_promotion(a, u, big, small, words, reals):
    i = cuda.grid(1)
    words[i, 0], words[i, 1] = a[i] + a[i], a[i] * a[-1]
    words[i, 2], words[i, 3] = u[i] - u[0], u[i] + a[i]
    words[i, 4], words[i, 5] = small[i] << 4, ~small[i]
    words[i, 6], words[i, 7] = -u[i], u[i] > a[i]
    reals[i, 0] = big[i] + a[i]
    reals[i, 1] = big[i] + uint64(1)
    reals[i, 2] = u[i] - u[0]


@cuda.jit
def widening_in_loop(x, a, out):
    i = cuda.grid(1)
    plain, single, count = 0, float32(0), int32(1)
    for k in range(x.shape[1]):
        plain += x[i, k]
        single += x[i, k]
        count *= a[k]
    either = x[i, 0] if i % 2 else a[0]
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = plain, single, count, either / 3


@cuda.jit
def casts(x, a, words, reals, narrow):
    i = cuda.grid(1)
    words[i, 0], words[i, 1], words[i, 2] = int(x[i]), int32(x[i]), bool(a[i] & 3)
    words[i, 3], words[i, 4], words[i, 5] = int8(a[i]), uint8(a[i]), uint32(a[i])
    words[i, 6] = float32(x[i]).view(int32)
    reals[i, 0], reals[i, 1], reals[i, 2] = float32(x[i]), float32(a[i]), float64(int64(a[i]))
    narrow[i, 0], narrow[i, 1] = a[i], x[i] / 64


@cuda.jit
def complex_numbers(z, w, out, parts):
    i = cuda.grid(1)
    out[i, 0] = z[i] * w[i] + z[i].conjugate()
    out[i, 1] = (z[i] - 2j) / 4
    out[i, 2] = complex(w[i].imag, i) * -z[i]
    parts[i] = z[i].real * w[i].imag + (z[i] == w[i])


@cuda.jit(device=True)
def escape_time(c, limit):
    z = 0j
    for n in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            return n
    return 255


@cuda.jit("void(uint8[:, :], float64, int32)")
def mandelbrot(image, step, limit):
    x, y = cuda.grid(2)
    height, width = image.shape
    if x < width and y < height:
        image[y, x] = escape_time(complex(-2 + x * step, -1 + y * step), limit)
