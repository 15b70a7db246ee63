/* What the runtimes of CUDA and HIP both do without the device. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "shim.h"

typedef uint64_t Word;
typedef struct { unsigned x, y, z; } Dimensions;
struct iovec { void* iov_base; size_t iov_len; };

#define DEFER(...) simwarp_defer(__func__, (Word[]){__VA_ARGS__}, sizeof (Word[]){__VA_ARGS__})

/* The arguments of a launch are evaluated between these two, and may hold launches. */
enum { DEEPEST = 8, INVALID_CONFIGURATION = 9, MISSING_CONFIGURATION = 52 };
static __thread int depth;
static __thread struct {
  Dimensions grid, block;
  Word shared_bytes, stream;
  Frames frames;
} configurations[DEEPEST];

static unsigned push(Dimensions grid, Dimensions block, Word shared_bytes, Word stream) {
  if (depth == DEEPEST) return INVALID_CONFIGURATION;
  __typeof__(*configurations)* top = &configurations[depth++];
  top->grid = grid, top->block = block, top->shared_bytes = shared_bytes, top->stream = stream;
  simwarp_take_frames(&top->frames); /* the launch itself is called from generated code */
  return 0;
}

static int pop(Dimensions* grid, Dimensions* block, Word* shared_bytes, Word* stream) {
  if (!depth) return MISSING_CONFIGURATION;
  __typeof__(*configurations)* top = &configurations[--depth];
  *grid = top->grid, *block = top->block, *shared_bytes = top->shared_bytes, *stream = top->stream;
  simwarp_called_from(&top->frames);
  return 0;
}

/* The system fails a call that is given a protected page or device memory, and sends no signal. So
   these touch their buffers first, which reports a fault and lifts the protection. */
static void touch(const void* buffer, size_t size, int writing) {
  if (!buffer || !(simwarp_guarding || (Word)buffer >> 48)) return;
  simwarp_before_system_call = 1;
  for (size_t done = 0; done < size;) {
    char* byte = (char*)buffer + done;
    if (writing) __atomic_fetch_or(byte, 0, __ATOMIC_SEQ_CST);
    else (void)*(volatile char*)byte;
    done += 4096 - (Word)byte % 4096;
  }
  simwarp_before_system_call = 0;
}

static void touch_parts(const struct iovec* parts, int count, int writing) {
  for (int n = 0; simwarp_guarding && n < count; n++) touch(parts[n].iov_base, parts[n].iov_len, writing);
}

/* Each takes up to six integers or pointers. */
#define TOUCHING(function, how)                                              \
  Word function(Word a, Word b, Word c, Word d, Word e, Word f) {            \
    static __typeof__(function)* next;                                       \
    if (!next) next = dlsym(RTLD_NEXT, #function);                           \
    how;                                                                     \
    return next(a, b, c, d, e, f);                                           \
  }
#define BOTH(in, out, how) TOUCHING(in, how(1)) TOUCHING(out, how(0))
#define BUFFER(writing) touch((void*)b, c, writing)
#define PARTS(writing) touch_parts((void*)b, c, writing)
#define ELEMENTS(writing) touch((void*)a, b * c, writing)

BOTH(read, write, BUFFER)
BOTH(pread, pwrite, BUFFER)
BOTH(pread64, pwrite64, BUFFER)
BOTH(recvfrom, sendto, BUFFER)
BOTH(recv, send, BUFFER)
BOTH(readv, writev, PARTS)
BOTH(fread, fwrite, ELEMENTS)
