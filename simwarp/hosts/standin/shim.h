/* What the stand-in libraries ask of the shim that they share. */
#include <stddef.h>
#include <stdint.h>

#define MOST_FRAMES 48

typedef struct {
  uint64_t count, addresses[MOST_FRAMES];
} Frames;

/* Has Python serve a call. Each argument takes whole words. */
uint64_t simwarp_call(const char* name, const void* arguments, size_t size);

/* Keeps a call until another is made, so that a program that never uses the GPU starts no server.
   The first argument is the module that it is about. */
void simwarp_defer(const char* name, const void* arguments, size_t size);
void simwarp_forget(uint64_t module);

/* The next call of this thread counts as made from here. */
void simwarp_called_from(const Frames* frames);
void simwarp_take_frames(Frames* frames);

/* Whether any page is protected, to catch the host racing with the device. */
extern volatile int simwarp_guarding;
/* A page that this thread touches now must then stay open. */
extern volatile __thread int simwarp_before_system_call;
