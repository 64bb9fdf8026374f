#pragma once

#include <stdexcept>

namespace pcn {

// A NaN or an overflow appeared. The message names where and when. After a fit that throws this, the model's
// weights are not to be used.
class DivergenceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pcn
