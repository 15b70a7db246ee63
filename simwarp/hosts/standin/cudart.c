/* What CUDA's runtime does without the device: the calls that nvcc generates, and plain functions. */

/* A module's handle is the address of its binary's wrapper. */
Word __cudaRegisterFatBinary(Word wrapper) { return DEFER(wrapper), wrapper; }
void __cudaRegisterFatBinaryEnd(Word module) {}
void __cudaUnregisterFatBinary(Word module) { simwarp_forget(module); }
void __cudaRegisterFunction(Word module, Word stub, Word unused, Word name) { DEFER(module, stub, name); }
void __cudaRegisterVar(Word module, Word shadow, Word unused, Word name) { DEFER(module, shadow, name); }
void __cudaRegisterManagedVar(Word module, Word pointer, Word unused, Word name) { DEFER(module, pointer, name); }
void __cudaRegisterHostVar(void) {}
void __cudaRegisterUnifiedTable(void) {}
int __cudaGetKernel(Word* kernel, Word stub) { return *kernel = stub, 0; }

unsigned __cudaPushCallConfiguration(Dimensions grid, Dimensions block, Word shared_bytes, Word stream) {
  return push(grid, block, shared_bytes, stream);
}

int __cudaPopCallConfiguration(Dimensions* grid, Dimensions* block, Word* shared_bytes, Word* stream) {
  return pop(grid, block, shared_bytes, stream);
}

typedef struct { int x, y, z, w, kind; } Channels;
Channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return (Channels){x, y, z, w, kind}; }
