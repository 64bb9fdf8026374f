#include <pcn/kernels/array.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include "cpu/simd/kernels.h"

namespace pcn {

bool AllFinite(std::span<const float> values) {
  static const cpu::Kernels& kernels = cpu::KernelsFor(InstructionSets().front());
  return kernels.all_finite(values.data(), std::ssize(values));
}

bool SameLayout(const Dimensions& first, const Dimensions& second) {
  const auto squeezed = [](Dimensions shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (ElementCount(first) != ElementCount(second)) return false;
  return squeezed(first) == squeezed(second) || first.size() == 1 || second.size() == 1;
}

std::int64_t ElementCount(const Dimensions& dimensions) {
  std::int64_t count = 1;
  for (const std::int64_t size : dimensions) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) {
      throw InputError(fmt::format("no array can have the shape {}", ToString(dimensions)));
    }
  }
  return count;
}

std::string ToString(const Dimensions& dimensions) {
  std::string text;
  for (const std::int64_t size : dimensions) text += fmt::format("x{}", size);
  return text.empty() ? "scalar" : text.substr(1);
}

Array::Array(Dimensions dimensions, Elements elements, std::shared_ptr<const void> owner)
    : dimensions_(std::move(dimensions)), elements_(elements), owner_(std::move(owner)) {
  const std::int64_t found = std::visit([](auto span) { return std::ssize(span); }, elements_);
  if (found != ElementCount(dimensions_)) {
    throw InputError(fmt::format("an array of shape {}: expected {} elements, found {}",
                                 ToString(dimensions_), ElementCount(dimensions_), found));
  }
  if (Holds<float>()) found_finite_ = std::make_shared<std::atomic<bool>>(false);
}

Array Array::Reshaped(Dimensions dimensions) const {
  Array reshaped(std::move(dimensions), elements_, owner_);
  reshaped.found_finite_ = found_finite_;
  return reshaped;
}

void Array::NoteFinite() const {
  if (found_finite_) *found_finite_ = true;
}

bool Array::IsFinite() const {
  if (!found_finite_) return true;
  if (!*found_finite_) *found_finite_ = AllFinite(As<float>());
  return *found_finite_;
}

Dimensions Array::row_dimensions() const {
  return dimensions_.empty() ? Dimensions{} : Dimensions(dimensions_.begin() + 1, dimensions_.end());
}

}  // namespace pcn
