#include "../common.h"

void report(const float* device, int n) { show_device("values", device, n); }
