#include "cpu/turning.h"

#include <algorithm>
#include <map>
#include <utility>

#include "aligned_memory.h"

namespace pcn::cpu {
namespace {

template <class... Kinds>
bool IsOneOf(const Operation& operation) {
  return (std::holds_alternative<Kinds>(operation) || ...);
}

bool KeepsRows(const Operation& operation) { return IsOneOf<Gather, Draw>(operation); }

// Compares the floats that the two forms write for a sample.
bool Pays(const Program& program) {
  // Starting a loop along a line takes as long as 128 of its floats.
  const std::int64_t line = std::min(program.batch_capacity, kMostTurnedRows);
  const double each_column = static_cast<double>(PaddedStride(line) + 128) / static_cast<double>(line);
  double plain = 0;
  double turned = 0;
  for (int index = 0; index < std::ssize(program.operations); ++index) {
    const Operation& operation = program.operations[index];
    if (!KeepsRows(operation) && !IsOneOf<Pointwise, Product, Reduction, Scatter>(operation)) return false;
    const auto turns = static_cast<double>(TurnsOf(index, program.loops));
    ForEachAccess(program, operation, [&](BufferId id, Access access) {
      const Buffer& buffer = program.buffers[id];
      if (buffer.shape.rows != kBatch) return;
      const auto padded = static_cast<double>(PaddedStride(buffer.shape.columns));
      if (buffer.storage == Storage::kVariable) turned += padded;
      if (KeepsRows(operation)) turned += 2 * turns * padded;
      if (access != Access::kWrite) return;
      plain += turns * padded;
      turned += turns * each_column * static_cast<double>(buffer.shape.columns);
    });
  }
  return turned < 0.85 * plain;
}

class Turner {
 public:
  explicit Turner(Program& program) : program_(program), given_(std::exchange(program.operations, {})) {
    for (const Buffer& buffer : program.buffers)
      turned_.push_back(buffer.shape.rows == kBatch && buffer.storage != Storage::kVariable);
  }

  std::vector<bool> Run() {
    int next = 0;
    for (Loop& loop : program_.loops) {
      for (; next < loop.begin; ++next) Add(next, next + 1);
      next = loop.end;
      loop.begin = Add(loop.begin, loop.end);
      loop.end = static_cast<int>(program_.operations.size());
    }
    for (; next < std::ssize(given_); ++next) Add(next, next + 1);
    for (const auto& [variable, tag] : written_) Copy(twins_.at(variable), variable, tag);
    return std::move(turned_);
  }

 private:
  static Tag TagOf(const Operation& operation) {
    return std::visit(
        [](const auto& specific) {
          if constexpr (requires { specific.tag; }) {
            return specific.tag;
          } else {
            return specific.instructions.front().tags.front();
          }
        },
        operation);
  }

  BufferId Like(BufferId id, bool turned) {
    program_.buffers.push_back({program_.buffers[id].shape});
    turned_.push_back(turned);
    return static_cast<BufferId>(turned_.size()) - 1;
  }

  void Copy(BufferId from, BufferId to, Tag tag) {
    const Instruction copy{
        .inputs = {from}, .outputs = {to, kNoBuffer, kNoBuffer}, .tags = {{tag.layer, Phase::kPacking}}};
    program_.operations.emplace_back(Pointwise{program_.buffers[to].shape, {copy}});
  }

  // A variable has a turned twin from its first use to the program's end. Returns where operation `begin`
  // went.
  int Add(int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const Tag tag = TagOf(given_[index]);
      ForEachAccess(program_, given_[index], [&](BufferId& id, Access access) {
        if (program_.buffers[id].shape.rows != kBatch || turned_[id]) return;
        if (!twins_.contains(id)) {
          twins_[id] = Like(id, true);
          if (access != Access::kWrite) Copy(id, twins_[id], tag);
        }
        if (access == Access::kWrite) written_[id] = tag;
        id = twins_[id];
      });
    }
    const int place = static_cast<int>(program_.operations.size());
    for (int index = begin; index < end; ++index) {
      KeepsRows(given_[index]) ? AddWithRows(std::move(given_[index]))
                               : program_.operations.push_back(std::move(given_[index]));
    }
    return place;
  }

  void AddWithRows(Operation operation) {
    const Tag tag = TagOf(operation);
    BufferId output = kNoBuffer;
    BufferId plain = kNoBuffer;
    ForEachAccess(program_, operation, [&](BufferId& id, Access access) {
      plain = Like(id, false);
      if (access == Access::kWrite) {
        output = id;
      } else {
        Copy(id, plain, tag);
      }
      id = plain;
    });
    program_.operations.push_back(std::move(operation));
    Copy(plain, output, tag);
  }

  Program& program_;
  std::vector<Operation> given_;
  std::vector<bool> turned_;
  std::map<BufferId, BufferId> twins_;  // By variable.
  std::map<BufferId, Tag> written_;
};

}  // namespace

std::vector<bool> TurnIfNarrow(Program& program) {
  return Pays(program) ? Turner(program).Run() : std::vector<bool>();
}

}  // namespace pcn::cpu
