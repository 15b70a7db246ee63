// Stands in for a host library that is not there. Host code is left out, but `using namespace` stays.
#pragma once

namespace at { namespace cuda {} namespace indexing {} namespace native {} }
namespace torch { using namespace at; namespace autograd {} }
namespace c10 {}
namespace boost {}
namespace cv {}
namespace nanobind { namespace literals {} }
namespace pybind11 { namespace literals {} }
namespace testing {}
