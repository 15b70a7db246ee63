/* cuRAND's declarations, without the runtime's inline code. The stand-in is made from this. */
#define __CUDA_RUNTIME_H__
#include <cuda_runtime_api.h>
#include <library_types.h>

#include <curand.h>
