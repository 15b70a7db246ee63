// For programs in parts, which print only the statuses that they test.
#pragma once
#include "say.h"
#include <cstring>

#define MUST(...) \
  if (int status = (__VA_ARGS__)) printf("%s fails with %d\n", #__VA_ARGS__, status)
#define PART(name) (printf("== %s\n", #name), name())
