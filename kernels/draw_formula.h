#pragma once

#include <Random123/philox.h>

#include <cstdint>

// The numbers of a Draw, from Philox4x32-10. Generated GPU code includes this header as text.
namespace pcn::element {

// What a row's numbers depend on.
struct DrawKey {
  std::uint64_t key;
  std::uint32_t counter;
  std::uint32_t sample;
  std::uint32_t turn;
};

constexpr DrawKey KeyOfRow(std::uint64_t key, double counter, std::int32_t sample, double turn) {
  const auto word = [](double whole) { return static_cast<std::uint32_t>(static_cast<std::int64_t>(whole)); };
  return {key, word(counter), static_cast<std::uint32_t>(sample), word(turn)};
}

// One call gives four words, which go to columns this far apart, so that a vector of calls fills whole lines.
inline constexpr std::uint32_t kDrawSpacing = 16;

inline philox4x32_ctr_t DrawWords(DrawKey row, std::uint32_t call) {
  return philox4x32(
      (philox4x32_ctr_t{{call, row.sample, row.turn, row.counter}}),
      (philox4x32_key_t{{static_cast<std::uint32_t>(row.key), static_cast<std::uint32_t>(row.key >> 32U)}}));
}

// The middle of one of 2^23 equal parts of (0, 1), which a float holds exactly.
inline float ToUniform(std::uint32_t word) {
  return (static_cast<float>(static_cast<std::int32_t>(word >> 9U)) + 0.5F) * 0x1p-23F;
}

inline float Drawn(DrawKey row, std::uint32_t column) {
  const std::uint32_t line = column / kDrawSpacing;
  return ToUniform(DrawWords(row, line / 4 * kDrawSpacing + column % kDrawSpacing).v[line % 4]);
}

}  // namespace pcn::element
