#pragma once

#include <cstdint>

// Philox4x32-10 (Salmon and others, 2011) with the interface of Random123, whose headers NVRTC cannot
// compile. NOLINTBEGIN(readability-identifier-naming): Random123's names
struct philox4x32_ctr_t {
  std::uint32_t v[4];
};
struct philox4x32_key_t {
  std::uint32_t v[2];
};

inline philox4x32_ctr_t philox4x32(philox4x32_ctr_t x, philox4x32_key_t key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * x.v[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * x.v[2];
    x = {{static_cast<std::uint32_t>(second >> 32U) ^ x.v[1] ^ key.v[0], static_cast<std::uint32_t>(second),
          static_cast<std::uint32_t>(first >> 32U) ^ x.v[3] ^ key.v[1], static_cast<std::uint32_t>(first)}};
    key = {{key.v[0] + 0x9E3779B9, key.v[1] + 0xBB67AE85}};
  }
  return x;
}
// NOLINTEND(readability-identifier-naming)
