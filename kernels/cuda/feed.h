#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>
#include <variant>
#include <vector>

#include "cuda/body_source.h"
#include "cuda/driver.h"
#include "cuda/resident.h"

namespace pcn::cuda {

// All that differs from one run to the next. A captured graph freezes the arguments of its launches, so these
// reach it through memory, as 32-bit words.
class Feed {
 public:
  Feed(const Driver& driver, const dataflow::Graph& graph, const std::vector<Argument>& arguments,
       ResidentTables& resident);

  // For an argument's Read, a table, row indices, a counter or an element's index. The row indices of a
  // streamed table are null.
  std::byte* GetAddress(OperandSource source) const { return addresses_.at({source.node, source.kind}); }

  // Allocates nothing. Throws InputError, before anything is sent, for a row or an index that is out of
  // range.
  void Send(std::int64_t batch_size, void* copy_kernel);

 private:
  struct ElementIndex {
    Scatter scatter;
    std::int64_t size;
  };
  struct Counter {
    Argument argument;
  };
  struct RowIndices {
    RowSelection selection;
    std::int64_t table_row_count;
  };
  struct Field {
    std::variant<Argument, ElementIndex, Counter, RowIndices> content;
    std::int64_t first_word = 0;
  };
  // A table that is too large for the GPU. `memory` has the batch's rows alone.
  struct StreamedTable {
    Gather gather;
    DeviceMemory memory;
  };
  // The host fills one while the GPU copies from the others.
  struct StagingBuffer {
    PinnedMemory memory;
    Event copied;
  };

  void Pack(const Field& field, std::int64_t batch_size);
  void StreamTables(std::int64_t batch_size);

  const Driver& driver_;
  std::vector<Field> fields_;
  std::vector<std::uint32_t> words_;
  DeviceMemory device_words_;
  std::vector<DeviceMemory> resident_tables_;
  std::vector<StreamedTable> streamed_tables_;
  std::vector<StagingBuffer> staging_buffers_;
  std::map<std::pair<dataflow::NodeId, OperandSource::Kind>, std::byte*> addresses_;
  std::size_t run_count_ = 0;
};

}  // namespace pcn::cuda
