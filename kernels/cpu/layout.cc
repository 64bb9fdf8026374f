#include "cpu/layout.h"

#include <algorithm>
#include <tuple>

#include "aligned_memory.h"

namespace pcn::cpu {
namespace {

struct Tenant {
  BufferId id;
  Lifetime life;
  std::int64_t size;
};

// Gives each tenant an offset, and returns the room that they need.
std::int64_t House(const std::vector<Tenant>& tenants, Layout& layout) {
  std::vector<std::tuple<int, bool, const Tenant*>> events;  // At one time, arrivals come before departures.
  for (const Tenant& tenant : tenants) {
    events.emplace_back(tenant.life.first, false, &tenant);
    events.emplace_back(tenant.life.last, true, &tenant);
  }
  std::sort(events.begin(), events.end());
  OffsetPool pool;
  for (const auto& [time, leaves, tenant] : events) {
    std::int64_t& offset = layout.places[tenant->id].offset;
    if (leaves) {
      pool.Give(offset, tenant->size);
    } else {
      offset = pool.Take(tenant->size);
    }
  }
  return pool.extent();
}

bool IsWithinBand(Lifetime life, const std::vector<Band>& bands) {
  const auto band = std::ranges::upper_bound(bands, life.first, {}, &Band::end);
  return band != bands.end() && band->begin <= life.first && life.last < band->end;
}

}  // namespace

std::int64_t OffsetPool::Take(std::int64_t size) {
  std::vector<std::int64_t>& free = free_[size];
  if (free.empty()) return (extent_ += size) - size;
  const std::int64_t offset = free.back();
  free.pop_back();
  return offset;
}

Layout MakeLayout(const Schedule& schedule) {
  const Program& program = schedule.program;
  struct Usage {
    Lifetime stages;
    Lifetime steps;
    const Chain* chain = nullptr;
    bool shared = false;
    bool only_reduced = true;
  };
  std::vector<Usage> usage(program.buffers.size());
  for (int stage = 0; stage < std::ssize(schedule.stages); ++stage) {
    for (const Chain& chain : schedule.stages[stage]) {
      auto trip = chain.round_trips.begin();
      for (int step = 0; step < std::ssize(chain.steps); ++step) {
        // A round trip reads its source until it ends.
        if (trip != chain.round_trips.end() && trip->end == step + 1)
          usage[std::get<Product>(chain.steps[(trip++)->begin]).left].steps.Extend(step, chain.loops);
        ForEachAccess(program, chain.steps[step], [&](BufferId id, Access access) {
          Usage& used = usage[id];
          used.only_reduced = used.only_reduced && access != Access::kReadRow &&
                              std::holds_alternative<Reduction>(chain.steps[step]);
          used.shared = used.shared || (used.chain != nullptr && used.chain != &chain);
          used.chain = &chain;
          used.stages.Extend(stage, {});
          used.steps.Extend(step, chain.loops);
        });
      }
    }
  }

  Layout layout;
  layout.places.resize(program.buffers.size());
  std::vector<Tenant> shared;
  std::map<const Chain*, std::vector<Tenant>> local;
  std::map<const Chain*, std::vector<Tenant>> brief;
  for (BufferId id = 0; id < std::ssize(program.buffers); ++id) {
    const Buffer& buffer = program.buffers[id];
    const Usage& used = usage[id];
    layout.places[id].used = used.chain != nullptr;
    // Sums of rows that are only added up lie side by side, so that a sixteenth of the lines changes threads.
    const bool dense =
        used.only_reduced && buffer.shape.columns == 1 && buffer.storage == Storage::kTemporary;
    std::int64_t stride = dense ? 1 : PaddedStride(buffer.shape.columns);
    std::int64_t rows = id >= schedule.first_packed ? schedule.DepthOf(id) : program.Capacity(buffer.shape);
    layout.places[id].stride = id >= schedule.first_packed ? rows : stride;
    if (schedule.IsTurned(id)) {
      layout.places[id].stride = rows = TurnedStride(rows);
      stride = buffer.shape.columns;
    }
    if (used.chain == nullptr || buffer.storage == Storage::kVariable || buffer.storage == Storage::kRegister)
      continue;
    if (buffer.storage != Storage::kTemporary) {
      shared.push_back({id, {-1, static_cast<int>(schedule.stages.size())}, stride});
    } else if (used.shared) {
      layout.places[id].last_stage = used.stages.last;
      shared.push_back({id, used.stages, PaddedStride(rows * stride)});
    } else {
      layout.places[id].local = true;
      layout.places[id].brief = IsWithinBand(used.steps, used.chain->bands);
      (layout.places[id].brief ? brief : local)[used.chain].push_back({id, used.steps, stride});
    }
  }
  layout.arena_size = House(shared, layout);
  for (const Stage& stage : schedule.stages) {
    std::vector<std::int64_t>& sizes = layout.scratch_per_row.emplace_back();
    for (const Chain& chain : stage) {
      sizes.push_back(House(local[&chain], layout));
      layout.brief_size = std::max(layout.brief_size, House(brief[&chain], layout));
    }
  }
  return layout;
}

}  // namespace pcn::cpu
