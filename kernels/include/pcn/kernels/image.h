#pragma once

#include <pcn/kernels/value.h>
#include <pcn/kernels/window.h>

#include <cstdint>
#include <string>

// Operations on values that hold an image in each row. Sizes are rounded down and padding is zeros, as in
// PyTorch. Shapes that do not fit throw InputError.
namespace pcn {

// "3x5", and "16x28x28" with the channels first.
std::string ToString(Extent extent);
std::string ToString(ImageShape image);

// Data, states and saved weights are in C, H, W order. Convolution and pooling take H, W, C, in which a
// pixel's channels are one run of memory.
Value ChannelsLast(Value images, ImageShape image);
Value ChannelsFirst(Value images, ImageShape image);

// `filters` has a row for each channel of the result: a patch, with its channels last.
Value Convolve(Value images, Value filters, const Window& window);
// The adjoint of Convolve in its images: from a signal at the result to one at `window.image`.
Value ConvolveTransposed(Value signal, Value filters, const Window& window);
// The adjoint of Convolve in its filters, summed over the batch.
Value FilterGradient(Value signal, Value images, const Window& window);

// One pixel for each whole block of `block` pixels.
Value MaxPool(Value images, ImageShape image, Extent block);
Value MinPool(Value images, ImageShape image, Extent block);
Value SumPool(Value images, ImageShape image, Extent block);
// The adjoint of SumPool: each pixel fills its block of `image`.
Value Spread(Value pixels, ImageShape image, Extent block);
// The adjoint of MaxPool or MinPool: each signal goes to the first place in its block where `images` equals
// `pooled`.
Value Route(Value signal, Value images, Value pooled, ImageShape image, Extent block);

// Moves each image, in C, H, W order, by up to `reach` pixels along each axis with zeros coming in, and if
// `flips` mirrors half of them. `draws` decides: three numbers between 0 and 1 in each row.
Value Jitter(Value images, ImageShape image, Value draws, std::int64_t reach, bool flips);

}  // namespace pcn
