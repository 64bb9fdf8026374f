// Products that are too small for a packed right factor, and the choice among the dense kernels. Included by
// kernels.cc.

// Adds terms [k, k + kTerms) to each row of the result, going along the right factor's rows.
template <int kTerms, bool kFetches = false>
void SweepTerms(const Multiplication& product, std::int64_t k) {
  const float* right = product.right.data + k * product.right.stride;
  const std::int64_t stride = product.right.stride;
  const std::int64_t columns = product.columns;
  const float* upcoming = kFetches ? product.upcoming.data + k * stride : nullptr;
  const float* sums = k > 0 ? product.output.data : product.addend;
  for (std::int64_t row = 0; row < product.rows; ++row) {
    float* output = product.output.data + row * product.output.stride;
    const float* start = sums == nullptr ? nullptr : sums + row * product.output.stride;
    Raw factors[kTerms];
#pragma GCC unroll 8
    for (int i = 0; i < kTerms; ++i)
      factors[i] =
          hn::Set(kFloats, product.left[row * product.left_row_step + (k + i) * product.left_depth_step]);
#pragma GCC unroll 2
    for (std::int64_t column = 0; column < columns; column += kLanes) {
#pragma GCC unroll 8
      for (int i = 0; kFetches && i < kTerms * kLanes / kLineFloats; ++i)
        __builtin_prefetch(upcoming + column * kTerms + i * kLineFloats, 0, 2);
      Raw sum = start == nullptr ? hn::Zero(kFloats) : hn::Load(kFloats, start + column);
#pragma GCC unroll 8
      for (int i = 0; i < kTerms; ++i)
        sum = hn::MulAdd(factors[i], hn::Load(kFloats, right + i * stride + column), sum);
      hn::Store(sum, kFloats, output + column);
    }
  }
}

// With few rows or few terms, a register tile has too little to do between its start and its end. This takes
// the same terms in the same order, and reads the right factor as it lies in memory.
void Sweep(const Multiplication& product) {
  static constexpr void (*kByTerms[])(const Multiplication&, std::int64_t) = {&SweepTerms<1>, &SweepTerms<2>,
                                                                              &SweepTerms<3>, &SweepTerms<4>};
  std::int64_t k = 0;
  for (; k + 8 <= product.depth; k += 8)
    product.fetches_whole ? SweepTerms<8, true>(product, k) : SweepTerms<8>(product, k);
  for (; k < product.depth; k += 4) kByTerms[HWY_MIN(product.depth - k, 4) - 1](product, k);
}

// Dot products of `kRows` left rows with `kColumns` rows of the right matrix, from `column` on.
template <int kRows, int kColumns = 4>
HWY_INLINE void MultiplyRowsByRows(const Multiplication& product, std::int64_t first_row,
                                   std::int64_t column) {
  const Raw zero = hn::Zero(kFloats);
  const float* left = product.left + first_row * product.left_row_step;
  const float* right[kColumns];
  Raw sums[kRows][kColumns];
#pragma GCC unroll 8
  for (int j = 0; j < kColumns; ++j) {
    // Past the last column the last is repeated, into the padding.
    right[j] = product.right.data + HWY_MIN(column + j, product.columns - 1) * product.right.stride;
    for (int row = 0; row < kRows; ++row) sums[row][j] = zero;
  }
  const std::int64_t depth = product.depth;
  std::int64_t k = 0;
#pragma GCC unroll 2
  for (; k + kLanes <= depth; k += kLanes) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows * kColumns; ++i) {
      Raw& sum = sums[i % kRows][i / kRows];
      sum = hn::MulAdd(hn::Load(kFloats, left + i % kRows * product.left_row_step + k),
                       hn::Load(kFloats, right[i / kRows] + k), sum);
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows * kColumns; ++i) {
    Raw sum = sums[i % kRows][i / kRows];
    if (k < depth) {
      sum = hn::MulAdd(LoadWithin(left + i % kRows * product.left_row_step, k, depth, zero),
                       LoadWithin(right[i / kRows], k, depth, zero), sum);
    }
    product.output.data[(first_row + i % kRows) * product.output.stride + column + i / kRows] = SumLanes(sum);
  }
}

void Multiply(const Multiplication& product) {
  if (product.layout == RightLayout::kPlain && product.columns >= 4 * kLanes &&
      (product.rows <= 2 || product.depth <= 4)) {
    return Sweep(product);
  }
  if (product.layout != RightLayout::kTransposed) return MultiplyPanels<Floats>(product);
  std::int64_t column = 0;
  // A lone row needs more sums, to hide the latency of each.
  for (; product.rows == 1 && column + 8 <= product.columns; column += 8)
    MultiplyRowsByRows<1, 8>(product, 0, column);
  for (; column < product.columns; column += 4) {
    std::int64_t row = 0;
    for (; row + 2 <= product.rows; row += 2) MultiplyRowsByRows<2>(product, row, column);
    if (row < product.rows) MultiplyRowsByRows<1>(product, row, column);
  }
}
