// PyTorch's CPU build has the headers of c10/cuda and ATen/cuda, but not their libraries. The headers
// in this folder come first on the search path, and define inline what extensions use of them.
#pragma once
