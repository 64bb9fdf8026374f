#include <algorithm>
#include <numeric>

#include "record/trace.h"

namespace pcn {
namespace {

// When a buffer is touched. `clock` counts accesses, so it orders those within one pass too.
struct Usage {
  int writes = 0;
  int writer = -1;
  int last_operation = -1;
  std::int64_t write_clock = -1;
};

int LoopAround(const Program& program, int operation) {
  const auto around = [&](const Loop& loop) { return loop.begin <= operation && operation < loop.end; };
  return static_cast<int>(std::ranges::find_if(program.loops, around) - program.loops.begin());
}

std::vector<Usage> FindUsage(const Program& program) {
  std::vector<Usage> usage(program.buffers.size());
  std::int64_t clock = 0;
  for (int index = 0; index < std::ssize(program.operations); ++index) {
    ForEachAccess(program, program.operations[index], [&](BufferId id, Access access) {
      if (access == Access::kWrite) usage[id] = {usage[id].writes + 1, index, index, clock};
      usage[id].last_operation = index;
      ++clock;
    });
  }
  return usage;
}

// A copy at the end of a value's life is needless if nothing touches the destination after the value is made:
// the value can be made there. So states and weights are updated in place whenever that is safe.
void ElideCopies(Program& program) {
  const std::vector<Usage> usage = FindUsage(program);
  std::vector<BufferId> renamed(program.buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  struct Touch {
    int operation = -1;
    std::int64_t clock = -1;
  };
  std::vector<Touch> touched(program.buffers.size());  // The latest so far.
  std::vector<bool> elided(program.operations.size());

  std::int64_t clock = 0;
  for (int index = 0; index < std::ssize(program.operations); ++index) {
    const auto* pass = std::get_if<Pointwise>(&program.operations[index]);
    if (pass != nullptr && pass->instructions.size() == 1 &&
        pass->instructions[0].function == Function::kCopy) {
      const BufferId from = pass->instructions[0].inputs[0];
      const BufferId to = pass->instructions[0].outputs[0];
      const Usage& made = usage[from];
      elided[index] = program.buffers[from].storage == Storage::kTemporary &&
                      program.buffers[from].shape == pass->shape && made.writes == 1 &&
                      made.last_operation == index && !elided[made.writer] &&
                      LoopAround(program, made.writer) == LoopAround(program, index) &&
                      touched[to].clock < made.write_clock &&
                      // Only a pointwise pass can overwrite its own input.
                      (touched[to].operation < made.writer ||
                       std::holds_alternative<Pointwise>(program.operations[made.writer]));
      if (elided[index]) renamed[from] = to;
    }
    ForEachAccess(program, program.operations[index], [&](BufferId id, Access) {
      touched[id] = {index, clock++};
    });
  }

  std::vector<Operation> kept;
  std::vector<int> new_index(program.operations.size() + 1);
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    if (!elided[index]) {
      ForEachAccess(program, program.operations[index], [&](BufferId& id, Access) { id = renamed[id]; });
      kept.push_back(std::move(program.operations[index]));
    }
    new_index[index + 1] = static_cast<int>(kept.size());
  }
  program.operations = std::move(kept);
  for (Loop& loop : program.loops) loop = {new_index[loop.begin], new_index[loop.end], loop.count};
}

}  // namespace

void PlaceBuffers(Program& program) {
  ElideCopies(program);
  const std::vector<Usage> usage = FindUsage(program);
  for (std::size_t id = 0; id < usage.size(); ++id) {
    if (program.buffers[id].storage == Storage::kTemporary && usage[id].writes == 1 &&
        usage[id].last_operation == usage[id].writer) {
      program.buffers[id].storage = Storage::kRegister;
    }
  }
}

}  // namespace pcn
