// Winograd's F(m x m, 3 x 3), for patches of m + 2 pixels a side.
//
// Like formulas-inl.h, this file is included inside a backend's namespace. That must declare the float or
// SIMD type Raw with Add, Sub, Neg, MakeZero, Scaled(factor, x) and PlusScaled(sum, factor, x), and define
// PCN_UNROLL.
//
// Along one axis, y = A' [(G g) (B' d)]: the filter g and the data d are taken to m + 2 points, multiplied
// there, and interpolated. The points are 0, +-1 and infinity for m = 2. For m = 4 they are 0, +-a, +-b and
// infinity, with a and b chosen so that rounding errors grow far less than with the usual 1 and 2.
constexpr double kNear = 0.625;
constexpr double kFar = 1.5;

// B' d. Row p holds the coefficients of the polynomial that vanishes at all other finite points.
struct DataToPoints {
  [[gnu::always_inline]] static void Apply(const Raw (&d)[4], Raw (&v)[4]) {
    v[0] = Sub(d[2], d[0]);
    v[1] = Add(d[2], d[1]);
    v[2] = Sub(d[2], d[1]);
    v[3] = Sub(d[3], d[1]);
  }
  [[gnu::always_inline]] static void Apply(const Raw (&d)[6], Raw (&v)[6]) {
    constexpr double kNear2 = kNear * kNear;
    constexpr double kFar2 = kFar * kFar;
    const Raw near_even = PlusScaled(d[4], -kFar2, d[2]);
    const Raw near_odd = PlusScaled(d[3], -kFar2, d[1]);
    const Raw far_even = PlusScaled(d[4], -kNear2, d[2]);
    const Raw far_odd = PlusScaled(d[3], -kNear2, d[1]);
    v[0] = PlusScaled(far_even, -kFar2, PlusScaled(d[2], -kNear2, d[0]));
    v[1] = PlusScaled(near_even, kNear, near_odd);
    v[2] = PlusScaled(near_even, -kNear, near_odd);
    v[3] = PlusScaled(far_even, kFar, far_odd);
    v[4] = PlusScaled(far_even, -kFar, far_odd);
    v[5] = PlusScaled(PlusScaled(d[5], -kNear2, d[3]), -kFar2, far_odd);
  }
};

// One over the product of a point's distances to the other finite ones.
constexpr double kZeroWeight = 1 / (kNear * kNear * kFar * kFar);
constexpr double kNearWeight = 1 / (2 * kNear * kNear * (kNear * kNear - kFar * kFar));
constexpr double kFarWeight = 1 / (2 * kFar * kFar * (kFar * kFar - kNear * kNear));

// G g: the polynomial g at each point, times that point's weight.
struct FilterToPoints {
  [[gnu::always_inline]] static void Pair(const Raw (&g)[3], double point, double weight, Raw* u) {
    const Raw even = PlusScaled(Scaled(weight, g[0]), weight * point * point, g[2]);
    u[0] = PlusScaled(even, weight * point, g[1]);
    u[1] = PlusScaled(even, -weight * point, g[1]);
  }
  [[gnu::always_inline]] static void Apply(const Raw (&g)[3], Raw (&u)[4]) {
    u[0] = Neg(g[0]);
    Pair(g, 1, 0.5, u + 1);
    u[3] = g[2];
  }
  [[gnu::always_inline]] static void Apply(const Raw (&g)[3], Raw (&u)[6]) {
    u[0] = Scaled(kZeroWeight, g[0]);
    Pair(g, kNear, kNearWeight, u + 1);
    Pair(g, kFar, kFarWeight, u + 3);
    u[5] = g[2];
  }
};

// A' m: y_i is the sum over the points p of p^i m_p.
struct PointsToResult {
  [[gnu::always_inline]] static void Apply(const Raw (&m)[4], Raw (&y)[2]) {
    y[0] = Add(Add(m[1], m[2]), m[0]);
    y[1] = Add(Sub(m[1], m[2]), m[3]);
  }
  [[gnu::always_inline]] static void Apply(const Raw (&m)[6], Raw (&y)[4]) {
    const Raw near_sum = Add(m[1], m[2]);
    const Raw near_gap = Sub(m[1], m[2]);
    const Raw far_sum = Add(m[3], m[4]);
    const Raw far_gap = Sub(m[3], m[4]);
    y[0] = Add(Add(near_sum, far_sum), m[0]);
    y[1] = PlusScaled(Scaled(kNear, near_gap), kFar, far_gap);
    y[2] = PlusScaled(Scaled(kNear * kNear, near_sum), kFar * kFar, far_sum);
    y[3] = PlusScaled(PlusScaled(m[5], kNear * kNear * kNear, near_gap), kFar * kFar * kFar, far_gap);
  }
};

// The filters' gradient is G' [(A y) (B' d)], with the adjoints of the last two.
struct ResultToPoints {
  [[gnu::always_inline]] static void Apply(const Raw (&y)[2], Raw (&m)[4]) {
    m[0] = y[0];
    m[1] = Add(y[0], y[1]);
    m[2] = Sub(y[0], y[1]);
    m[3] = y[1];
  }
  [[gnu::always_inline]] static void Pair(const Raw (&y)[4], double point, Raw* m) {
    const Raw even = PlusScaled(y[0], point * point, y[2]);
    const Raw odd = PlusScaled(y[1], point * point, y[3]);
    m[0] = PlusScaled(even, point, odd);
    m[1] = PlusScaled(even, -point, odd);
  }
  [[gnu::always_inline]] static void Apply(const Raw (&y)[4], Raw (&m)[6]) {
    m[0] = y[0];
    Pair(y, kNear, m + 1);
    Pair(y, kFar, m + 3);
    m[5] = y[3];
  }
};

struct PointsToFilter {
  [[gnu::always_inline]] static void AddPair(const Raw* u, double point, double weight, Raw (&g)[3]) {
    const Raw sum = Add(u[0], u[1]);
    g[0] = PlusScaled(g[0], weight, sum);
    g[1] = PlusScaled(g[1], weight * point, Sub(u[0], u[1]));
    g[2] = PlusScaled(g[2], weight * point * point, sum);
  }
  template <int kPoints>
  [[gnu::always_inline]] static void Apply(const Raw (&u)[kPoints], Raw (&g)[3]) {
    g[0] = Scaled(kPoints == 4 ? -1 : kZeroWeight, u[0]);
    g[1] = MakeZero();
    g[2] = u[kPoints - 1];
    if constexpr (kPoints == 4) {
      AddPair(u + 1, 1, 0.5, g);
    } else {
      AddPair(u + 1, kNear, kNearWeight, g);
      AddPair(u + 3, kFar, kFarWeight, g);
    }
  }
};

// Applies a transform down the columns of a square, then along its rows.
template <class Transform, int kFrom, int kTo, class Loader, class Storer>
[[gnu::always_inline]] inline void TransformSquare(const Loader& load, const Storer& store) {
  Raw half[kTo][kFrom];
  Raw from[kFrom];
  Raw to[kTo];
  PCN_UNROLL
  for (int x = 0; x < kFrom; ++x) {
    PCN_UNROLL
    for (int y = 0; y < kFrom; ++y) from[y] = load(y, x);
    Transform::Apply(from, to);
    PCN_UNROLL
    for (int y = 0; y < kTo; ++y) half[y][x] = to[y];
  }
  PCN_UNROLL
  for (int y = 0; y < kTo; ++y) {
    Transform::Apply(half[y], to);
    PCN_UNROLL
    for (int x = 0; x < kTo; ++x) store(y, x, to[x]);
  }
}
