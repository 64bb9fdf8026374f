#pragma once

#include "cpu/layout.h"
#include "cpu/tile.h"

namespace pcn::cpu {

// What a step is compiled with. Every compiled step has `Run(const Tile&) const`, which returns the share of
// its arithmetic that it had to do, or as a bool whether it had any.
struct StepContext {
  const Schedule& schedule;
  const Layout& layout;
  const Kernels& kernels;
  std::int64_t tile_rows;  // The most that a tile will have.

  Shape ShapeOf(BufferId id) const { return schedule.program.buffers[id].shape; }

  Address AddressOf(BufferId id) const {
    const Buffer& buffer = schedule.program.buffers[id];
    const Layout::Place& place = layout.places[id];
    const auto stride =
        static_cast<std::int32_t>(place.local && schedule.IsTurned(id) ? tile_rows : place.stride);
    if (buffer.storage == Storage::kVariable) return {Address::kFirstVariable + buffer.source, stride, 0};
    if (place.brief) return {Address::kBrief, stride, place.offset};
    return place.local ? Address{Address::kScratch, stride, layout.brief_size + place.offset * tile_rows}
                       : Address{Address::kArena, stride, place.offset};
  }
};

}  // namespace pcn::cpu
