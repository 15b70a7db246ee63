// rocPRIM's device-level algorithms, against the host's.
#include <numeric>
#include <rocprim/rocprim.hpp>

#include "expect.h"

template <class Call> void with_storage(Call call) {
  void* storage;
  size_t bytes;
  OK(call(nullptr, bytes));
  OK(hipMalloc(&storage, bytes));
  OK(call(storage, bytes));
  OK(hipFree(storage));
}

int main() {
  for (size_t n : {100, 20011}) {
    std::vector<int> x(n), expected(n);
    for (size_t i = 0; i < n; i++) x[i] = i * 2654435761u % 1001 - 500;
    int *in = upload(x), *out;
    OK(hipMalloc(&out, n * 4));

    with_storage([&](void* s, size_t& b) { return rocprim::reduce(s, b, in, out, 7, n, rocprim::plus<int>()); });
    EXPECT(download(out, 1)[0] == std::accumulate(x.begin(), x.end(), 7));
    with_storage([&](void* s, size_t& b) { return rocprim::reduce(s, b, in, out, n, rocprim::minimum<int>()); });
    EXPECT(download(out, 1)[0] == *std::min_element(x.begin(), x.end()));

    with_storage([&](void* s, size_t& b) { return rocprim::inclusive_scan(s, b, in, out, n, rocprim::plus<int>()); });
    std::inclusive_scan(x.begin(), x.end(), expected.begin());
    EXPECT(download(out, n) == expected);
    auto larger = [] __host__ __device__(int a, int b) { return a > b ? a : b; };
    with_storage([&](void* s, size_t& b) { return rocprim::exclusive_scan(s, b, in, out, -9, n, larger); });
    std::exclusive_scan(x.begin(), x.end(), expected.begin(), -9, larger);
    EXPECT(download(out, n) == expected);
  }
  puts("passed");
}
