#pragma once

#include <pcn/pcn.h>

#include "support/compute.h"

namespace pcn::test {

// The class is the largest of a row's first three inputs.
inline Dataset ClassData(int rows, int inputs) {
  const std::vector<float> x = Dice(9).Uniform<float>(std::int64_t{rows} * inputs);
  std::vector<std::int32_t> classes;
  for (auto row = x.begin(); row != x.end(); row += inputs)
    classes.push_back(static_cast<int>(std::max_element(row, row + 3) - row));
  return {Array({rows, inputs}, x), Array({rows}, classes)};
}

inline Network Classifier(int inputs, int width) {
  Network network(inputs);
  network.Append(DiscriminativePCLayer(inputs, width, {.activation = Activation::kTanh}));
  network.Append(DiscriminativePCLayer(width, width, {.activation = Activation::kGelu}));
  network.Append(DiscriminativePCLayer(width, 3), CrossEntropyEnergy());
  return network;
}

inline std::vector<float> AllWeights(const Model& model) {
  std::vector<float> all;
  for (const Parameter& parameter : model.Parameters()) {
    const std::vector<float> values = parameter.variable.Read();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

}  // namespace pcn::test
