#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace pcn {

// The sizes of an array's axes, outermost first.
using Dimensions = std::vector<std::int64_t>;

// The product of the sizes. Throws InputError if one is negative or the product overflows.
std::int64_t ElementCount(const Dimensions& dimensions);

// "60000x28x28", or "scalar".
std::string ToString(const Dimensions& dimensions);

// Whether samples of one shape can stand for those of the other. Equal sizes are not enough: an image with
// its channels last has the right size and the wrong order. A flat row can stand for any.
bool SameLayout(const Dimensions& first, const Dimensions& second);

// Whether none is NaN or infinite.
bool AllFinite(std::span<const float> values);

// An immutable array in C order, in the type that it was stored in. Copies share the elements.
class Array {
 public:
  using Elements =
      std::variant<std::span<const std::uint8_t>, std::span<const std::int32_t>, std::span<const float>>;

  // No rows.
  Array() = default;

  // Views `elements`, which `owner` keeps alive. Throws InputError unless they fill `dimensions`.
  Array(Dimensions dimensions, Elements elements, std::shared_ptr<const void> owner);

  template <class T>
  Array(Dimensions dimensions, std::vector<T> elements)
      : Array(std::move(dimensions), std::make_shared<const std::vector<T>>(std::move(elements))) {}

  const Dimensions& dimensions() const { return dimensions_; }
  const Elements& elements() const { return elements_; }

  // A row is one index of the first axis: a sample.
  std::int64_t rows() const { return dimensions_.empty() ? 1 : dimensions_.front(); }
  Dimensions row_dimensions() const;
  std::int64_t row_size() const { return ElementCount(row_dimensions()); }

  // The same elements in other dimensions. Throws InputError unless they fill them.
  Array Reshaped(Dimensions dimensions) const;

  // Whether no element is NaN or infinite. An array and its copies are scanned once between them.
  bool IsFinite() const;
  // Spares that scan, for a maker that has seen every element while it was in cache.
  void NoteFinite() const;

  template <class T>
  bool Holds() const {
    return std::holds_alternative<std::span<const T>>(elements_);
  }
  template <class T>
  std::span<const T> As() const {
    return std::get<std::span<const T>>(elements_);
  }

 private:
  template <class T>
  Array(Dimensions dimensions, const std::shared_ptr<const std::vector<T>>& owner)
      : Array(std::move(dimensions), std::span<const T>(*owner), owner) {}

  Dimensions dimensions_{0};
  Elements elements_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<std::atomic<bool>> found_finite_;  // Of floats only.
};

}  // namespace pcn
