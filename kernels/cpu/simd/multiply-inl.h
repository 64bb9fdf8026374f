// Matrix products, a tile of registers at a time. Included by kernels.cc.

// A tile of the result stays in registers while it is summed: 6 x 4 vectors of the 32 that AVX-512 and NEON
// have, or 6 x 2 of 16. That is enough independent sums to hide the latency of two multiply-adds a cycle.
constexpr int kPanelVectors = (HWY_ARCH_ARM_A64 || kLanes == 16) ? 4 : 2;
constexpr std::int64_t kPanelWidth = kPanelVectors * kLanes;
static_assert(kColumnUnit % kPanelWidth == 0);

// A narrow last panel leaves registers for more rows, and needs them to keep both units busy.
constexpr int TileRows(int vectors) { return 2 * vectors <= kPanelVectors ? 8 : 6; }

// The columns that the panel starting at `column` holds, with padding to a whole vector.
HWY_INLINE std::int64_t PanelWidthAt(std::int64_t column, std::int64_t columns) {
  return HWY_MIN(kPanelWidth, RoundUp(columns - column, kLanes));
}

// The rows of that panel, from term `k` on.
HWY_INLINE Rows PanelAt(const Multiplication& product, std::int64_t k, std::int64_t column) {
  const auto [data, stride] = product.right;
  const std::int64_t width = PanelWidthAt(column, product.columns);
  return product.layout == RightLayout::kPacked ? Rows{data + column * stride + k * width, width}
                                                : Rows{data + k * stride + column, stride};
}

struct Tile {
  float* output;
  std::int64_t output_stride;
  const float* left;
  std::int64_t left_row_step;
  std::int64_t left_depth_step;
  const float* right;
  std::int64_t right_stride;
  std::int64_t depth;
  const float* start;     // Sums to go on from, laid out as the output; null for zeros.
  const float* prefetch;  // To bring into L2, a step further with each term.
  std::int64_t prefetch_step;
};

// What a word of a factor holds.
struct Floats {
  static constexpr int kTerms = 1;
  HWY_INLINE static Raw MultiplyAdd(Raw left, Raw right, Raw sum) { return hn::MulAdd(left, right, sum); }
};

template <class Words, int kRows, int kVectors>
void MultiplyTile(const Tile& tile) {
  Raw sums[kRows][kVectors];
  float* const output = tile.output;
  const std::int64_t output_stride = tile.output_stride;
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      sums[row][v] = tile.start != nullptr ? hn::Load(kFloats, tile.start + row * output_stride + v * kLanes)
                                           : hn::Zero(kFloats);
    }
  }
  const float* left = tile.left;
  const float* right = tile.right;
  const float* prefetch = tile.prefetch;
  std::int64_t remaining = tile.depth;
  do {
    if (kRows > 2) __builtin_prefetch(prefetch, 0, 2);  // With fewer, the loads alone keep L2 busy.
    Raw panel[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) panel[v] = hn::Load(kFloats, right + v * kLanes);
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      const Raw factor = hn::Set(kFloats, left[row * tile.left_row_step]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[row][v] = Words::MultiplyAdd(factor, panel[v], sums[row][v]);
    }
    left += tile.left_depth_step;
    right += tile.right_stride;
    prefetch += tile.prefetch_step;
  } while (--remaining > 0);
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      hn::Store(sums[row][v], kFloats, output + row * output_stride + v * kLanes);
  }
}

HWY_INLINE void Claim(Claims& claims, std::int64_t lines) {
  if (claims.ranges.empty()) return;
  const auto [start, count] = claims.ranges.front();
  const std::int64_t end = HWY_MIN(count, claims.done + lines);
  PrefetchToWrite(start + claims.done * kLineFloats, (end - claims.done) * kLineFloats);
  claims = end < count ? Claims{claims.ranges, end} : Claims{claims.ranges.subspan(1), 0};
}

// All rows against one panel, in tiles of nearly equal height. Meanwhile they fetch `upcoming`, so that the
// next panel's first tile does not wait for it. If that is contiguous each tile takes an equal stretch, since
// memory and other cores deliver no faster. If not, tile i takes line i of each row.
template <class Words, int kVectors, std::size_t... kRowsLessOne>
void MultiplyPanel(Tile& tile, std::int64_t rows, Rows upcoming, Claims* claims,
                   std::index_sequence<kRowsLessOne...> /*all*/) {
  static constexpr void (*kByHeight[])(const Tile&) = {&MultiplyTile<Words, kRowsLessOne + 1, kVectors>...};
  // Tiles of full height, then some that are a row shorter. Too few rows for that are shared evenly.
  const std::int64_t tiles = DivideUp(rows, TileRows(kVectors));
  const std::int64_t least = rows >= tiles * (TileRows(kVectors) - 1) ? TileRows(kVectors) - 1 : rows / tiles;
  const std::int64_t taller = rows - least * tiles;
  const bool contiguous = upcoming.stride <= kPanelWidth;
  const std::int64_t step =
      contiguous ? HWY_MIN(DivideUp(upcoming.stride, tiles), kLineFloats) : upcoming.stride;
  for (std::int64_t i = 0; i < tiles; ++i) {
    const std::int64_t height = least + (i < taller ? 1 : 0);
    const std::int64_t share = contiguous ? i * step : i * kLineFloats;
    const bool fetches = upcoming.data != nullptr && share < HWY_MIN(upcoming.stride, kPanelWidth);
    tile.prefetch = fetches ? upcoming.data + share * (contiguous ? tile.depth : 1) : tile.left;
    tile.prefetch_step = fetches ? step : 0;
    // A line in every 10 ns or so is as fast as they can be had.
    if (claims != nullptr) Claim(*claims, tile.depth * height * kVectors / 80);
    kByHeight[height - 1](tile);
    tile.left += height * tile.left_row_step;
    tile.output += height * tile.output_stride;
    if (tile.start != nullptr) tile.start += height * tile.output_stride;
  }
}

template <class Words, int kVectors = kPanelVectors>
HWY_INLINE void MultiplyPanelOfWidth(std::int64_t width, Tile& tile, std::int64_t rows, Rows upcoming,
                                     Claims* claims) {
  if (width == kVectors * kLanes) {
    MultiplyPanel<Words, kVectors>(tile, rows, upcoming, claims,
                                   std::make_index_sequence<TileRows(kVectors)>());
  } else if constexpr (kVectors > 1) {
    MultiplyPanelOfWidth<Words, kVectors - 1>(width, tile, rows, upcoming, claims);
  }
}

template <class Words>
void MultiplyPanels(const Multiplication& product) {
  const bool packed = product.layout == RightLayout::kPacked;
  // A slice of the depth keeps the left rows and a panel within L2. An unpacked matrix too large for L2 is
  // taken in thinner slices, whose pages the TLB can hold.
  constexpr std::int64_t kCachedFloats = 128 << 10;
  const std::int64_t deepest = packed || product.depth * product.columns <= kCachedFloats ? 512 : 128;
  const std::int64_t slice =
      product.depth <= deepest ? product.depth : DivideUp(product.depth, DivideUp(product.depth, deepest));
  for (std::int64_t k = 0; k < product.depth; k += slice) {
    // A slice goes on from the sums of the last, which keeps the order of additions.
    const float* start = k > 0 ? product.output.data : product.addend;
    for (std::int64_t column = 0; column < product.columns; column += kPanelWidth) {
      Rows upcoming = product.upcoming;
      if (column + kPanelWidth < product.columns) {
        upcoming = PanelAt(product, k, column + kPanelWidth);
      } else if (k + slice < product.depth) {
        upcoming = PanelAt(product, k + slice, 0);
      }
      const Rows panel = PanelAt(product, k, column);
      // Passed on by reference: a copy would wait for these stores, which costs a small panel a tenth of its
      // time.
      Tile tile{.output = product.output.data + column,
                .output_stride = product.output.stride,
                .left = product.left + k * product.left_depth_step,
                .left_row_step = product.left_row_step,
                .left_depth_step = product.left_depth_step,
                .right = panel.data,
                .right_stride = panel.stride,
                .depth = HWY_MIN(slice, product.depth - k),
                .start = start == nullptr ? nullptr : start + column};
      MultiplyPanelOfWidth<Words>(PanelWidthAt(column, product.columns), tile, product.rows, upcoming,
                                  product.claims);
    }
  }
}

template <class Words>
double Saturate(std::int64_t turns) {
  constexpr int kSums = 6 * kPanelVectors;
  volatile float opaque = 0.5F;  // So that the compiler can neither foresee nor drop the sums.
  const Raw factor = hn::Set(kFloats, opaque);
  Raw sums[kSums];
#pragma GCC unroll 24
  for (Raw& sum : sums) sum = hn::Set(kFloats, opaque);
  for (std::int64_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 24
    for (Raw& sum : sums) sum = Words::MultiplyAdd(factor, factor, sum);
  }
#pragma GCC unroll 24
  for (const Raw& sum : sums) opaque = SumLanes(sum);
  return 2.0 * Words::kTerms * kSums * kLanes * static_cast<double>(turns);
}
