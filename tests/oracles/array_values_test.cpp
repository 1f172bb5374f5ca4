// Array's steps move and combine the right elements, and say what is wrong with a misuse.
#include <gmock/gmock.h>

#include "tests/oracles/array_case.hpp"

namespace warpcheck::test {
namespace array_values {

using Numbers = std::vector<double>;
using testing::ElementsAre;
using testing::HasSubstr;

class ArrayValues : public testing::Test {
 protected:
  using Formula = std::function<Array(const Arrays&, const Array&)>;

  ArrayValues() { c.with("x", {2, 3}, {1, 2, 3, 4, 5, 6}); }

  // `derive` must come to the same.
  Numbers of(const Formula& formula) {
    const auto of_x = [&](const Arrays& arrays) { return formula(arrays, arrays.input("x")); };
    Numbers values = c.values(of_x);
    EXPECT_THAT(c.plain_values(of_x),
                testing::Pointwise(testing::NanSensitiveDoubleNear(1e-11), values));
    return values;
  }

  std::string complaint_about(const Formula& formula) {
    try {
      of(formula);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "none";
  }

  ArrayCase c;
};

TEST_F(ArrayValues, OfViews) {
  EXPECT_THAT(of([](auto&, auto x) { return x.transpose().reshape({-1}); }),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(of([](auto&, auto x) { return x.slice(1, 0, 3, 2).flip(0); }),
              ElementsAre(4, 6, 1, 3));
  EXPECT_THAT(of([](auto&, auto x) {
                return x.at(1, 2).unsqueeze(0).expand({2, 2});
              }),
              ElementsAre(3, 6, 3, 6));
  EXPECT_THAT(of([](auto&, auto x) { return x.reshape({6}).windows(0, 2, 2, 3); }),
              ElementsAre(1, 4, 3, 6));
  EXPECT_THAT(of([](auto&, auto x) {
                return x.reshape({1, 1, 2, 1, 1, 3, 1, 1}).permute({5, 0, 1, 3, 4, 6, 7, 2}) + 1;
              }),
              ElementsAre(2, 5, 3, 6, 4, 7));
  EXPECT_THAT(c.shape, ElementsAre(3, 1, 1, 1, 1, 1, 1, 2));
}

TEST_F(ArrayValues, OfAssignmentsShowInEveryView) {
  EXPECT_THAT(of([](auto&, auto x) {
                Array y = x.copy();
                y.slice(1, 1, 3).assign(y.slice(1, 0, 2));
                return y;
              }),
              ElementsAre(1, 1, 2, 4, 4, 5));
  EXPECT_THAT(of([](auto& arrays, auto x) { return pad(arrays, x.at(0, 0), 0, 1, 2, -1.0); }),
              ElementsAre(-1, 1, 2, 3, -1, -1));
}

TEST_F(ArrayValues, OfAMaximumAreUnboundedBesideInfinityIfOneMayBeNan) {
  c.with("y", {2}, {infinity, 0.0});
  const auto largest = [](const Arrays& arrays) { return (arrays.input("y") * infinity).max(0); };
  EXPECT_TRUE(c.bounds(largest).at(0).is_unbounded());
}

TEST_F(ArrayValues, OfASortsOrderAreInDoubtWhereValuesTie) {
  c.with("y", {4}, {2.0, not_a_number, 2.0, 5.0});
  const auto order = [&](Array::Ties ties) {
    return c.bounds(
        [=](const Arrays& arrays) { return arrays.input("y").sort_order(0, true, ties); });
  };
  const auto is = [](double index) {
    return testing::AllOf(testing::Field(&Bounded::value, index),
                          testing::Field(&Bounded::error, 0));
  };
  const auto is_any = testing::Field(&Bounded::error, 1.5);
  EXPECT_THAT(order(Array::Ties::in_order), ElementsAre(is(1), is(3), is(0), is(2)));
  EXPECT_THAT(order(Array::Ties::in_any_order), ElementsAre(is(1), is(3), is_any, is_any));
}

TEST_F(ArrayValues, OfBitsGoThereAndBack) {
  const auto bits = [](const Arrays& arrays) {
    return arrays.input("x").at(0, 0).to_bits(Dtype::f16);
  };
  EXPECT_THAT(c.values(bits), ElementsAre(0x3C00, 0x4000, 0x4200));
  EXPECT_THAT(
      c.values([&](const Arrays& arrays) { return (bits(arrays) | 0x8000).from_bits(Dtype::f16); }),
      ElementsAre(-1, -2, -3));
}

TEST_F(ArrayValues, OfReductions) {
  EXPECT_THAT(of([](auto&, auto x) { return x.sum(0); }), ElementsAre(5, 7, 9));
  EXPECT_THAT(of([](auto&, auto x) { return x.max(1) * x.min(1); }), ElementsAre(3, 24));
  EXPECT_THAT(of([](auto&, auto x) { return x.cumsum(0).cumprod(1); }),
              ElementsAre(1, 2, 6, 5, 35, 315));
  EXPECT_THAT(of([](auto&, auto x) { return (-x).sort(0); }), ElementsAre(-4, -5, -6, -1, -2, -3));
  EXPECT_THAT(of([](auto&, auto x) { return matmul(x, x.transpose(), 2); }),
              ElementsAre(28, 64, 64, 154));
  EXPECT_THAT(of([](auto&, auto x) {
                return x.slice(1, 0, 0).sum(1) + matmul(x.slice(1, 0, 0), x.slice(0, 0, 0));
              }),
              testing::Each(0));
}

TEST_F(ArrayValues, OfFunctionsAgreeWithTheCLibrary) {
  const Numbers got = of([](auto&, auto x) {
    return (x.log() + (x / 4).tanh() + (x - 3).sigmoid() + x.pow(1.5) + x.softmax(0) +
            x.logsumexp(0))
        .at(0, 0);
  });
  for (int i = 0; i < 3; ++i) {
    const double x = i + 1;
    EXPECT_NEAR(got[i],
                log(x) + tanh(x / 4) + 1 / (1 + exp(3 - x)) + pow(x, 1.5) + 1 / (1 + exp(3)) + x +
                    log(1 + exp(3)),
                1e-12);
  }
}

TEST_F(ArrayValues, OfIndexing) {
  c.with("i", {2, 2}, {2, 0, 1, 1}, Dtype::i64).with("far", {1, 2}, {-100, 3}, Dtype::i16);
  EXPECT_THAT(of([](auto& arrays, auto x) { return x.gather(1, arrays.input("i")); }),
              ElementsAre(3, 1, 5, 5));
  EXPECT_THAT(of([](auto& arrays, auto x) { return take(x.transpose(), arrays.input("i")); }),
              ElementsAre(3, 6, 1, 4, 2, 5, 2, 5));
  EXPECT_THAT(of([](auto& arrays, auto x) { return x.scatter_add(1, arrays.input("i"), 10.0); }),
              ElementsAre(11, 2, 13, 4, 25, 6));
  EXPECT_THAT(of([](auto& arrays, auto x) { return x.gather(1, arrays.input("far")); }),
              testing::Each(testing::IsNan()));
  EXPECT_THAT(of([](auto& arrays, auto x) { return x.scatter(1, arrays.input("far"), 0.0); }),
              ElementsAre(1, 2, 3, 4, 5, 6));
  // Either of two writes to one place may be the last.
  const Bounded contested = c.bounds([](const Arrays& arrays) {
                               const Array x = arrays.input("x");
                               return x.scatter(1, arrays.input("i"), x.slice(1, 0, 2) * 10);
                             }).at(4);
  EXPECT_EQ(contested.value - contested.error, 40);
  EXPECT_EQ(contested.value + contested.error, 50);
}

TEST_F(ArrayValues, OfIntegersAreExactBeyondFp32) {
  c.with("i", {2}, {16777217, -7}, Dtype::i32)
      .with("w", {1}, {-2023406815}, Dtype::i32);  // 0x87654321
  for (const Bounded& bound :
       c.bounds([](const Arrays& arrays) { return arrays.input("i") * 3 + 1; }))
    EXPECT_EQ(bound.error, 0);
  EXPECT_GT(c.bounds([](const Arrays& arrays) { return arrays.input("i") * 1.0; }).at(0).error, 0);
  EXPECT_THAT(of([](auto& arrays, auto) { return arrays.input("i") % 4; }), ElementsAre(1, 1));
  EXPECT_THAT(of([](auto& arrays, auto) { return floor_divide(arrays.input("i"), 4) | 1; }),
              ElementsAre(4194305, -1));
  EXPECT_THAT(of([](auto& arrays, auto) { return unpack(arrays, arrays.input("w"), 4, 8); }),
              ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_TRUE(
      c.bounds([](const Arrays& arrays) { return arrays.input("i") * (std::int64_t{1} << 30); })
          .at(0)
          .is_unbounded());
}

TEST_F(ArrayValues, OfPackedInputsAreUnpacked) {
  c.with("fp4", {2, 1}, {0.5, -6, 3, 1.5}, Dtype::e2m1x2)
      .with("scale", {2, 1}, {4, 0.25}, Dtype::e8m0);
  EXPECT_THAT(of([](auto& arrays, auto) { return arrays.input("fp4") * arrays.input("scale"); }),
              ElementsAre(2, -24, 0.75, 0.375));
}

TEST_F(ArrayValues, OfAConvolution) {
  c.with("w", {2, 1, 2}, {1, 10, 100, 1000});
  EXPECT_THAT(of([](auto& arrays, auto x) {
                return convolution(arrays, x.unsqueeze(0), arrays.input("w"),
                                   {.stride = {2}, .padding = {1}, .groups = 2});
              }),
              ElementsAre(10, 32, 4000, 6500));
  EXPECT_THAT(of([](auto& arrays, auto x) {
                return convolution(arrays, x.reshape({1, 1, 2, 3}),
                                   arrays.input("w").reshape({1, 1, 2, 2}));
              }),
              ElementsAre(5421, 6532));
}

TEST_F(ArrayValues, AreRefusedWithTheCause) {
  EXPECT_THAT(complaint_about([](auto&, auto x) { return x + x.transpose(); }),
              HasSubstr("add: the shapes [2, 3] and [3, 2] do not broadcast"));
  EXPECT_THAT(complaint_about([](auto&, auto x) { return matmul(x, x); }),
              HasSubstr("cannot be multiplied"));
  EXPECT_THAT(complaint_about([](auto& arrays, auto x) {
                return convolution(arrays, x.unsqueeze(0), x.unsqueeze(1), {.groups = 0});
              }),
              HasSubstr("at least one group"));
  EXPECT_THAT(complaint_about([](auto&, auto x) { return x.sum(2); }), HasSubstr("has no axis 2"));
  EXPECT_THAT(complaint_about([](auto&, auto x) { return x.slice(0, 1, 3); }),
              HasSubstr("has no slice from 1 to 3"));
  EXPECT_THAT(complaint_about([](auto&, auto x) { return x.gather(0, x); }),
              HasSubstr("indices must be integers"));
  EXPECT_THAT(complaint_about([](auto& arrays, auto) { return arrays.input("z"); }),
              HasSubstr("no tensor 'z'"));
  EXPECT_THAT(complaint_about([](auto&, auto x) { return x.assign(0.0), x; }),
              HasSubstr("copy it first"));
  EXPECT_THAT(complaint_about([](auto&, auto x) { return x.sin(); }),
              HasSubstr("`derive` cannot use it"));
}

}  // namespace array_values
}  // namespace warpcheck::test
