#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pcn {

// A row for every training iteration of the fits that it is given to. It grows as needed and drops nothing.
//
//   loss           the batch's mean, before the update
//   gradient_norm  of the mean gradient, before clipping; of the last update if a step has several
//   seconds        the step's time on the host's clock
class IterationRecorder {
 public:
  // With `details` the model adds columns of its own. PCModel's are its energies.
  explicit IterationRecorder(bool details = false) : details_(details) {}

  bool details() const { return details_; }
  const std::vector<std::string>& columns() const { return columns_; }
  std::int64_t size() const { return columns_.empty() ? 0 : std::ssize(values_) / std::ssize(columns_); }
  // Throws InputError if there is no such column.
  std::vector<float> Column(std::string_view name) const;

  // Forgets every row. In on_epoch, after writing them, it keeps a long run's memory flat.
  void Reset() { values_.clear(); }

  // "iteration", then columns().
  void WriteCsvHeader(std::ostream& out) const;
  // The rows, numbered from `first`.
  void WriteCsvRows(std::ostream& out, std::int64_t first = 1) const;

 private:
  friend class IterationLog;

  bool details_;
  std::vector<std::string> columns_;
  std::vector<float> values_;
};

}  // namespace pcn
