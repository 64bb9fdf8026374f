#include "cuda/feed.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

#include "aligned_memory.h"
#include "cuda/device/task.h"
#include "draw_formula.h"

namespace pcn::cuda {
namespace {

using namespace dataflow;
using Kind = OperandSource::Kind;

constexpr int kStagingBufferCount = 4;

std::int64_t GetRowBytes(const Array& table) {
  return table.rows() == 0 ? 0 : std::ssize(BytesOf(table)) / table.rows();
}

}  // namespace

Feed::Feed(const Driver& driver, const Graph& graph, const std::vector<Argument>& arguments,
           ResidentTables& resident)
    : driver_(driver) {
  // Nodes that need the same words share them.
  std::map<std::tuple<Kind, const void*, std::int64_t, std::int64_t>, std::int64_t> first_words;
  std::vector<std::pair<OperandSource, std::int64_t>> uses;
  std::int64_t streamed_bytes = 0;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const auto add_field = [&](Kind kind, auto content, const void* identity, std::int64_t size = 0,
                               std::int64_t offset = 0) {
      const auto [it, is_new] = first_words.try_emplace({kind, identity, size, offset}, std::ssize(words_));
      uses.push_back({{kind, id}, it->second});
      if (!is_new) return;
      fields_.push_back({std::move(content), it->second});
      // An argument may be an operand of cuDNN, which is promised 16-byte alignment.
      words_.resize(words_.size() + RoundUp(kind == Kind::kRowIndices ? graph.batch_capacity : 1, 4));
    };
    const auto add_row_indices = [&](const RowSelection& selection, std::int64_t table_row_count) {
      add_field(Kind::kRowIndices, RowIndices{selection, table_row_count}, selection.identity(),
                table_row_count);
    };
    const auto add_element_index = [&](const Scatter& scatter, std::int64_t size) {
      add_field(Kind::kElementIndex, ElementIndex{scatter, size}, scatter.start.identity(), size,
                scatter.offset);
    };
    const Node& node = graph.nodes[id];
    if (const auto* read = node.As<Read>(); read != nullptr && read->cell.kind == Cell::Kind::kArgument) {
      add_field(Kind::kValue, arguments[read->cell.index], arguments[read->cell.index].identity());
    } else if (const auto* write = node.As<WriteElement>()) {
      add_element_index(write->scatter, write->size);
    } else if (const auto* replace = node.As<ReplaceElement>()) {
      add_element_index(replace->scatter, node.shape.columns);
    } else if (const auto* draw = node.As<Draw>()) {
      add_row_indices(draw->samples, std::numeric_limits<std::int64_t>::max());
      add_field(Kind::kCounter, Counter{draw->counter}, draw->counter.identity());
    } else if (const auto* gather = node.As<Gather>()) {
      DeviceMemory memory = resident.Find(gather->table, driver);
      if (memory) {
        resident_tables_.push_back(memory);
        add_row_indices(gather->selection, gather->table.rows());
      } else {
        const std::int64_t bytes = graph.batch_capacity * GetRowBytes(gather->table);
        streamed_tables_.push_back({*gather, memory = driver.Allocate(bytes)});
        streamed_bytes += bytes;
        addresses_[{id, Kind::kRowIndices}] = nullptr;
      }
      addresses_[{id, Kind::kTable}] = memory.get();
    }
  }
  device_words_ = driver.Allocate(std::ssize(std::as_bytes(std::span(words_))));
  for (const auto& [source, first_word] : uses)
    addresses_[{source.node, source.kind}] = device_words_.get() + first_word * sizeof(std::uint32_t);
  staging_buffers_.resize(streamed_bytes > 0 ? kStagingBufferCount : 0);
  for (StagingBuffer& buffer : staging_buffers_)
    buffer = {driver.AllocatePinned(streamed_bytes), driver.NewEvent()};
}

void Feed::Pack(const Field& field, std::int64_t batch_size) {
  std::uint32_t* words = &words_[field.first_word];
  if (const auto* argument = std::get_if<Argument>(&field.content)) {
    *words = std::bit_cast<std::uint32_t>(static_cast<float>(argument->value()));
  } else if (const auto* index = std::get_if<ElementIndex>(&field.content)) {
    *words = static_cast<std::uint32_t>(index->scatter.Index(index->size));
  } else if (const auto* counter = std::get_if<Counter>(&field.content)) {
    *words = element::KeyOfRow(0, counter->argument.value(), 0, 0).counter;
  } else {
    const auto& [selection, table_row_count] = std::get<RowIndices>(field.content);
    std::ranges::copy(selection.Rows(batch_size, table_row_count), words);
  }
}

void Feed::StreamTables(std::int64_t batch_size) {
  const StagingBuffer& buffer = staging_buffers_[run_count_++ % staging_buffers_.size()];
  driver_.WaitFor(buffer.copied);
  std::byte* end = buffer.memory.get();
  for (const auto& [gather, memory] : streamed_tables_) {
    const std::byte* begin = end;
    const std::int64_t row_bytes = GetRowBytes(gather.table);
    for (const std::int32_t row : gather.selection.Rows(batch_size, gather.table.rows()))
      end = std::copy_n(BytesOf(gather.table).data() + row * row_bytes, row_bytes, end);
    driver_.UploadPinned(memory.get(), begin, end - begin);
  }
  driver_.Record(buffer.copied);
}

void Feed::Send(std::int64_t batch_size, void* copy_kernel) {
  for (const Field& field : fields_) Pack(field, batch_size);
  if (!staging_buffers_.empty()) StreamTables(batch_size);
  Message message;
  for (std::int64_t first = 0; first < std::ssize(words_); first += kMessageWordCount) {
    message.target = reinterpret_cast<std::uint32_t*>(device_words_.get()) + first;
    message.word_count =
        static_cast<int>(std::min<std::int64_t>(kMessageWordCount, std::ssize(words_) - first));
    std::copy_n(words_.begin() + first, message.word_count, message.words);
    driver_.Launch({.kernel = copy_kernel}, &message);
  }
}

}  // namespace pcn::cuda
