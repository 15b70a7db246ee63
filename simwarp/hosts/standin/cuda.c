/* Older forms of the driver's functions, which are the newest with some arguments left out. */
#include "shim.h"

typedef uint64_t Word;
typedef struct { Word affinities; int count; Word graphics; } ContextParameters;
extern Word cuCtxCreate_v4(Word, Word, Word, Word);

Word cuCtxCreate_v2(Word result, Word flags, Word device) { return cuCtxCreate_v4(result, 0, flags, device); }

Word cuCtxCreate_v3(Word result, Word affinities, int count, Word flags, Word device) {
  ContextParameters parameters = {affinities, count};
  return cuCtxCreate_v4(result, (Word)&parameters, flags, device);
}
