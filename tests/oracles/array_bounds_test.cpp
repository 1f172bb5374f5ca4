// Real fp32 and 16-bit arithmetic, in random orders and groupings, lies inside the bounds of each
// of Array's primitives.
#include <map>

#include "tests/oracles/array_case.hpp"
#include "tests/oracles/property.hpp"

namespace warpcheck::test {
namespace array_bounds {

using Floats = std::vector<float>;

constexpr int array_runs = 400;

// The inputs are the vectors a, b, c and so on.
std::vector<Bounded> bounds_of(const Trial& trial, const std::vector<Floats>& inputs,
                               const ArrayCase::Formula& formula) {
  constexpr const char* names[] = {"a", "b", "c", "d"};
  ArrayCase c;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    c.with(names[i], {std::ssize(inputs[i])}, inputs[i], trial.storage);
  return c.bounds(formula, trial.contract);
}

using ElementFormula = std::function<Array(const Array&, const Array&, const Array&, const Array&)>;
using Evaluate = std::function<float(Trial&, float, float, float, float)>;

// On four unrelated inputs, of which it may use fewer.
void check_elements(const ElementFormula& formula, const Evaluate& evaluate,
                    float (*draw)(Trial&) = draw_input) {
  check_property(step_settings, array_runs / 4, 1, [&](Trial& trial) {
    std::vector<Floats> in(4, Floats(32));
    for (Floats& each : in) std::ranges::generate(each, [&] { return draw(trial); });
    const std::vector<Bounded> bounds = bounds_of(trial, in, [&](const Arrays& arrays) {
      return formula(arrays.input("a"), arrays.input("b"), arrays.input("c"), arrays.input("d"));
    });
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      trial.forget_inputs();
      const auto input = [&](int which) { return trial.flush(trial.noted(in[which][i])); };
      const std::array given = {input(0), input(1), input(2), input(3)};
      trial.require_inside(evaluate(trial, given[0], given[1], given[2], given[3]), bounds[i]);
    }
  });
}

float draw_ordinary(Trial& trial) { return trial.draw(trial.between(-5, 3)); }

TEST(ArrayBounds, HoldAProductInAnyGrouping) {
  check_elements([](auto a, auto b, auto c, auto d) { return a * b * c * d; },
                 [](Trial& t, float a, float b, float c, float d) {
                   return t.product({a, b, c, d});
                 });
}

TEST(ArrayBounds, HoldASumOfArraysInAnyOrder) {
  check_elements([](auto a, auto b, auto c, auto d) { return a + b - c + d; },
                 [](Trial& t, float a, float b, float c, float d) {
                   return t.coin() ? t.add(t.add(a, d), t.add(b, -c))
                                   : t.add(t.add(t.add(d, -c), b), a);
                 });
}

TEST(ArrayBounds, HoldAnAffineStepThatIsMultipliedOut) {
  const auto draw_finite = [](Trial& trial) { return trial.draw(trial.draw_exponent()); };
  check_elements([](auto x, auto mean, auto gain, auto bias) { return (x - mean) * gain + bias; },
                 [](Trial& t, float x, float mean, float gain, float bias) {
                   if (t.coin()) return t.multiply_add(t.add(x, -mean), gain, bias);
                   return t.multiply_add(x, gain, t.multiply_add(-mean, gain, bias));
                 },
                 draw_finite);
  check_elements([](auto a, auto b, auto c, auto d) { return (a + b) * (c + d); },
                 [](Trial& t, float a, float b, float c, float d) {
                   if (t.coin()) return t.multiply(t.add(a, b), t.add(c, d));
                   return t.multiply_add(
                       a, c, t.multiply_add(a, d, t.multiply_add(b, c, t.multiply(b, d))));
                 },
                 draw_finite);
}

TEST(ArrayBounds, HoldADivisionInEitherForm) {
  check_elements([](auto a, auto b, auto, auto) { return a / b; },
                 [](Trial& t, float a, float b, float, float) {
                   return t.coin() ? t.divide(a, b) : t.multiply(a, t.divide(1, b));
                 });
}

TEST(ArrayBounds, HoldEachFunctionOfAnInexactArgument) {
  const std::map<std::string,
                 std::pair<Array (Array::*)() const, std::function<float(Trial&, float)>>>
      functions = {
          {"abs", {&Array::abs, [](Trial&, float x) { return std::abs(x); }}},
          {"floor", {&Array::floor, [](Trial&, float x) { return std::floor(x); }}},
          {"finished", {&Array::finished, [](Trial&, float x) { return x; }}},
          {"exp", {&Array::exp, &Trial::any_exp}},
          {"log", {&Array::log, &Trial::log}},
          {"expm1", {&Array::expm1, [](Trial&, float x) { return std::expm1(x); }}},
          {"log1p", {&Array::log1p, [](Trial&, float x) { return std::log1p(x); }}},
          {"erf", {&Array::erf, &Trial::erf}},
          {"erfc", {&Array::erfc, &Trial::erfc}},
          {"atan", {&Array::atan, [](Trial&, float x) { return std::atan(x); }}},
          {"sin", {&Array::sin, &Trial::sin}},
          {"cos", {&Array::cos, &Trial::cos}},
          {"sqrt", {&Array::sqrt, &Trial::sqrt}},
          {"rsqrt", {&Array::rsqrt, &Trial::rsqrt}},
          {"reciprocal", {&Array::reciprocal, [](Trial& t, float x) { return t.divide(1, x); }}},
          {"sigmoid",
           {&Array::sigmoid,
            [](Trial& t, float x) { return t.divide(1, t.add(1, t.any_exp(-x))); }}},
          {"normal_cdf",
           {&Array::normal_cdf,
            [](Trial& t, float x) {
              return t.multiply(0.5F, t.add(1, t.erf(t.multiply(x, 0.70710678F))));
            }}},
          {"tanh", {&Array::tanh, [](Trial& t, float x) {
                      return t.coin() ? t.tanh(x)
                                      : t.add(1, -t.divide(2, t.add(t.any_exp(2 * x), 1)));
                    }}}};
  for (const auto& [name, pair] : functions) {
    SCOPED_TRACE(name);
    const auto& both = pair;
    check_elements(
        [&](auto a, auto b, auto, auto) { return ((a * b).*both.first)(); },
        [&](Trial& t, float a, float b, float, float) { return both.second(t, t.multiply(a, b)); },
        draw_ordinary);
  }
}

// Short significands make the two products tie often, and a rounding then decides.
TEST(ArrayBounds, HoldWhicheverWayAComparisonGoes) {
  const auto near_one = [](Trial& t) {
    return static_cast<float>(1 + t.between(0, 3) * 2 * format_of(t.storage).unit_roundoff());
  };
  check_elements(
      [](auto a, auto b, auto c, auto d) {
        return where(a * b < c * d, a, 4.0) + where(a * b == c * d, 8.0, 0.0);
      },
      [](Trial& t, float a, float b, float c, float d) {
        const float left = t.multiply(a, b);
        const float right = t.multiply(c, d);
        return t.add(left < right ? a : 4, left == right ? 8 : 0);
      },
      near_one);
  check_elements(
      [](auto a, auto b, auto c, auto d) { return minimum(maximum(a * b, c), either(d, d * a)); },
      [](Trial& t, float a, float b, float c, float d) {
        return std::min(std::max(t.multiply(a, b), c), t.coin() ? d : t.multiply(d, a));
      },
      draw_ordinary);
}

TEST(ArrayBounds, HoldARoundingThatMustOrMayBeMade) {
  for (const Dtype dtype : {Dtype::f16, Dtype::bf16, Dtype::e4m3, Dtype::i8, Dtype::e2m1x2}) {
    SCOPED_TRACE(name_of(dtype));
    const auto narrowed = [=](float x) {
      return static_cast<float>(nearest_in(dtype, x, is_fp8(dtype)));
    };
    check_elements([=](auto a, auto b, auto c, auto) { return (a * b).round_to(dtype) * c; },
                   [=](Trial& t, float a, float b, float c, float) {
                     return t.multiply(narrowed(t.multiply(a, b)), c);
                   },
                   draw_ordinary);
    if (!is_common_float(dtype)) continue;
    check_elements([=](auto a, auto b, auto, auto) { return (a * b).may_round_to(dtype); },
                   [=](Trial& t, float a, float b, float, float) {
                     return t.coin() ? narrowed(t.multiply(a, b)) : t.multiply(a, b);
                   },
                   draw_ordinary);
  }
}

TEST(ArrayBounds, HoldASumWithAScaleAndABiasWhereverTheyJoin) {
  check_property(sum_settings(), array_runs, 24, [](Trial& trial) {
    Floats terms = draw_terms(trial);
    const float scale = trial.noted(trial.draw(trial.between(-8, 8)));
    const float bias = draw_input(trial);
    const Bounded bound = bounds_of(trial, {terms, {scale}, {bias}}, [](const Arrays& arrays) {
                            return arrays.input("a").sum(0) * arrays.input("b") + arrays.input("c");
                          }).at(0);
    trial.require_inside(trial.multiply_add(trial.step(trial.sum(terms)), scale, bias), bound);
    for (float& term : terms) term = trial.multiply(term, scale);
    terms.push_back(bias);
    trial.require_inside(trial.step(trial.sum(terms)), bound);
  });
}

TEST(ArrayBounds, HoldScansAndScatteredSums) {
  check_property(sum_settings(), array_runs / 2, 12, [](Trial& trial) {
    const Floats terms = draw_terms(trial);
    const auto of_terms = [&](const std::function<Array(const Arrays&, const Array&)>& formula) {
      return bounds_of(trial, {terms},
                       [&](const Arrays& arrays) { return formula(arrays, arrays.input("a")); });
    };
    const auto sums = of_terms([](const Arrays&, const Array& x) { return x.cumsum(0); });
    const auto products = of_terms([](const Arrays&, const Array& x) { return x.cumprod(0); });
    const auto by_parity = of_terms([&](const Arrays& arrays, const Array& x) {
      return arrays.full({2}, 0.0).scatter_add(0, arrays.iota(trial.size) % 2, x);
    });
    Floats alternate[2];
    for (int i = 0; i < trial.size; ++i) {
      const Floats first(terms.begin(), terms.begin() + i + 1);
      trial.require_inside(trial.step(trial.sum(first)), sums[i]);
      trial.require_inside(trial.flush(trial.product(first)), products[i]);
      alternate[i % 2].push_back(terms[i]);
    }
    for (int i = 0; i < 2; ++i)
      trial.require_inside(trial.step(trial.sum(alternate[i])), by_parity[i]);
  });
}

TEST(ArrayBounds, HoldTheMaximumAndTheOrderOfInexactValues) {
  check_property(step_settings, array_runs / 2, 12, [](Trial& trial) {
    Floats a(trial.size), b(trial.size), products(trial.size);
    for (int i = 0; i < trial.size; ++i)
      products[i] = trial.multiply(a[i] = trial.draw(0), b[i] = trial.draw(0));
    const auto bounds = bounds_of(trial, {a, b}, [](const Arrays& arrays) {
      const Array x = arrays.input("a") * arrays.input("b");
      return concatenate(arrays, {x.sort(0), x.max(0), x.min(0)}, 0);
    });
    std::ranges::sort(products);
    products.insert(products.end(), {products.back(), products.front()});
    for (std::size_t i = 0; i < products.size(); ++i) trial.require_inside(products[i], bounds[i]);
  });
}

TEST(ArrayBounds, HoldAVarianceByTwoPassesOrByWelfordsUpdates) {
  check_property({{}, {{}, Dtype::bf16}, {{.fast_math = true}}}, array_runs, 48, [](Trial& trial) {
    const float offset = trial.coin() ? 0 : trial.draw(trial.between(0, 10));
    Floats x(trial.size);
    for (float& each : x)
      each = trial.noted(
          static_cast<float>(round_to(offset + trial.draw(0), format_of(trial.storage), true)));
    const Bounded bound = bounds_of(trial, {x}, [](const Arrays& arrays) {
                            return variance(arrays.input("a"), 0);
                          }).at(0);
    const auto count = static_cast<float>(trial.size);
    const float mean = trial.divide(trial.sum(x), count);
    Floats squares;
    float running = 0, deviations = 0;
    for (const float each : x) {
      squares.push_back(trial.multiply(each - mean, each - mean));
      const float step = each - running;
      running += trial.divide(step, static_cast<float>(squares.size()));
      deviations = trial.multiply_add(step, each - running, deviations);
    }
    trial.require_inside(trial.divide(trial.sum(squares), count), bound);
    trial.require_inside(trial.divide(deviations, count), bound);
  });
}

// With 16-bit inputs, a factor that they cannot hold may be rounded, before or after the scale.
TEST(ArrayBounds, HoldAMatrixProductOfIntermediates) {
  std::vector<Setting> settings = sum_settings();
  settings.push_back({{}, Dtype::f16});
  check_property(settings, array_runs, 24, [](Trial& trial) {
    const Floats a = draw_terms(trial);
    const Floats c = draw_terms(trial);
    const float b = trial.noted(trial.draw(0));
    const float scale = trial.coin() ? 1 : std::ldexp(0.3F, trial.between(-6, 4));
    const Bounded bound = bounds_of(trial, {a, {b}, c}, [&](const Arrays& arrays) {
                            return matmul((arrays.input("a") * arrays.input("b")).unsqueeze(0),
                                          arrays.input("c").unsqueeze(1), scale);
                          }).at(0);
    const bool is_folded = trial.coin();
    Floats terms;
    for (int i = 0; i < trial.size; ++i) {
      float factor = trial.multiply(a[i], b);
      const bool is_held = factor == round_to(factor, format_of(trial.storage), false);
      if (is_folded) factor = trial.multiply(factor, scale);
      if (!is_held && trial.coin())
        factor = static_cast<float>(round_to(factor, format_of(trial.storage), false));
      terms.push_back(trial.multiply(factor, c[i]));
    }
    trial.require_inside(trial.multiply(trial.step(trial.sum(terms)), is_folded ? 1 : scale),
                         bound);
  });
}

// Flat, peaked, rising, far from zero, and with masks.
Floats draw_scores(Trial& trial) {
  const int spread = trial.between(-8, 7);
  const float offset = trial.coin() ? 0 : trial.draw(trial.between(0, 14));
  Floats scores(trial.size);
  for (float& score : scores) {
    const double drawn = trial.below(8) == 0 && &score != scores.data()
                             ? -infinity
                             : offset + trial.draw(spread - trial.below(3));
    score = trial.noted(static_cast<float>(round_to(drawn, format_of(trial.storage), false)));
  }
  if (trial.coin()) std::ranges::sort(scores);
  return scores;
}

// In tiles of a random size, as FlashAttention has it: the weights of each score, unnormalised,
// with their sum and the maximum.
struct OnlineSoftmax {
  Floats weights;
  float sum = 0, top = -INFINITY;

  OnlineSoftmax(Trial& t, const Floats& scores) {
    const std::size_t tile = 1 + t.below(t.coin() ? 2 : 64);
    const bool is_fused = t.coin();
    for (std::size_t first = 0; first < scores.size(); first += tile) {
      const std::size_t end = std::min(first + tile, scores.size());
      const float raised =
          std::max(top, *std::max_element(scores.data() + first, scores.data() + end));
      const float base = raised == -INFINITY ? 0 : raised;
      if (raised > top) {
        const float rescale = t.any_exp(t.add(top, -base));
        for (float& weight : weights) weight = t.multiply(weight, rescale);
        sum = t.multiply(sum, rescale);
      }
      top = raised;
      for (std::size_t i = first; i < end; ++i) {
        weights.push_back(is_fused
                              ? t.exp2(t.multiply_add(scores[i], log2_e, -t.multiply(base, log2_e)))
                              : t.any_exp(t.add(scores[i], -base)));
        sum = t.accumulate(sum, weights.back());
      }
    }
  }
};

TEST(ArrayBounds, HoldSoftmaxAndLogSumExpOnlineOrFromTheLogarithm) {
  const std::vector<Setting> settings = {
      {}, {{}, Dtype::bf16}, {{}, Dtype::f16}, {{.fast_math = true}}};
  check_property(settings, 4 * array_runs, 40, [](Trial& trial) {
    const Floats scores = draw_scores(trial);
    const auto bounds = bounds_of(trial, {scores}, [](const Arrays& arrays) {
      return concatenate(arrays, {arrays.input("a").softmax(0), arrays.input("a").logsumexp(0)}, 0);
    });
    const OnlineSoftmax online(trial, scores);
    const float lse = trial.add(online.top, trial.log(online.sum));
    trial.require_inside(lse, bounds.back());
    for (int i = 0; i < trial.size; ++i)
      trial.require_inside(trial.multiply(online.weights[i], trial.divide(1, online.sum)),
                           bounds[i]);
    // Its logarithm is of the sum of plain exponentials.
    Floats weights;
    for (const float score : scores) weights.push_back(trial.exp(trial.add(score, -online.top)));
    const float plain_lse = trial.add(online.top, trial.log(trial.sum(weights)));
    for (int i = 0; i < trial.size; ++i)
      trial.require_inside(trial.exp(trial.add(scores[i], -plain_lse)), bounds[i]);
  });
}

// A bound that held everything would pass all of the above.
TEST(ArrayBounds, AreAFewRoundingsWide) {
  ArrayCase c;
  c.with("a", {4}, {0.3, 1.7, 2.9, 0.9}).with("b", {4}, {1.1, 0.7, 0.2, 2.3});
  const auto roundings = [&](const std::function<Array(const Array&, const Array&)>& formula) {
    const Bounded bound = c.bounds([&](const Arrays& arrays) {
                             return formula(arrays.input("a"), arrays.input("b"));
                           }).at(0);
    return bound.error / std::abs(bound.value) * 0x1p24;
  };
  EXPECT_NEAR(roundings([](auto a, auto b) { return a * b; }), 1, 0.01);
  EXPECT_NEAR(roundings([](auto a, auto b) { return (a * b).sum(0); }), 4, 0.01);
  EXPECT_NEAR(roundings([](auto a, auto b) { return matmul(a.unsqueeze(0), b.unsqueeze(1)); }), 4,
              0.01);
  EXPECT_LT(roundings([](auto a, auto) { return a.softmax(0); }), 128);
  EXPECT_EQ(roundings([](auto a, auto b) {
              return ((a * 10).floor() * (b * 10).floor().round_to(Dtype::bf16) * 0).sum(0) + 3;
            }),
            0);
}

TEST(ArrayBounds, AllowAPartialProductToUnderflow) {
  ArrayCase c;
  c.with("a", {3}, {0x1p-100, 0x1p100, 0x1p-60});
  const Bounded bound =
      c.bounds([](const Arrays& arrays) { return arrays.input("a").cumprod(0); }).at(2);
  EXPECT_EQ(bound.value, 0x1p-60);
  EXPECT_GE(bound.error, bound.value);
}

TEST(ArrayBounds, AllowFactorsToRegroupWhereAKernelNeedNotRound) {
  const auto bound_of = [](double a, double b, double third) {
    ArrayCase c;
    c.with("a", {1}, {a}).with("b", {1}, {b}).with("c", {1}, {third});
    return c
        .bounds([](const Arrays& in) {
          return (in.input("a") * in.input("b")).may_round_to(Dtype::bf16) * in.input("c");
        })
        .at(0);
  };
  EXPECT_TRUE(bound_of(0x1p127, 0, 4).is_unbounded());
  EXPECT_GE(bound_of(0x1p-100, 0x1p100, 0x1p-60).error, 0x1p-60);
  EXPECT_EQ(bound_of(3, 5, 7).error, 0);
}

TEST(ArrayBounds, AllowASumToOverflowBeforeItsSharedFactor) {
  const auto bound_of = [](double term) {
    ArrayCase c;
    c.with("a", {8}, std::vector(8, term)).with("scale", {1}, {0x1p-10});
    return c.bounds([](const Arrays& in) { return (in.input("a") * in.input("scale")).sum(0); })
        .at(0);
  };
  EXPECT_TRUE(bound_of(0x1p126).is_unbounded());
  EXPECT_FALSE(bound_of(0x1p124).is_unbounded());
}

TEST(ArrayBounds, AllowTheFactorsOfABroadcastProductToJoinOneByOne) {
  const float p = 0x1.234568p-124F, share = 0x1p-14F, upstream = 0x1p40F;
  ArrayCase c;
  c.with("p", {2}, {p, p}).with("share", {1}, {share}).with("upstream", {1}, {upstream});
  const auto formula = [](const Arrays& in) {
    return in.input("p") * (in.input("upstream") * in.input("share"));
  };
  const Bounded bound = c.bounds(formula).at(0);
  const double lost = std::abs(p * share * upstream - bound.value);
  EXPECT_GT(lost, bound.value * 0x1p-16);
  EXPECT_LE(lost, bound.error);
}

TEST(ArrayBounds, AllowASumToOverflowBeforeItMeetsAZero) {
  const auto bound_of = [](double term) {
    ArrayCase c;
    c.with("a", {2}, {term, term}).with("keep", {1}, {0});
    return c.bounds([](const Arrays& in) { return in.input("a").sum(0) * in.input("keep"); }).at(0);
  };
  EXPECT_TRUE(bound_of(0x1p127).is_unbounded());
  EXPECT_TRUE(bound_of(0x1p126).is_zero());
}

TEST(ArrayBounds, AllowANarrowSumToOverflowAgainstAnInfiniteTerm) {
  const auto bound_of = [](double term) {
    ArrayCase c;
    c.with("a", {3}, {infinity, term, term});
    return c
        .bounds([](const Arrays& in) { return in.input("a").sum(0); },
                {.accumulator = WARPCHECK_F16})
        .at(0);
  };
  EXPECT_TRUE(bound_of(-40000).is_unbounded());
  EXPECT_EQ(bound_of(-30000).value, infinity);
}

TEST(ArrayBounds, AllowAnInfinityToBeFactoredOut) {
  ArrayCase c;
  c.with("a", {2}, {3, 3}).with("b", {2}, {-2, 2}).with("c", {1}, {infinity});
  const std::vector<Bounded> bounds = c.bounds([](const Arrays& in) {
    return in.input("a") * in.input("c") + in.input("b") * in.input("c");
  });
  EXPECT_TRUE(bounds.at(0).is_unbounded());
  EXPECT_EQ(bounds.at(1).value, infinity);
  const auto total = [](const Arrays& in) { return (in.input("b") * in.input("c")).sum(0); };
  EXPECT_TRUE(c.bounds(total).at(0).is_unbounded());
  const auto difference = [](const Arrays& in) { return in.input("c") - in.input("c"); };
  EXPECT_TRUE(std::isnan(c.bounds(difference).at(0).value));
}

TEST(ArrayBounds, OfFloat64CoverItsRoundingsAndTheOraclesOwn) {
  ArrayCase c;
  c.with("a", {3}, {1, 0x1p-53, 0x1p-53}, Dtype::f64);
  const Bounded bound =
      c.bounds([](const Arrays& arrays) { return arrays.input("a").sum(0); }).at(0);
  for (const double got : {1.0, 1 + 0x1p-52}) EXPECT_LE(std::abs(got - bound.value), bound.error);
  EXPECT_LT(bound.error, 0x1p-49);
}

}  // namespace array_bounds
}  // namespace warpcheck::test
