// Bounded, Product and Sum as scalars of Eigen arrays, and their functions over such arrays.
#pragma once

#include <Eigen/Core>

#include <type_traits>

#include "oracles/bounded.hpp"
#include "oracles/functions.hpp"
#include "oracles/sum.hpp"

namespace Eigen {

#define WARPCHECK_EIGEN_SCALAR(Type)                                      \
  template <>                                                             \
  struct NumTraits<warpcheck::Type> : GenericNumTraits<warpcheck::Type> { \
    enum { IsInteger = 0, IsSigned = 1, RequireInitialization = 1 };      \
  };
WARPCHECK_EIGEN_SCALAR(Bounded)
WARPCHECK_EIGEN_SCALAR(Product)
WARPCHECK_EIGEN_SCALAR(Sum)
#undef WARPCHECK_EIGEN_SCALAR

#define WARPCHECK_EIGEN_RESULT(Left, operation, Right, Result)                \
  template <>                                                                 \
  struct ScalarBinaryOpTraits<                                                \
      warpcheck::Left, warpcheck::Right,                                      \
      internal::scalar_##operation##_op<warpcheck::Left, warpcheck::Right>> { \
    using ReturnType = warpcheck::Result;                                     \
  };
WARPCHECK_EIGEN_RESULT(Bounded, product, Bounded, Product)
WARPCHECK_EIGEN_RESULT(Product, product, Bounded, Product)
WARPCHECK_EIGEN_RESULT(Product, sum, Bounded, Bounded)
WARPCHECK_EIGEN_RESULT(Bounded, sum, Product, Bounded)
WARPCHECK_EIGEN_RESULT(Product, sum, Product, Bounded)
WARPCHECK_EIGEN_RESULT(Product, difference, Bounded, Bounded)
WARPCHECK_EIGEN_RESULT(Bounded, difference, Product, Bounded)
WARPCHECK_EIGEN_RESULT(Product, difference, Product, Bounded)
WARPCHECK_EIGEN_RESULT(Sum, product, Bounded, Sum)
WARPCHECK_EIGEN_RESULT(Sum, product, Product, Sum)
WARPCHECK_EIGEN_RESULT(Sum, sum, Bounded, Sum)
WARPCHECK_EIGEN_RESULT(Sum, sum, Product, Sum)
#undef WARPCHECK_EIGEN_RESULT

// A functor of the oracle's own, given to binaryExpr, may take a Sum and a Bounded, or a Bounded
// and a Product.
template <typename Functor>
requires std::is_aggregate_v<Functor>
struct ScalarBinaryOpTraits<warpcheck::Sum, warpcheck::Bounded, Functor> {
  using ReturnType = warpcheck::Sum;
};
template <typename Functor>
requires std::is_aggregate_v<Functor>
struct ScalarBinaryOpTraits<warpcheck::Bounded, warpcheck::Product, Functor> {
  using ReturnType = warpcheck::Product;
};

}  // namespace Eigen

namespace warpcheck {

// An array whose element (row, column) is element(row, column), computed when it is read.
template <typename Element>
auto lazy_array(std::int64_t rows, std::int64_t columns, const Element& element) {
  using Scalar = decltype(element(0, 0));
  return Eigen::Array<Scalar, Eigen::Dynamic, Eigen::Dynamic>::NullaryExpr(rows, columns, element);
}

namespace detail {

struct AsBounded {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& element) const { return element; }
};

}  // namespace detail

// Finishes an array of products, so that no later factor joins them. Any other is left as it is.
template <typename Array>
auto bounded(const Array& array) {
  if constexpr (std::is_same_v<typename Array::Scalar, Product>) {
    return array.unaryExpr(detail::AsBounded{});
  } else {
    return array;
  }
}

// For binaryExpr: allows both of two ways to compute one value.
struct Either {
  WARPCHECK_PORTABLE Bounded operator()(const Bounded& a, const Bounded& b) const {
    if (!is_finite(a.reach()) || !is_finite(b.reach())) {
      const bool agree = a.value == b.value || (is_nan(a.value) && is_nan(b.value));
      return agree && a.error == b.error ? a : Bounded::unbounded();
    }
    return {a.value, fmax(a.error, b.error + fabs(a.value - b.value))};
  }
};

// Gives a function of one scalar an overload for arrays.
#define WARPCHECK_ARRAY_FUNCTION(name)                                \
  struct name##_of_element {                                          \
    template <typename Scalar>                                        \
    WARPCHECK_PORTABLE auto operator()(const Scalar& element) const { \
      return name(element);                                           \
    }                                                                 \
  };                                                                  \
  template <typename Array>                                           \
  auto name(const Eigen::ArrayBase<Array>& array) {                   \
    return array.unaryExpr(name##_of_element{});                      \
  }
WARPCHECK_ARRAY_FUNCTION(reciprocal)
WARPCHECK_ARRAY_FUNCTION(inverse_sqrt)
WARPCHECK_ARRAY_FUNCTION(gelu)
WARPCHECK_ARRAY_FUNCTION(gelu_derivative)
WARPCHECK_ARRAY_FUNCTION(total)

}  // namespace warpcheck
