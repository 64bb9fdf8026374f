#include "trainer/scoreboard.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>

#include "parallel/sharing.h"

namespace pcn {
namespace {

Value Checked(Value value, std::int64_t columns, const char* method) {
  if (const Shape expected{kBatch, columns}; value.shape() != expected) {
    throw InputError(fmt::format("the model's {}: expected {}, found {}", method, ToString(expected),
                                 ToString(value.shape())));
  }
  return value;
}

// The first column that holds the row's largest value.
Value ArgMax(Value x) {
  const Value columns = ColumnNumbers(x.recorder(), x.shape().columns);
  return -MaxEachRow(Select(Equal(x, MaxEachRow(x)), -columns, -std::numeric_limits<double>::infinity()));
}

Scores Totals(const Scores& scores) {
  return {Sum(scores.loss), scores.hit ? std::optional(Sum(*scores.hit)) : std::nullopt};
}

}  // namespace

// Kahan's summation: a million batches in float32 would otherwise lose the third digit.
RunningSum::RunningSum(Value value)
    : sums_({value.shape().rows == kBatch ? value.recorder().batch_capacity() : 1, 1}),
      excess_(sums_.shape()) {
  Recorder& recorder = value.recorder();
  const Recorder::TagScope tag(recorder, Phase::kMonitoring);
  const auto read = [&](const Variable& variable) {
    return value.shape().rows == kBatch ? recorder.ReadBatch(variable) : recorder.Read(variable);
  };
  const Value before = read(sums_);
  const Value added = value - read(excess_);
  const Value after = before + added;
  const Value excess = (after - before) - added;
  recorder.Assign(sums_, after);
  recorder.Assign(excess_, excess);
}

double RunningSum::Take() const {
  const std::vector<double> sums = sums_.Read<double>();
  sums_.Fill(0);
  excess_.Fill(0);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

Scores ScoreBatch(const Model& model, const Batch& batch, Value predictions) {
  Checked(predictions, model.output_size(), "Predict");
  const Value loss = Checked(model.Loss(predictions, batch.targets), 1, "Loss");
  const Recorder::TagScope tag(predictions.recorder(), Phase::kMonitoring);
  return {loss, batch.classes ? std::optional(Equal(ArgMax(predictions), *batch.classes)) : std::nullopt};
}

Scoreboard::Scoreboard(const Scores& scores, Value weight) : losses_(weight * scores.loss) {
  if (scores.hit) hits_.emplace(weight * *scores.hit);
}

Scoreboard::Scoreboard(const Model& model, const Batch& batch)
    : Scoreboard(Totals(ScoreBatch(model, batch, model.Predict(batch.inputs)))) {}

Metrics Scoreboard::Take(std::int64_t rows) const {
  const auto count = static_cast<double>(rows);
  return {losses_.Take() / count, hits_ ? std::optional(hits_->Take() / count) : std::nullopt};
}

std::vector<Variable> Scoreboard::Variables() const {
  std::vector<Variable> all = losses_.variables();
  if (hits_) std::ranges::copy(hits_->variables(), std::back_inserter(all));
  return all;
}

std::vector<double> Scoreboard::Save() const {
  std::vector<double> saved;
  for (const Variable& variable : Variables())
    std::ranges::copy(variable.Read<double>(), std::back_inserter(saved));
  return saved;
}

// Among another number of replicas the places in the batch are others, so the old sums are dealt out anew.
void Scoreboard::Restore(const std::vector<std::vector<double>>& saved, const Communicator& replicas) const {
  const std::vector<Variable> variables = Variables();
  for (std::size_t index = 0; index < variables.size(); ++index) {
    std::vector<double> sums(variables[index].size());
    for (std::size_t rank = replicas.rank(); rank < saved.size(); rank += replicas.size()) {
      const std::size_t places = saved[rank].size() / variables.size();
      for (std::size_t place = 0; place < places; ++place)
        sums[place % sums.size()] += saved[rank][index * places + place];
    }
    variables[index].Write(sums);
  }
}

Metrics AddReplicas(const Metrics& own, double weight, Communicator& replicas, ProfileRegistry* profile) {
  std::vector<double> share{weight * own.loss};
  if (own.accuracy) share.push_back(weight * *own.accuracy);
  Metrics total;
  for (const std::vector<double>& other : ExchangeNumbers(replicas, share, profile)) {
    total.loss += other[0];
    if (other.size() > 1) total.accuracy = total.accuracy.value_or(0) + other[1];
  }
  return total;
}

}  // namespace pcn
