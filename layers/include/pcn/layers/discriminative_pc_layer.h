#pragma once

#include <pcn/layers/layer.h>

namespace pcn {

struct DenseOptions {
  Nonlinearity activation;
  Nonlinearity input_activation;
  bool bias = true;
  bool residual = false;
  double scale = 1;
};

// mu = activation(scale W input_activation(z) + b), plus z if residual.
class DiscriminativePCLayer : public Layer {
 public:
  DiscriminativePCLayer(std::int64_t inputs, std::int64_t units, const DenseOptions& options = {});

  std::string name() const override;
  std::int64_t input_size() const override { return map_.weight.shape().columns; }
  std::int64_t output_size() const override { return map_.weight.shape().rows; }
  std::vector<Parameter> parameters() const override;
  // Uniform in +-1/sqrt(inputs).
  void InitializeWeights(Random& random) const override;

  Value CalculateState(Value source) const override;
  Value UpdateState(Value source, Value signal) const override;
  std::vector<Value> UpdateWeights(Value source, Value signal) const override;

  std::optional<AffineMap> AsAffine() const override;

 private:
  Value Delta(Value source, Value signal) const;

  AffineMap map_;
  bool residual_;
};

}  // namespace pcn
