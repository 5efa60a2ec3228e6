// gazerig._cuda: the C launcher for Python. Device addresses and streams are plain integers.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <stdexcept>
#include <vector>

#include "launch/gazerig_launch.h"

namespace py = pybind11;

namespace {

void check(const char* fault) {
  if (fault) throw std::runtime_error(fault);
}

template <class T = void>
T* pointer(uintptr_t address) {
  return reinterpret_cast<T*>(address);
}

using Shape = std::array<int32_t, 4>;
using Colour = std::array<float, 3>;

GazerigMap map_of(Shape shape) { return {shape[0], shape[1], shape[2], shape[3]}; }

class Head {
 public:
  Head(int32_t format, int32_t features, const std::vector<std::array<int32_t, 4>>& layers) {
    for (const auto& row : layers) layers_.push_back({row[0], row[1], row[2], row[3]});
    head_ = {format, features, static_cast<int32_t>(layers_.size()), layers_.data()};
    check(gazerig_head_check(&head_));
  }
  Head(const Head&) = delete;

  size_t weight_bytes() const { return gazerig_head_weight_bytes(&head_); }

  size_t workspace_bytes(int32_t batch, int32_t views) const {
    return gazerig_head_workspace_bytes(&head_, batch, views);
  }

  void launch(uintptr_t weights, uintptr_t features, uintptr_t rotations, uintptr_t output,
              uintptr_t workspace, int32_t batch, int32_t views, uintptr_t stream) const {
    check(gazerig_head_launch(&head_, pointer(weights), pointer<float>(features),
                              pointer<float>(rotations), pointer<float>(output), pointer(workspace),
                              batch, views, pointer(stream)));
  }

 private:
  std::vector<GazerigLayer> layers_;
  GazerigHead head_;
};

}  // namespace

PYBIND11_MODULE(_cuda, module) {
  using py::arg;
  module.attr("HEAD_VERSION") = GAZERIG_HEAD_VERSION;

  py::class_<Head>(module, "Head")
      .def(py::init<int32_t, int32_t, const std::vector<std::array<int32_t, 4>>&>(), arg("format"),
           arg("features"), arg("layers"))
      .def("weight_bytes", &Head::weight_bytes)
      .def("workspace_bytes", &Head::workspace_bytes, arg("batch"), arg("views"))
      .def("launch", &Head::launch, arg("weights"), arg("features"), arg("rotations"),
           arg("output"), arg("workspace"), arg("batch"), arg("views"), arg("stream"));

  module.def(
      "swap_red_blue",
      [](uintptr_t address, size_t pixels, uintptr_t stream) {
        check(gazerig_swap_red_blue(pointer<uint8_t>(address), pixels, pointer(stream)));
      },
      arg("address"), arg("pixels"), arg("stream"));
  module.def("normalize", [](uintptr_t target, uintptr_t source, size_t pixels, int32_t channels,
                             Colour mean, Colour scale, uintptr_t stream) {
    check(gazerig_normalize(pointer(target), pointer<uint8_t>(source), pixels, channels,
                            mean.data(), scale.data(), pointer(stream)));
  });
  module.def("max_pool", [](uintptr_t target, uintptr_t source, Shape shape, int32_t window,
                            int32_t stride, int32_t padding, uintptr_t stream) {
    check(gazerig_max_pool(pointer(target), pointer(source), map_of(shape), window, stride, padding,
                           pointer(stream)));
  });
  module.def("average", [](uintptr_t target, uintptr_t source, Shape shape, uintptr_t stream) {
    check(gazerig_average(pointer<float>(target), pointer(source), map_of(shape), pointer(stream)));
  });
  module.def("check_device", [] { check(gazerig_check_device()); });
}
