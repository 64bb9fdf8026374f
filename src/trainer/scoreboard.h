#pragma once

#include <pcn/kernels/communicator.h>
#include <pcn/trainer/evaluate.h>

#include <cstdint>
#include <vector>

#include "trainer/batch.h"

namespace pcn {

// A sum over many runs of a program, kept where the program runs.
class RunningSum {
 public:
  // Records the addition of `value`, which is 1x1 or batch x 1. Each place in the batch has its own sum, so
  // adding needs no meeting of threads.
  explicit RunningSum(Value value);

  // The sum so far, which then starts again from zero.
  double Take() const;

  // Where the sums stand, to the last bit.
  std::vector<Variable> variables() const { return {sums_, excess_}; }

 private:
  Variable sums_;
  Variable excess_;
};

// Each sample's loss and, if it has a class, whether that was predicted.
struct Scores {
  Value loss;
  std::optional<Value> hit;
};
Scores ScoreBatch(const Model& model, const Batch& batch, Value predictions);

// Sums a model's loss and right answers over batches.
class Scoreboard {
 public:
  // Every row counts `weight` times.
  explicit Scoreboard(const Scores& scores, Value weight = 1);
  // For evaluation, whose batches are too long for a sum in each place.
  Scoreboard(const Model& model, const Batch& batch);

  // The sums since the last call, divided by `rows`.
  Metrics Take(std::int64_t rows) const;

  // For checkpoints. Restore takes what Save gave on each replica, whose number may since have changed.
  std::vector<double> Save() const;
  void Restore(const std::vector<std::vector<double>>& saved, const Communicator& replicas) const;

 private:
  std::vector<Variable> Variables() const;

  RunningSum losses_;
  std::optional<RunningSum> hits_;
};

// The sum over the replicas of their metrics times their weights.
Metrics AddReplicas(const Metrics& own, double weight, Communicator& replicas, ProfileRegistry* profile);

// The metrics of some rows of data that is known to fit.
Metrics EvaluateRows(const Model& model, const Dataset& data, std::vector<std::int32_t> rows,
                     Backend& backend);
// Throws DivergenceError unless the loss is finite.
Metrics CheckedFinite(const Metrics& evaluated);

}  // namespace pcn
