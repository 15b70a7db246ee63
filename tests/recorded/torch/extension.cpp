// The ways in which extensions use PyTorch's C++.
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/cuda.h>
#include <torch/library.h>
#include <torch/types.h>

void launch_scale(const at::TensorBase& x, const at::TensorBase& y, double factor, int64_t beyond);
void launch_scale(float* x, float* y, int count);
void launch_add_rows(const at::TensorBase& x, float* sums);

void scale_into(const torch::Tensor& x, torch::Tensor y, double factor, int64_t beyond) {
  launch_scale(x, y, factor, beyond);
}

torch::Tensor scaled(torch::Tensor x, double factor) {
  TORCH_CHECK(x.is_cuda(), "x must be a CUDA tensor");
  at::DeviceGuard guard(x.device());
  auto y = torch::empty_like(x, torch::MemoryFormat::Contiguous);
  scale_into(x.contiguous(), y, factor, 0);
  return y;
}

torch::Tensor row_sums(torch::Tensor x, bool clears) {
  auto options = torch::dtype(torch::kFloat).device(torch::kCUDA);
  auto sums = clears ? torch::zeros({x.size(0)}, options) : torch::empty({x.size(0)}, options);
  launch_add_rows(x, sums.data_ptr<float>());
  return sums;
}

torch::Tensor from_a_temporary(torch::Tensor x) {
  float* doubled = (x * 2).data_ptr<float>();
  launch_scale(doubled, x.data_ptr<float>(), x.numel());
  return x;
}

std::tuple<torch::Tensor, std::vector<torch::Tensor>, float> operators(
    std::vector<torch::Tensor> given, std::optional<torch::Tensor> bias) {
  auto joined = torch::cat(given).view({2, -1}).t().to(torch::kDouble);
  auto grown = torch::empty({0}, given[0].options());
  grown.resize_({2, 3}).fill_(7).t_();
  auto made = torch::tensor({1, 2}, torch::device(torch::kCUDA)) + torch::ones({2}).cuda();
  return {bias ? joined + *bias : joined, {joined.cpu(), grown, made}, given[0].sum().item<float>()};
}

torch::Tensor on_a_side_stream(torch::Tensor x) {
  auto side = at::cuda::getStreamFromPool();
  at::cuda::CUDAEvent before, after;
  before.record();
  before.block(side);
  torch::Tensor y;
  {
    at::cuda::CUDAStreamGuard guard(side);
    y = scaled(x + 1, 2);
    after.record();
  }
  after.block(at::cuda::getCurrentCUDAStream());
  return y;
}

struct Twice : torch::autograd::Function<Twice> {
  using Context = torch::autograd::AutogradContext;
  static torch::Tensor forward(Context*, torch::Tensor x) { return scaled(x, 2); }
  static std::vector<torch::Tensor> backward(Context*, std::vector<torch::Tensor> gradients) {
    return {scaled(gradients[0], 2)};
  }
};

struct Holder {
  torch::Tensor held;
  torch::Tensor times(double factor) { return scaled(held, factor); }
};

TORCH_LIBRARY(probe, m) {
  m.def("scaled(Tensor x, float factor) -> Tensor");
  m.def("scale_into", scale_into);
}
TORCH_LIBRARY_IMPL(probe, CUDA, m) { m.impl("scaled", scaled); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("scaled", scaled, py::arg("x"), py::arg("factor"), py::call_guard<py::gil_scoped_release>());
  m.def("scale_into", scale_into);
  m.def("row_sums", row_sums);
  m.def("from_a_temporary", from_a_temporary);
  m.def("operators", operators);
  m.def("on_a_side_stream", on_a_side_stream);
  m.def("twice", [](torch::Tensor x) { return Twice::apply(x); });
  m.def("second", [](torch::Tensor x) { return x.as_strided({}, {}, x.storage_offset() + 1); });
  m.def("waits", [] { return torch::cuda::synchronize(), torch::cuda::is_available(); });
  m.def("square", [](torch::Tensor x) { return x * x; });
  m.def("stream", [] { return reinterpret_cast<int64_t>(at::cuda::getCurrentCUDAStream().stream()); });
  m.def("describe", [](torch::Tensor x) {
    int multiprocessors = at::cuda::getCurrentDeviceProperties()->multiProcessorCount;
    return std::tuple(x.device().str(), x.get_device(), int64_t(x.data_ptr()), multiprocessors);
  });
  py::class_<Holder>(m, "Holder")
      .def(py::init<torch::Tensor>())
      .def("times", &Holder::times)
      .def_readonly("held", &Holder::held);
}
