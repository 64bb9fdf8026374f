#pragma once

#include <pcn/layers/parameter.h>

#include <filesystem>
#include <vector>

namespace pcn {

// Writes a model.safetensors: float32, in PyTorch's layout. The file is replaced whole or not at all.
void SaveWeights(const std::vector<Parameter>& parameters, const std::filesystem::path& path);

// Throws InputError, and changes nothing, unless the file holds exactly these tensors, in their shapes and
// finite.
void LoadWeights(const std::vector<Parameter>& parameters, const std::filesystem::path& path);

}  // namespace pcn
