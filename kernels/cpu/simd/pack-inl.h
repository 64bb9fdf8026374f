// Lays out the right factor of a product as multiply-inl.h reads it. Included by kernels.cc.

// Packs a transposed source, `depth` words deep. load(row, k) gives a row's words from number k on.
template <class Loader>
HWY_INLINE void PackSquares(const Packing& packing, std::int64_t depth, const Loader& load) {
  const auto [source, stride] = packing.source;
  for (std::int64_t row = 0; row < packing.rows; row += kLanes) {
    const std::int64_t column = packing.first + row;
    const std::int64_t panel = column / kPanelWidth * kPanelWidth;
    const std::int64_t width = PanelWidthAt(panel, packing.columns);
    float* packed = packing.packed + panel * depth + (column - panel);
    const std::int64_t last = packing.rows - 1;
    for (std::int64_t k = 0; k < depth; k += kLanes) {
      Raw square[kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) square[i] = load(source + HWY_MIN(row + i, last) * stride, k);
      Transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        if (k + i < depth) hn::Store(square[i], kFloats, packed + (k + i) * width);
      }
    }
  }
}

void Pack(const Packing& packing) {
  if (packing.transposed) {
    PackSquares(packing, packing.depth,
                [](const float* row, std::int64_t k) HWY_ATTR { return hn::Load(kFloats, row + k); });
    return;
  }
  const Packing job = packing;  // A copy, which the stores cannot alias.
  for (std::int64_t row = 0; row < job.rows; ++row) {
    const float* source = job.source.data + row * job.source.stride;
    for (std::int64_t panel = 0; panel < job.columns; panel += kPanelWidth) {
      const std::int64_t width = PanelWidthAt(panel, job.columns);
      float* packed = job.packed + panel * job.depth + (job.first + row) * width;
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < kPanelWidth; i += kLanes) {
        if (i < width) hn::Store(hn::Load(kFloats, source + panel + i), kFloats, packed + i);
      }
    }
  }
}
