// Products whose left factor is largely zeros, as what passes a rectifier is. Included by kernels.cc.
//
// A row of the result stays in registers, and takes only the rows of the right factor that its terms need.
// Each multiply-add then needs a load, so the right factor goes through a block that fits in L1. The terms
// come in the order of the dense kernel, and so give its bits while the right factor is finite.

constexpr std::int64_t kBlockDepth = kLanes > 8 ? 32 : 64;
// With fewer vectors than the first, a sum waits for its last term.
constexpr std::int64_t kFewestVectors = 6;
constexpr std::int64_t kMostVectors = 12;
constexpr std::int64_t kSliceRows = 128;
constexpr std::int64_t kSliceDepth = 256;

// Bit i is set if element i is a term: any but zero, NaN too.
HWY_INLINE std::uint64_t TermsOf(const float* row, std::int64_t count) {
  std::uint64_t zeros = 0;
  for (std::int64_t i = 0; i < count; i += kLanes) {
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(kFloats, hn::Eq(hn::LoadU(kFloats, row + i), hn::Zero(kFloats)), bytes);
    zeros |= std::uint64_t{bytes[0] + 256U * bytes[1]} << i;
  }
  return ~zeros & ~std::uint64_t{0} >> (64 - count);
}

// Judged by a few rows as they lie in memory. The two kernels are level at about three quarters of the terms,
// so two thirds leaves a margin.
bool IsSparse(const Multiplication& product) {
  constexpr std::int64_t kSamples = 4;
  if (product.layout == RightLayout::kTransposed || product.rows < 16 || product.depth < 32 ||
      product.columns <= (kFewestVectors - 1) * kLanes) {
    return false;
  }
  const bool by_rows = product.left_depth_step == 1;
  const std::int64_t lines = by_rows ? product.rows : product.depth;
  const std::int64_t length = HWY_MIN(64, (by_rows ? product.depth : product.rows) / kLanes * kLanes);
  const std::int64_t step = by_rows ? product.left_row_step : product.left_depth_step;
  std::int64_t terms = 0;
  for (std::int64_t i = 0; i < kSamples; ++i)
    terms += std::popcount(TermsOf(product.left + i * lines / kSamples * step, length));
  return 3 * terms < 2 * kSamples * length;
}

// `vectors` vectors from `column` on, of kBlockDepth rows of the right factor from `k` on, or of those that
// are left.
struct SparseBlock {
  std::int64_t k;
  std::int64_t column;
  std::int64_t vectors;
};

struct SparseSlice {
  Rows output;
  const float* left;  // From the block's first term.
  std::int64_t left_stride;
  const std::uint64_t* terms;  // For each row.
  std::int64_t rows;
};

// The rows of one vector of the right factor, from term `k` on.
HWY_INLINE Rows StripAt(const Multiplication& product, std::int64_t k, std::int64_t column) {
  const Rows panel = PanelAt(product, k, column - column % kPanelWidth);
  return {panel.data + column % kPanelWidth, panel.stride};
}

template <int kVectors>
void MultiplyBlock(const Multiplication& product, const SparseSlice slice, SparseBlock now,
                   SparseBlock next) {
  HWY_ALIGN float block[kBlockDepth][kVectors * kLanes];
  Rows strips[kMostVectors];
  for (int v = 0; v < kVectors; ++v) strips[v] = StripAt(product, now.k, now.column + v * kLanes);
  for (std::int64_t k = 0, end = HWY_MIN(kBlockDepth, product.depth - now.k); k < end; ++k) {
#pragma GCC unroll 12
    for (int v = 0; v < kVectors; ++v)
      hn::Store(hn::Load(kFloats, strips[v].data + k * strips[v].stride), kFloats, block[k] + v * kLanes);
  }

  // Each row fetches its share of the next block.
  const std::int64_t lines = DivideUp(next.vectors * kLanes, kLineFloats);
  for (std::int64_t i = 0; i < lines; ++i)
    strips[i] = StripAt(product, next.k, next.column + i * kLineFloats);
  const std::int64_t share = DivideUp(kBlockDepth, slice.rows);
  for (std::int64_t row = 0; row < slice.rows; ++row) {
    for (std::int64_t k = row * share; k < HWY_MIN((row + 1) * share, kBlockDepth); ++k) {
      for (std::int64_t i = 0; i < lines; ++i)
        __builtin_prefetch(strips[i].data + k * strips[i].stride, 0, 2);
    }
    float* output = slice.output.data + row * slice.output.stride + now.column;
    const float* left = slice.left + row * slice.left_stride;
    Raw sums[kVectors];
#pragma GCC unroll 12
    for (int v = 0; v < kVectors; ++v)
      sums[v] = now.k == 0 ? hn::Zero(kFloats) : hn::Load(kFloats, output + v * kLanes);
    for (std::uint64_t terms = slice.terms[row]; terms != 0; terms &= terms - 1) {
      const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(terms);
      const Raw factor = hn::Set(kFloats, left[k]);
#pragma GCC unroll 12
      for (int v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(factor, hn::Load(kFloats, block[k] + v * kLanes), sums[v]);
    }
#pragma GCC unroll 12
    for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], kFloats, output + v * kLanes);
  }
}

template <int kVectors = kMostVectors>
HWY_INLINE void MultiplyBlockOfWidth(const Multiplication& product, const SparseSlice& slice, SparseBlock now,
                                     SparseBlock next) {
  if (now.vectors == kVectors) {
    MultiplyBlock<kVectors>(product, slice, now, next);
  } else if constexpr (kVectors > kFewestVectors) {
    MultiplyBlockOfWidth<kVectors - 1>(product, slice, now, next);
  }
}

// `rows` rows from `first`, and kSliceDepth terms from `k` or those that are left. Returns the terms that it
// took.
std::int64_t MultiplySlice(const Multiplication& product, std::int64_t first, std::int64_t rows,
                           std::int64_t k) {
  constexpr std::int64_t kTurnedStride = kSliceDepth + kLineFloats;
  HWY_ALIGN float turned[kSliceRows * kTurnedStride];
  std::uint64_t terms[kSliceDepth / kBlockDepth][kSliceRows];
  const std::int64_t depth = HWY_MIN(kSliceDepth, product.depth - k);
  const float* left = product.left + first * product.left_row_step + k * product.left_depth_step;
  std::int64_t stride = product.left_row_step;
  if (product.left_depth_step != 1) {
    TransposeRows<false, true>({turned, kTurnedStride}, left, product.left_depth_step, depth, rows);
    left = turned;
    stride = kTurnedStride;
  }
  std::int64_t taken = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t i = 0; i < depth; i += kBlockDepth) {
      terms[i / kBlockDepth][row] = TermsOf(left + row * stride + i, HWY_MIN(kBlockDepth, depth - i));
      taken += std::popcount(terms[i / kBlockDepth][row]);
    }
  }

  // Groups of columns of nearly equal width. Each goes down the slice, and the last leads on to the next
  // slice.
  const std::int64_t vectors = DivideUp(product.columns, kLanes);
  const std::int64_t groups = DivideUp(vectors, kMostVectors);
  const auto block_at = [&](std::int64_t group, std::int64_t term) -> SparseBlock {
    const std::int64_t start = vectors * group / groups;
    return {term, start * kLanes, term < product.depth ? vectors * (group + 1) / groups - start : 0};
  };
  const Rows output{product.output.data + first * product.output.stride, product.output.stride};
  for (std::int64_t group = 0; group < groups; ++group) {
    const SparseBlock after = group + 1 < groups ? block_at(group + 1, k) : block_at(0, k + depth);
    for (std::int64_t i = 0; i < depth; i += kBlockDepth) {
      if (product.claims != nullptr) Claim(*product.claims, 3 * rows);
      MultiplyBlockOfWidth(product, {output, left + i, stride, terms[i / kBlockDepth], rows},
                           block_at(group, k + i),
                           i + kBlockDepth < depth ? block_at(group, k + i + kBlockDepth) : after);
    }
  }
  return taken;
}

double MultiplySparse(const Multiplication& product) {
  const std::int64_t height = RoundUp(DivideUp(product.rows, DivideUp(product.rows, kSliceRows)), kLanes);
  std::int64_t taken = 0;
  for (std::int64_t first = 0; first < product.rows; first += height) {
    for (std::int64_t k = 0; k < product.depth; k += kSliceDepth)
      taken += MultiplySlice(product, first, HWY_MIN(height, product.rows - first), k);
  }
  return static_cast<double>(taken) / static_cast<double>(product.rows * product.depth);
}
