// One loop for each pointwise formula, and the other loops along a row. Included by kernels.cc.

// Inputs from here on are 1x1, and are read once.
constexpr int kFirstScalarInput = 4;

// Bit i of kWanted asks for output i.
template <Function kFunction, Activation kActivation, unsigned kWanted>
void FormulaLoop(const Stream* streams, const Operands& operands, std::int64_t count) {
  constexpr int kInputs = InputCount(kFunction);
  constexpr int kStreamed = HWY_MIN(kInputs, kFirstScalarInput);
  const Vector zero(0.0);
  Vector x[kMostInputs] = {zero, zero, zero, zero, zero, zero, zero, zero};
  const float* inputs[kInputs];
  std::int64_t steps[kInputs];
  float* outputs[kMostOutputs];
#pragma GCC unroll 8
  for (int i = 0; i < kInputs; ++i) {
    inputs[i] = streams[operands.inputs[i]].data;
    steps[i] = streams[operands.inputs[i]].advances ? kLanes : 0;
    if (i >= kStreamed) x[i] = Vector(hn::Load(kFloats, inputs[i]));
  }
#pragma GCC unroll 3
  for (int i = 0; i < kMostOutputs; ++i) outputs[i] = streams[operands.outputs[i]].data;

#pragma GCC unroll 2
  for (std::int64_t at = 0; at < count; at += kLanes) {
#pragma GCC unroll 4
    for (int i = 0; i < kStreamed; ++i) {
      x[i] = Vector(hn::Load(kFloats, inputs[i]));
      inputs[i] += steps[i];
    }
    const Outputs<Vector> results = EvaluateAll(kFunction, kActivation, x);
#pragma GCC unroll 3
    for (int i = 0; i < kMostOutputs; ++i) {
      if ((kWanted >> i & 1U) != 0) hn::Store(results.values[i].raw, kFloats, outputs[i] + at);
    }
  }
}

template <std::size_t... kIndex>
PointwiseLoop FunctionLoopAt(std::size_t index, std::index_sequence<kIndex...> /*all*/) {
  constexpr PointwiseLoop kLoops[] = {
      &FormulaLoop<static_cast<Function>(kIndex), Activation::kLinear,
                   (1U << OutputCount(static_cast<Function>(kIndex))) - 1>...};
  return kLoops[index];
}

template <unsigned kWanted, std::size_t... kIndex>
PointwiseLoop ActivationLoopAt(std::size_t index, std::index_sequence<kIndex...> /*all*/) {
  constexpr PointwiseLoop kLoops[] = {
      &FormulaLoop<Function::kActivate, static_cast<Activation>(kIndex), kWanted>...};
  return kLoops[index];
}

PointwiseLoop ChooseFunction(Function function) {
  return FunctionLoopAt(static_cast<std::size_t>(function),
                        std::make_index_sequence<kFunctionNames.size()>());
}

PointwiseLoop ChooseActivation(Activation activation, bool value, bool slope) {
  constexpr auto kAll = std::make_index_sequence<kActivationNames.size()>();
  const auto index = static_cast<std::size_t>(activation);
  if (value && slope) return ActivationLoopAt<0b11>(index, kAll);
  return value ? ActivationLoopAt<0b01>(index, kAll) : ActivationLoopAt<0b10>(index, kAll);
}

// The vector at `column`, with `padding` in the lanes past the row's end.
HWY_INLINE Raw LoadWithin(const float* row, std::int64_t column, std::int64_t columns, Raw padding) {
  const Raw lanes = hn::Load(kFloats, row + column);
  return columns - column >= kLanes ? lanes
                                    : hn::IfThenElse(hn::FirstN(kFloats, columns - column), lanes, padding);
}

HWY_INLINE float SumLanes(Raw lanes) { return hn::GetLane(hn::SumOfLanes(kFloats, lanes)); }

template <bool kSquares>
HWY_INLINE Raw Accumulate(Raw sum, Raw lanes) {
  return kSquares ? hn::MulAdd(lanes, lanes, sum) : hn::Add(sum, lanes);
}

template <bool kSquares>
void SumEachRow(Rows output, Rows input, std::int64_t rows, std::int64_t columns) {
  const Raw zero = hn::Zero(kFloats);
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* data = input.data + row * input.stride;
    // Several sums, since each addition waits for the one before.
    Raw sums[4] = {zero, zero, zero, zero};
    std::int64_t column = 0;
    for (; column + 4 * kLanes <= columns; column += 4 * kLanes) {
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        sums[i] = Accumulate<kSquares>(sums[i], hn::Load(kFloats, data + column + i * kLanes));
    }
    for (; column < columns; column += kLanes)
      sums[0] = Accumulate<kSquares>(sums[0], LoadWithin(data, column, columns, zero));
    output.data[row * output.stride] =
        SumLanes(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  }
}

void MaxEachRow(Rows output, Rows input, std::int64_t rows, std::int64_t columns) {
  const Vector lowest(-kInfinity);
  for (std::int64_t row = 0; row < rows; ++row) {
    Vector most = lowest;
    for (std::int64_t column = 0; column < columns; column += kLanes) {
      const Vector lanes(LoadWithin(input.data + row * input.stride, column, columns, lowest.raw));
      most = Evaluate(Function::kMax, most, lanes, lanes);
    }
    output.data[row * output.stride] = hn::AllFalse(kFloats, hn::IsNaN(most.raw))
                                           ? hn::GetLane(hn::MaxOfLanes(kFloats, most.raw))
                                           : static_cast<float>(kNan);
  }
}

void Fill(float* output, float value, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) hn::Store(hn::Set(kFloats, value), kFloats, output + i);
}

void FoldColumns(Reduction::Kind kind, float* output, Rows input, std::int64_t rows, std::int64_t columns) {
  const bool largest = kind == Reduction::Kind::kMaxEachRow;
  Fill(output, largest ? -std::numeric_limits<float>::infinity() : 0, columns);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; column += kLanes) {
      const Vector lanes(hn::Load(kFloats, input.data + row * input.stride + column));
      const Vector before(hn::Load(kFloats, output + column));
      const Vector factor = kind == Reduction::Kind::kSquaresEachRow ? lanes : Vector(1.0);
      const Vector after =
          largest ? Evaluate(Function::kMax, before, lanes, lanes) : Fma(factor, lanes, before);
      hn::Store(after.raw, kFloats, output + column);
    }
  }
}

bool Equal(Rows a, Rows b, std::int64_t rows, std::int64_t columns) {
  const Raw zero = hn::Zero(kFloats);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; column += kLanes) {
      const Raw other = b.data == nullptr ? zero : LoadWithin(b.data + row * b.stride, column, columns, zero);
      if (!hn::AllTrue(kFloats, hn::Eq(LoadWithin(a.data + row * a.stride, column, columns, zero), other)))
        return false;
    }
  }
  return true;
}

void Repeat(float* output, const float* row, std::int64_t width, std::int64_t copies) {
  for (std::int64_t i = 0; i < width; i += kLanes) {
    const Raw lanes = hn::Load(kFloats, row + i);
    for (std::int64_t copy = 0; copy < copies; ++copy) hn::Store(lanes, kFloats, output + copy * width + i);
  }
}

// The compiler vectorises this for the instruction set at hand.
void ConvertBytes(float* HWY_RESTRICT output, const std::uint8_t* HWY_RESTRICT input, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) output[i] = input[i];
}

// And this, which has only integer operations and no early exit.
bool AllFinite(const float* values, std::int64_t count) {
  constexpr std::uint32_t kExponent = 0x7f800000;
  constexpr std::uint32_t kExponentOne = 0x00800000;
  std::uint32_t carries = 0;
  // Only an exponent of all ones carries into the top bit.
  for (std::int64_t i = 0; i < count; ++i)
    carries |= (std::bit_cast<std::uint32_t>(values[i]) & kExponent) + kExponentOne;
  return (carries >> 31) == 0;
}
