// The fusion head as a TensorRT plugin. Loading this library registers it.
//
// Inputs: features (B * views, F), R (B, 3, 3), and the packed weights as int32. The weights are
// a constant of the network, so TensorRT stores, uploads and shares them. Output: (B, views, C).
#include <NvInfer.h>

#include <cstdio>
#include <cstring>
#include <new>
#include <vector>

#include "launch/gazerig_launch.h"

namespace {

using namespace nvinfer1;

constexpr char kName[] = "GazerigFusionHead";
constexpr char kVersion[] = "1";
constexpr char kField[] = "plan";

enum Input { kFeatures, kRotations, kWeights, kInputCount };
// The one field: these four numbers, then four for each layer.
enum Plan { kLayout, kViews, kFormat, kWidth, kLayers };

int32_t report(const char* fault) {
  if (fault) std::fprintf(stderr, "%s: %s\n", kName, fault);
  return fault ? 1 : 0;
}

class FusionHead final : public IPluginV3,
                         public IPluginV3OneCore,
                         public IPluginV3OneBuild,
                         public IPluginV3OneRuntime {
 public:
  explicit FusionHead(std::vector<int32_t> plan) : plan_(std::move(plan)) {
    for (size_t i = kLayers; i < plan_.size(); i += 4) {
      layers_.push_back({plan_[i], plan_[i + 1], plan_[i + 2], plan_[i + 3]});
    }
    head_ = {plan_[kFormat], plan_[kWidth], static_cast<int32_t>(layers_.size()), layers_.data()};
    field_ = {kField, plan_.data(), PluginFieldType::kINT32, static_cast<int32_t>(plan_.size())};
    fields_.nbFields = 1;
    fields_.fields = &field_;
  }

  const GazerigHead& head() const { return head_; }

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    if (type == PluginCapabilityType::kBUILD) return static_cast<IPluginV3OneBuild*>(this);
    if (type == PluginCapabilityType::kRUNTIME) return static_cast<IPluginV3OneRuntime*>(this);
    return static_cast<IPluginV3OneCore*>(this);
  }
  IPluginV3* clone() noexcept override { return new (std::nothrow) FusionHead(plan_); }

  const char* getPluginName() const noexcept override { return kName; }
  const char* getPluginVersion() const noexcept override { return kVersion; }
  const char* getPluginNamespace() const noexcept override { return ""; }

  int32_t getNbOutputs() const noexcept override { return 1; }

  int32_t getOutputDataTypes(DataType* types, int32_t, const DataType*,
                             int32_t) const noexcept override {
    types[0] = DataType::kFLOAT;
    return 0;
  }

  int32_t getOutputShapes(const DimsExprs* inputs, int32_t count, const DimsExprs*, int32_t,
                          DimsExprs* outputs, int32_t, IExprBuilder& builder) noexcept override {
    if (count != kInputCount) return report("expected features, R and weights");
    outputs[0].nbDims = 3;
    outputs[0].d[0] = inputs[kRotations].d[0];
    outputs[0].d[1] = builder.constant(plan_[kViews]);
    outputs[0].d[2] = builder.constant(layers_.back().outputs);
    return 0;
  }

  bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* tensors, int32_t,
                                 int32_t) noexcept override {
    const PluginTensorDesc& tensor = tensors[position].desc;
    const DataType wanted = position == kWeights ? DataType::kINT32 : DataType::kFLOAT;
    return tensor.type == wanted && tensor.format == TensorFormat::kLINEAR;
  }

  int32_t configurePlugin(const DynamicPluginTensorDesc*, int32_t, const DynamicPluginTensorDesc*,
                          int32_t) noexcept override {
    return 0;
  }

  size_t getWorkspaceSize(const DynamicPluginTensorDesc* inputs, int32_t,
                          const DynamicPluginTensorDesc*, int32_t) const noexcept override {
    return gazerig_head_workspace_bytes(&head_, inputs[kRotations].max.d[0], plan_[kViews]);
  }

  int32_t onShapeChange(const PluginTensorDesc* inputs, int32_t, const PluginTensorDesc*,
                        int32_t) noexcept override {
    const Dims& features = inputs[kFeatures].dims;
    if (features.d[0] != inputs[kRotations].dims.d[0] * plan_[kViews]) {
      return report("the images and R differ in batch size");
    }
    const size_t weight_bytes = inputs[kWeights].dims.d[0] * sizeof(int32_t);
    if (features.d[1] != head_.features || weight_bytes != gazerig_head_weight_bytes(&head_)) {
      return report("the features or the weights do not match the plan");
    }
    return 0;
  }

  int32_t enqueue(const PluginTensorDesc* shapes, const PluginTensorDesc*,
                  const void* const* inputs, void* const* outputs, void* workspace,
                  cudaStream_t stream) noexcept override {
    return report(gazerig_head_launch(
        &head_, inputs[kWeights], static_cast<const float*>(inputs[kFeatures]),
        static_cast<const float*>(inputs[kRotations]), static_cast<float*>(outputs[0]), workspace,
        shapes[kRotations].dims.d[0], plan_[kViews], stream));
  }

  IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }
  const PluginFieldCollection* getFieldsToSerialize() noexcept override { return &fields_; }

 private:
  std::vector<int32_t> plan_;
  std::vector<GazerigLayer> layers_;
  GazerigHead head_;
  PluginField field_;
  PluginFieldCollection fields_;
};

// A field's data need not be aligned.
template <class T>
std::vector<int32_t> integers(const PluginField& field) {
  std::vector<T> values(field.length);
  std::memcpy(values.data(), field.data, values.size() * sizeof(T));
  return {values.begin(), values.end()};
}

class FusionHeadCreator final : public IPluginCreatorV3One {
 public:
  FusionHeadCreator() {
    fields_.nbFields = 1;
    fields_.fields = &field_;
  }

  const char* getPluginName() const noexcept override { return kName; }
  const char* getPluginVersion() const noexcept override { return kVersion; }
  const char* getPluginNamespace() const noexcept override { return ""; }
  const PluginFieldCollection* getFieldNames() noexcept override { return &fields_; }

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* given,
                          TensorRTPhase) noexcept override {
    const PluginField* field = given && given->nbFields == 1 ? given->fields : nullptr;
    std::vector<int32_t> plan;
    if (field && field->type == PluginFieldType::kINT32) plan = integers<int32_t>(*field);
    if (field && field->type == PluginFieldType::kINT64) plan = integers<int64_t>(*field);
    if (plan.size() <= kLayers || plan.size() % 4) {
      report("expected one field of integers, the plan");
      return nullptr;
    }
    if (plan[kLayout] != GAZERIG_HEAD_VERSION) {
      report("this engine is from another version of gazerig; run `gazerig build` again");
      return nullptr;
    }
    FusionHead plugin(std::move(plan));
    return report(gazerig_head_check(&plugin.head())) ? nullptr : plugin.clone();
  }

 private:
  PluginField field_{kField, nullptr, PluginFieldType::kINT32, 0};
  PluginFieldCollection fields_;
};

}  // namespace

REGISTER_TENSORRT_PLUGIN(FusionHeadCreator);
