#pragma once

#include <pcn/data/dataset.h>
#include <pcn/data/prepare.h>
#include <pcn/kernels/recorder.h>
#include <pcn/trainer/model.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// Batches are gathered from the data set, in its stored type, by the program itself.
namespace pcn {

struct Batch {
  Value inputs;
  Value targets;
  std::optional<Value> classes;  // batch x 1
};

// Throws InputError, starting with `name`, unless the samples suit the model and the normalisation.
void CheckInputs(const Model& model, const Array& inputs, const Normalization& normalization,
                 const std::string& name);

// Records the batch's rows of a table: those of a selection, or whatever a function gives for them.
class RowSource {
 public:
  using Reader = std::function<Value(Recorder&, const Array& table)>;

  RowSource(const RowSelection& selection)
      : read_([selection](Recorder& recorder, const Array& table) {
          return recorder.Gather(table, selection);
        }) {}
  explicit RowSource(Reader read) : read_(std::move(read)) {}

  Value Read(Recorder& recorder, const Array& table) const { return read_(recorder, table); }

 private:
  Reader read_;
};

// What is done to the inputs as stored, before they are normalised.
using InputChange = std::function<Value(Value stored)>;

Value GatherInputs(Recorder& recorder, const Array& inputs, const Normalization& normalization,
                   const RowSource& rows, const InputChange& change = std::identity());
// The model's inputs and targets, as its data_use() finds them in the data.
Batch GatherBatch(Recorder& recorder, const Dataset& data, const Model& model, const RowSource& rows,
                  const InputChange& change = std::identity());

// The row 0, 1, 2, ...
Value ColumnNumbers(Recorder& recorder, std::int64_t columns);

}  // namespace pcn
