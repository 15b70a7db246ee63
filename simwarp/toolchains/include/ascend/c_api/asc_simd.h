__SIMWARP_SIMD(c_api/asc_simd.h)
