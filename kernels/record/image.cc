#include <pcn/kernels/image.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <cstdlib>

#include "aligned_memory.h"
#include "record/trace.h"

namespace pcn {
namespace {

Trace& Expect(const char* operation, Value value, Shape shape) {
  if (value.shape() != shape) {
    throw InputError(fmt::format("{}: expected a {} value, found {}", operation, ToString(shape),
                                 ToString(value.shape())));
  }
  return *Trace::Of({value.recorder().Constant(0)});
}

Trace& ExpectImages(const char* operation, Value images, ImageShape image) {
  if (std::min({image.channels, image.height, image.width}) < 1)
    throw InputError(fmt::format("{}: expected an image with pixels, found {}", operation, ToString(image)));
  return Expect(operation, images, {images.shape().rows, image.size()});
}

void Check(const char* operation, const Window& window) {
  const auto& [image, size, stride, padding] = window;
  if (std::min({size.height, size.width, stride.height, stride.width, image.channels, image.height,
                image.width}) < 1 ||
      std::min(padding.height, padding.width) < 0 || size.height > image.height + 2 * padding.height ||
      size.width > image.width + 2 * padding.width) {
    throw InputError(fmt::format("{}: a window of {} with stride {} does not fit an image of {} padded by {}",
                                 operation, ToString(size), ToString(stride), ToString(image),
                                 ToString(padding)));
  }
}

Value Transpose(const char* operation, Value images, ImageShape image, bool to_channels_first) {
  Trace& trace = ExpectImages(operation, images, image);
  const std::int64_t height = to_channels_first ? image.extent().area() : image.channels;
  const std::int64_t width = image.size() / height;
  if (height == 1 || width == 1 || images.is_zero()) return images;
  return trace.AddOperation(Transposition{height, width, to_channels_first}, images.shape(), {images});
}

Value AddConvolution(Trace& trace, const Convolution& convolution, Shape shape, Value left, Value right) {
  if (left.is_zero() || right.is_zero()) return trace.Add({.shape = shape});
  return trace.AddProduct(trace.OperationTerm(convolution, shape, {left, right}));
}

Window Blocks(const char* operation, ImageShape image, Extent block) {
  const Window window{image, block, block};
  Check(operation, window);
  return window;
}

Value Pool(const char* operation, Pooling::Kind kind, Value images, ImageShape image, Extent block) {
  const Window window = Blocks(operation, image, block);
  Trace& trace = ExpectImages(operation, images, image);
  const Shape shape{images.shape().rows, window.Result(image.channels).size()};
  if (block == 1) return images;
  if (images.is_zero()) return trace.Add({.shape = shape});
  return trace.AddOperation(Pooling{.kind = kind, .window = window}, shape, {images});
}

}  // namespace

std::string ToString(Extent extent) { return fmt::format("{}x{}", extent.height, extent.width); }
std::string ToString(ImageShape image) {
  return fmt::format("{}x{}", image.channels, ToString(image.extent()));
}

Value ChannelsLast(Value images, ImageShape image) { return Transpose("ChannelsLast", images, image, false); }

Value ChannelsFirst(Value images, ImageShape image) {
  return Transpose("ChannelsFirst", images, image, true);
}

Value Convolve(Value images, Value filters, const Window& window) {
  Check("Convolve", window);
  const std::int64_t count = std::abs(filters.shape().rows);
  Expect("Convolve", filters, {count, window.patch_size()});
  return AddConvolution(ExpectImages("Convolve", images, window.image),
                        {.kind = Convolution::Kind::kForward, .window = window, .filters = count},
                        {images.shape().rows, window.Result(count).size()}, images, filters);
}

Value ConvolveTransposed(Value signal, Value filters, const Window& window) {
  Check("ConvolveTransposed", window);
  const std::int64_t count = std::abs(filters.shape().rows);
  Expect("ConvolveTransposed", filters, {count, window.patch_size()});
  return AddConvolution(ExpectImages("ConvolveTransposed", signal, window.Result(count)),
                        {.kind = Convolution::Kind::kTransposed, .window = window, .filters = count},
                        {signal.shape().rows, window.image.size()}, signal, filters);
}

Value FilterGradient(Value signal, Value images, const Window& window) {
  Check("FilterGradient", window);
  const std::int64_t count = DivideUp(signal.shape().columns, window.positions().area());
  Expect("FilterGradient", images, {signal.shape().rows, window.image.size()});
  return AddConvolution(ExpectImages("FilterGradient", signal, window.Result(count)),
                        {.kind = Convolution::Kind::kFilterGradient, .window = window, .filters = count},
                        {count, window.patch_size()}, signal, images);
}

Value MaxPool(Value images, ImageShape image, Extent block) {
  return Pool("MaxPool", Pooling::Kind::kMax, images, image, block);
}

Value MinPool(Value images, ImageShape image, Extent block) {
  return Pool("MinPool", Pooling::Kind::kMin, images, image, block);
}

Value SumPool(Value images, ImageShape image, Extent block) {
  return Pool("SumPool", Pooling::Kind::kSum, images, image, block);
}

Value Spread(Value pixels, ImageShape image, Extent block) {
  const Window window = Blocks("Spread", image, block);
  Trace& trace = ExpectImages("Spread", pixels, window.Result(image.channels));
  const Shape shape{pixels.shape().rows, image.size()};
  if (block == 1) return pixels;
  if (pixels.is_zero()) return trace.Add({.shape = shape});
  return trace.AddOperation(Pooling{.kind = Pooling::Kind::kSpread, .window = window}, shape, {pixels});
}

Value Route(Value signal, Value images, Value pooled, ImageShape image, Extent block) {
  const Window window = Blocks("Route", image, block);
  Trace& trace = ExpectImages("Route", signal, window.Result(image.channels));
  Expect("Route", pooled, signal.shape());
  Expect("Route", images, {signal.shape().rows, image.size()});
  if (block == 1) return signal;
  if (signal.is_zero()) return trace.Add({.shape = images.shape()});
  return trace.AddOperation(Pooling{.kind = Pooling::Kind::kRoute, .window = window}, images.shape(),
                            {signal, images, pooled});
}

Value Jitter(Value images, ImageShape image, Value draws, std::int64_t reach, bool flips) {
  Trace& trace = ExpectImages("Jitter", images, image);
  Expect("Jitter", draws, {images.shape().rows, 3});
  Require(reach >= 0, "Jitter", "a reach of 0 or more", static_cast<double>(reach));
  return trace.AddOperation(Shift{.image = image, .reach = reach, .flips = flips}, images.shape(),
                            {images, draws});
}

}  // namespace pcn
