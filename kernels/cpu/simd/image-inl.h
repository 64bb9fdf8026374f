// Pooling, transposition and random numbers, for one row. Included by kernels.cc.

// Calls visit(offset of the block's first pixel, offset of its pooled pixel, lanes) for each vector of
// channels.
template <class Visitor>
HWY_INLINE void ForEachBlock(const Window window, const Visitor& visit) {
  const std::int64_t channels = window.image.channels;
  const Extent blocks = window.positions();
  for (std::int64_t y = 0; y < blocks.height; ++y) {
    for (std::int64_t x = 0; x < blocks.width; ++x) {
      const std::int64_t corner = y * window.size.height * window.image.width + x * window.size.width;
      for (std::int64_t c = 0; c < channels; c += kLanes)
        visit(corner * channels + c, (y * blocks.width + x) * channels + c, Lanes(channels - c));
    }
  }
}

// Calls visit(offset) for each pixel of a block, in rows.
template <class Visitor>
HWY_INLINE void ForEachMember(const Window& window, std::int64_t corner, const Visitor& visit) {
  for (std::int64_t y = 0; y < window.size.height; ++y) {
    for (std::int64_t x = 0; x < window.size.width; ++x)
      visit(corner + (y * window.image.width + x) * window.image.channels);
  }
}

template <Function kFunction>
void Reduce(const Window window, float* output, const float* input, double start) {
  ForEachBlock(window, [&](std::int64_t corner, std::int64_t pixel, Lanes lanes) HWY_ATTR {
    Vector result(start);
    ForEachMember(window, corner, [&](std::int64_t member) HWY_ATTR {
      result = Evaluate(kFunction, result, lanes.Load(input + member), result);
    });
    lanes.Store(result, output + pixel);
  });
}

void Pool(const Pooling& pooling, float* output, const float* input, const float* images,
          const float* pooled) {
  const Window window = pooling.window;  // A copy, which the stores cannot alias.
  if (pooling.kind == Pooling::Kind::kMax) return Reduce<Function::kMax>(window, output, input, -kInfinity);
  if (pooling.kind == Pooling::Kind::kMin) return Reduce<Function::kMin>(window, output, input, kInfinity);
  if (pooling.kind == Pooling::Kind::kSum) return Reduce<Function::kAdd>(window, output, input, 0);

  if (window.positions().area() * window.size.area() != window.image.extent().area())
    Fill(output, 0, window.image.size());
  if (pooling.kind == Pooling::Kind::kSpread) {
    return ForEachBlock(window, [&](std::int64_t corner, std::int64_t pixel, Lanes lanes) HWY_ATTR {
      const Vector value = lanes.Load(input + pixel);
      ForEachMember(window, corner,
                    [&](std::int64_t member) HWY_ATTR { lanes.Store(value, output + member); });
    });
  }
  ForEachBlock(window, [&](std::int64_t corner, std::int64_t pixel, Lanes lanes) HWY_ATTR {
    const Vector winner = lanes.Load(pooled + pixel);
    Vector undelivered = lanes.Load(input + pixel);
    ForEachMember(window, corner, [&](std::int64_t member) HWY_ATTR {
      const Mask won = lanes.Load(images + member) == winner;
      lanes.Store(Where(won, undelivered, Vector(0.0)), output + member);
      undelivered = Where(won, Vector(0.0), undelivered);
    });
  });
}

// The compiler vectorises the loop over the calls. `count` is a whole number of lines.
void DrawRow(float* output, const element::DrawKey& key, std::int64_t count) {
  static_assert(element::kDrawSpacing == kLineFloats);
  const element::DrawKey row = key;
  for (std::int64_t first = 0; first < count; first += 4 * kLineFloats) {
    HWY_ALIGN float lines[4][kLineFloats];
    for (std::uint32_t call = 0; call < kLineFloats; ++call) {
      const philox4x32_ctr_t words = element::DrawWords(row, static_cast<std::uint32_t>(first / 4) + call);
      for (int word = 0; word < 4; ++word) lines[word][call] = element::ToUniform(words.v[word]);
    }
    for (std::int64_t line = 0; line < 4 && first + line * kLineFloats < count; ++line)
      CopyRun(output + first + line * kLineFloats, lines[line], kLineFloats);
  }
}
