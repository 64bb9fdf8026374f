#pragma once

#include <pcn/kernels/shape.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

// What outlasts one run of a program. All three are handles: copies refer to the same thing.
namespace pcn {

// For backends: room on a device for a variable's elements, row after row.
class DeviceCopy {
 public:
  virtual ~DeviceCopy() = default;

  // Both come after all the work that the device has been given, and wait for it.
  virtual void Upload(std::span<const float> elements) = 0;
  virtual void Download(std::span<float> elements) = 0;
};

// A matrix that programs read and assign: a weight, a moment, a running sum. It starts as zeros, and is held
// in the number type that last used it, so any backend can run on it. A write takes effect on the next run.
// A GPU keeps it from run to run; reading it then waits for the runs so far.
class Variable {
 public:
  explicit Variable(Shape shape);

  Shape shape() const;
  std::int64_t size() const { return shape().rows * shape().columns; }

  // The elements, row after row. T is float or double.
  template <class T = float>
  std::vector<T> Read() const {
    std::vector<T> elements(size());
    ReadInto(std::span(elements));
    return elements;
  }
  // As many of the first rows as fit.
  template <class T>
  void ReadInto(std::span<T> elements) const;
  void Write(std::span<const float> elements) const;
  void Write(std::span<const double> elements) const;
  void Fill(double value) const;

  // For backends: the elements as T, with rows `stride()` apart. Valid until they are asked for in another
  // type, or used on a device.
  template <class T>
  T* Data() const;
  std::int64_t stride() const;
  // For backends: brings `copy` up to date. If the device `writes` it, the host will fetch it when next
  // asked.
  void UseOnDevice(const std::shared_ptr<DeviceCopy>& copy, bool writes) const;
  // The last one used, or null.
  std::shared_ptr<DeviceCopy> device_copy() const;

  // Equal for copies of one handle.
  const void* identity() const { return state_.get(); }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A number that the host sets between runs, such as a learning rate.
class Argument {
 public:
  void Set(double value) const { *value_ = value; }
  double value() const { return *value_; }

  // Equal for copies of one handle.
  const void* identity() const { return value_.get(); }

 private:
  std::shared_ptr<double> value_ = std::make_shared<double>();
};

// Which rows of a data set make the batch: those listed in `order` from `offset` on.
class RowSelection {
 public:
  // Throws InputError for a negative row.
  void SetOrder(std::vector<std::int32_t> order) const;
  void SetOffset(std::int64_t offset) const { state_->offset = offset; }

  // For backends: the batch's row numbers. Throws InputError unless there are `count`, all in the table.
  std::span<const std::int32_t> Rows(std::int64_t count, std::int64_t table_rows) const;

  // Equal for copies of one handle.
  const void* identity() const { return state_.get(); }

 private:
  struct State {
    std::vector<std::int32_t> order;
    std::int64_t offset = 0;
    std::int32_t highest = -1;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace pcn
