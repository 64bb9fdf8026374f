#include "cpu/pointwise_pass.h"

#include <algorithm>
#include <map>

#include "cpu/layout.h"
#include "cpu/turning.h"

namespace pcn::cpu {

PointwisePass::PointwisePass(const Pointwise& pass, const StepContext& context)
    : columns_(pass.shape.columns), turned_(pass.shape.rows == kBatch && !context.schedule.turned.empty()) {
  using Kind = Source::Kind;
  const Program& program = context.schedule.program;
  const Kernels& kernels = context.kernels;
  OffsetPool pool;
  std::map<BufferId, std::int32_t> source_of;
  std::map<BufferId, const Instruction*> last_reader;
  const auto add_source = [&](BufferId id) {
    const auto [place, is_new] = source_of.try_emplace(id, sources_.size());
    if (!is_new) return place->second;
    // Outputs that nobody wants share one register.
    const Buffer buffer = id == kNoBuffer ? Buffer{.storage = Storage::kRegister} : program.buffers[id];
    Source& source = sources_.emplace_back();
    if (buffer.storage != Storage::kRegister) {
      const Kind vector = buffer.shape.columns == 1 ? Kind::kColumn : Kind::kRow;
      source.kind =
          buffer.shape == pass.shape ? Kind::kMatrix : (buffer.shape == Shape{} ? Kind::kScalar : vector);
      source.address = context.AddressOf(id);
    }
    if (source.kind != Kind::kMatrix) {
      source.register_offset =
          static_cast<std::int32_t>(pool.Take(source.kind == Kind::kScalar ? kLineFloats : kBlockFloats));
    }
    return place->second;
  };

  // What is repeated to fill the shape holds its register for the whole pass, so it gets one first.
  for (const Instruction& instruction : pass.instructions) {
    for (const BufferId input : instruction.inputs) {
      if (program.buffers[input].storage == Storage::kRegister) {
        last_reader[input] = &instruction;
      } else {
        add_source(input);
      }
    }
  }
  for (const Instruction& instruction : pass.instructions) {
    const bool value = instruction.outputs[0] != kNoBuffer;
    const bool slope = instruction.outputs[1] != kNoBuffer;
    Call call{instruction.function == Function::kActivate
                  ? kernels.activation(instruction.activation, value, slope)
                  : kernels.function(instruction.function),
              {}};
    for (int i = 0; i < InputCount(instruction.function); ++i) {
      const BufferId input = instruction.inputs[i];
      call.operands.inputs[i] = source_of.at(input);
      if (const auto last = last_reader.find(input);
          last != last_reader.end() && last->second == &instruction) {
        pool.Give(sources_[call.operands.inputs[i]].register_offset, kBlockFloats);
        last_reader.erase(last);
      }
    }
    for (int i = 0; i < OutputCount(instruction.function); ++i) {
      const bool written = instruction.outputs[i] != kNoBuffer || instruction.function != Function::kActivate;
      if (written) call.operands.outputs[i] = add_source(instruction.outputs[i]);
    }
    calls_.push_back(call);
  }
  register_floats_ = pool.extent();
}

void PointwisePass::Prefetch() const {
  PrefetchBytes(sources_.data(), sources_.size() * sizeof(Source));
  PrefetchBytes(calls_.data(), calls_.size() * sizeof(Call));
}

void PointwisePass::PrefetchColumns(const Tile& tile, std::int64_t first_column, std::int64_t width) const {
  for (const Source& source : sources_) {
    if (source.kind != Source::Kind::kMatrix) continue;
    const auto [data, stride] = tile.Part(source.address);
    for (std::int64_t row = 0; row < tile.rows; ++row)
      PrefetchToWrite(data + row * stride + first_column, width);
  }
}

bool PointwisePass::Run(const Tile& tile) const {
  if (turned_) {
    RunTurned(tile);
    return true;
  }
  const std::int64_t stride = PaddedStride(columns_);
  const std::int64_t width =
      stride <= kBlockFloats ? stride : PaddedStride(DivideUp(stride, DivideUp(stride, kBlockFloats)));
  for (std::int64_t column = 0; column < stride; column += width)
    RunColumns(tile, column, std::min(width, stride - column));
  return true;
}

// A block is one column of the tile, in which a row such as a bias is a single number.
void PointwisePass::RunTurned(const Tile& tile) const {
  using Kind = Source::Kind;
  static_assert(kMostTurnedRows + kLineFloats <= kBlockFloats);
  Stream* streams = tile.workspace.streams.data();
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const Source& source = sources_[i];
    streams[i] = {tile.workspace.registers.As<float>() + source.register_offset,
                  source.kind != Kind::kScalar && source.kind != Kind::kRow};
    if (source.kind == Kind::kScalar)
      tile.kernels.fill(streams[i].data, *tile.Whole(source.address).data, kLineFloats);
    if (source.kind == Kind::kColumn || source.kind == Kind::kMatrix)
      streams[i].data = tile.TurnedPart(source.address).data;
  }
  for (std::int64_t column = 0; column < columns_; ++column) {
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const Source& source = sources_[i];
      if (source.kind == Kind::kMatrix && column > 0) streams[i].data += source.address.stride;
      if (source.kind == Kind::kRow)
        tile.kernels.fill(streams[i].data, tile.Whole(source.address).data[column], kLineFloats);
    }
    for (const Call& call : calls_) call.loop(streams, call.operands, PaddedStride(tile.rows));
  }
}

void PointwisePass::RunColumns(const Tile& tile, std::int64_t first_column, std::int64_t width) const {
  using Kind = Source::Kind;
  const std::int64_t row_stride = PaddedStride(columns_);
  // Whole rows lie end to end, so several make one flat block.
  const std::int64_t block_rows = width == row_stride ? std::min(tile.rows, kBlockFloats / width) : 1;
  Stream* streams = tile.workspace.streams.data();
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    const Source& source = sources_[i];
    float* held = tile.workspace.registers.As<float>() + source.register_offset;
    streams[i] = {held, source.kind != Kind::kScalar};
    if (source.kind == Kind::kScalar) {
      tile.kernels.fill(held, *tile.Whole(source.address).data, kLineFloats);
    } else if (source.kind == Kind::kRow) {
      float* row = tile.Whole(source.address).data + first_column;
      if (block_rows == 1) {
        streams[i].data = row;
      } else {
        tile.kernels.repeat(held, row, width, block_rows);
      }
    }
  }
  for (std::int64_t row = 0; row < tile.rows; row += block_rows) {
    const std::int64_t rows = std::min(block_rows, tile.rows - row);
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const Source& source = sources_[i];
      if (source.kind == Kind::kMatrix) {
        streams[i].data = tile.Part(source.address).data + row * row_stride + first_column;
      } else if (source.kind == Kind::kColumn) {
        const auto [column, stride] = tile.Part(source.address);
        for (std::int64_t r = 0; r < rows; ++r)
          tile.kernels.fill(streams[i].data + r * width, column[(row + r) * stride], width);
      }
    }
    for (const Call& call : calls_) call.loop(streams, call.operands, rows * width);
  }
}

}  // namespace pcn::cpu
