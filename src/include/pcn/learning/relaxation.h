#pragma once

#include <pcn/kernels/backend.h>
#include <pcn/learning/inference.h>
#include <pcn/network/network.h>
#include <pcn/optimizers/optimizer.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace pcn {

struct RelaxationConfig {
  InferenceConfig inference;
  OptimizerConfig optimizer;
  double precision_rate = 0;  // An update needs it if, and only if, a node learns its precision.
  std::uint64_t seed = 0;     // Of the Langevin noise.
};

// One batch of states in a network, to clamp, relax, read and learn from, a call at a time. It shares the
// network's weights, and sees any change to them.
//
// All nodes start free and at zero. Values are `rows()` rows of the node's size, or one row for all samples.
// A call records and compiles its program the first time that it meets a pattern of clamped nodes (and a
// number of steps), and after that only runs it. Bad input throws InputError and changes nothing.
class Relaxation {
 public:
  // `backend` must outlive it.
  Relaxation(Network network, std::int64_t rows, Backend& backend, RelaxationConfig config = {});
  ~Relaxation();
  Relaxation(Relaxation&&) noexcept;
  Relaxation& operator=(Relaxation&&) noexcept;

  const Network& network() const;
  const RelaxationConfig& config() const;
  std::int64_t rows() const;

  // The node's values for rows as a data set stores them: uint8 is divided by 255, and int32 holds class
  // numbers.
  std::vector<float> ValuesOf(int node, const Array& stored) const;

  // Each of the next six starts a new relaxation: velocities, multipliers and automatic rates are forgotten.

  // Begins a batch, of as many rows as the longest array unless `rows` is given. Clamps these nodes at the
  // ValuesOf their arrays, and releases and initialises all others.
  void Start(const std::map<int, Array>& clamped, std::optional<std::int64_t> rows = std::nullopt);
  // For a batch of another size, whose values are then to be given. Only growing makes programs anew.
  void Resize(std::int64_t rows);
  void Clamp(int node, std::span<const float> values);
  // Only the elements at which `mask` is not 0. The others keep their states, and their values may be NaN.
  void Clamp(int node, std::span<const float> values, std::span<const float> mask);
  void Release(int node);
  // Sets all that is free to its prediction from the nodes before it, or to zero.
  void Initialize(StateInit init);
  void Initialize() { Initialize(config().inference.init); }

  // Takes `steps` steps, or `inference.steps`. Two calls go on as one would, but for the numbers that the
  // noise draws. Throws DivergenceError if a state overflows.
  void Relax(std::int64_t steps);
  void Relax() { Relax(config().inference.steps); }

  // Free or clamped, the node stays so.
  void SetState(int node, std::span<const float> values);
  // Moves the state to where its Error is this.
  void SetError(int node, std::span<const float> errors);

  // Each is rows x the node's size.
  Array State(int node) const;
  Array Prediction(int node);     // mu
  Array Expectation(int node);    // What mu stands for: its softmax or sigmoid, if the energy has one.
  Array Error(int node);          // The state minus that.
  Array StateGradient(int node);  // dE/dz
  // One number for each sample: the node's energy, or that of all nodes.
  Array Energy(int node);
  Array Energy();

  // The mean over the batch of dE/dw, in the order and the shapes of network().Weights().
  std::vector<Array> WeightGradients();
  // Steps the optimiser down those, at `rate_factor` times its rate, and the learned precisions too. Throws
  // DivergenceError, and leaves the weights alone, if an error has overflowed.
  void UpdateWeights(double rate_factor = 1);
  // The same down these gradients instead, which have the sizes of WeightGradients().
  void ApplyGradients(const std::vector<Array>& gradients, double rate_factor = 1);

 private:
  class Engine;

  Array Measure(const char* name, int node, const std::function<Value(const NodeValues&)>& formula);

  std::unique_ptr<Engine> engine_;
};

}  // namespace pcn
