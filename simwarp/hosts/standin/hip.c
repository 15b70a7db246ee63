/* What HIP's runtime does without the device: the calls that clang generates. */

/* A module's handle is the address of its binary's wrapper. */
Word __hipRegisterFatBinary(Word wrapper) { return DEFER(wrapper), wrapper; }
void __hipUnregisterFatBinary(Word module) { simwarp_forget(module); }
void __hipRegisterFunction(Word module, Word handle, Word unused, Word name) { DEFER(module, handle, name); }
void __hipRegisterVar(Word module, Word shadow, Word unused, Word name) { DEFER(module, shadow, name); }

/* The host may use the variable before any call. */
void __hipRegisterManagedVar(Word module, Word pointer, Word unused, Word name) {
  simwarp_call(__func__, (Word[]){module, pointer, name}, 3 * sizeof(Word));
}

static __thread int is_in_brackets;

unsigned __hipPushCallConfiguration(Dimensions grid, Dimensions block, Word shared_bytes, Word stream) {
  return push(grid, block, shared_bytes, stream);
}

int __hipPopCallConfiguration(Dimensions* grid, Dimensions* block, Word* shared_bytes, Word* stream) {
  is_in_brackets = 1;
  return pop(grid, block, shared_bytes, stream);
}

/* <<<...>>> ends in the function that a program may call itself, but drops the status. */
#define LAUNCH(name)                                                                                \
  Word name(Word kernel, Dimensions grid, Dimensions block, Word arguments, Word bytes, Word stream) { \
    struct { Word kernel; _Alignas(8) Dimensions grid, block; Word rest[3]; } all = {               \
        kernel, grid, block, {arguments, bytes, stream}};                                           \
    const char* called = is_in_brackets ? "__" #name : #name;                                       \
    return is_in_brackets = 0, simwarp_call(called, &all, sizeof all);                              \
  }
LAUNCH(hipLaunchKernel)
LAUNCH(hipLaunchKernel_spt)

/* clang rounds to bfloat16 with these, which libgcc has only from release 13. The result is in the
   low half of a float's register. */
typedef union { float value; uint32_t bits; } Single;
float __truncsfbf2(float given) {
  uint32_t bits = (Single){given}.bits;
  bits = given != given ? bits | 1 << 22 : bits + 0x7FFF + (bits >> 16 & 1);
  return (Single){.bits = bits >> 16}.value;
}

float __truncdfbf2(double given) { /* by way of the float that is rounded to odd */
  Single near = {given};
  if (near.value != given && !(near.bits & 1) && given == given)
    near.bits += __builtin_fabs(near.value) < __builtin_fabs(given) ? 1 : -1;
  return __truncsfbf2(near.value);
}
