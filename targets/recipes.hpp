// The value that a recipe gives to one coordinate. Stored cases replay from this, so its bits
// never change: it uses integers and single IEEE operations only, the same on every device.
#pragma once

#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#ifdef __CUDA_ARCH__
// In 64 bits, each of Philox's products would take an instruction more.
#define R123_USE_64BIT 0
#define R123_USE_PHILOX_64BIT 0
#define R123_USE_MULHILO32_MULHI_INTRIN 1
#define R123_MULHILO32_MULHI_INTRIN __umulhi
#endif
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include "cases/recipe.hpp"
#include "core/elements.hpp"

namespace warpcheck {

// What one index of an axis other than the last adds to a coordinate's row.
constexpr std::uint64_t row_weight_of(int axis) { return scramble(axis + 1) | 1; }
inline constexpr std::uint64_t inverse_of_first_axis_weight = 0x6961B2B1D74AFED;
static_assert(inverse_of_first_axis_weight * row_weight_of(0) == 1);

struct Coordinate {
  std::uint64_t row;     // Stands for every axis but the last.
  std::uint64_t column;  // The last axis.
  bool is_at_an_end;     // Of an axis in Values::ends.
};

class RecipeDraw {
 public:
  RecipeDraw() = default;
  WARPCHECK_PORTABLE RecipeDraw(const Values& values, std::uint64_t key, Dtype dtype)
      : values_(values), key_(key), dtype_(dtype) {}

  WARPCHECK_PORTABLE std::uint32_t bits(const Coordinate& at) const {
    if (values_.recipe == Recipe::patterns) {
      const std::uint64_t pattern = static_cast<std::uint64_t>(values_.low) +
                                    at.column * static_cast<std::uint64_t>(values_.scale);
      return static_cast<std::uint32_t>(pattern) & ~0U >> (32 - 8 * size_of(dtype_));
    }
    return encoded(value(at), at);
  }

  // The same for any dtype. The two elements of a packed word have columns of their own.
  WARPCHECK_PORTABLE std::uint64_t word(const Coordinate& at) const {
    if (is_common_float(dtype_) || (values_.recipe == Recipe::patterns && size_of(dtype_) < 8))
      return bits(at) & (dtype_ == Dtype::boolean ? 1 : ~0U);
    const int count = elements_per_word(dtype_);
    std::uint64_t packed = 0;
    WARPCHECK_UNROLL(1)
    for (int i = 0; i < count; ++i)
      packed |= element_of(value({at.row, at.column * count + i, at.is_at_an_end}), dtype_, true)
                << 4 * i;
    return packed;
  }

  // Whether `float_bits` can stand in for `bits`.
  bool draws_floats() const {
    return (dtype_ == Dtype::f32 || is_16_bit_float(dtype_)) && values_.recipe != Recipe::patterns;
  }
  // It is quicker, since the dtype is known as it is compiled. So is the recipe, if one is given.
  template <Dtype Type, Recipe... Known>
  WARPCHECK_PORTABLE std::uint32_t float_bits(const Coordinate& at) const {
    RecipeDraw known = *this;
    known.dtype_ = Type;
    ((known.values_.recipe = Known), ...);
    const double drawn = known.value(at);
    return fabs(drawn) <= format_of(Type).largest ? nearest<Type>(drawn) : known.encoded(drawn, at);
  }
  Recipe recipe() const { return values_.recipe; }

  // Whether it draws floats, each of them evenly from one range that the dtype holds.
  bool is_plain() const {
    const Recipe recipe = values_.recipe;
    const double peak = (fabs(values_.low) + fabs(values_.high)) * fabs(values_.scale);
    return draws_floats() &&
           (recipe == Recipe::uniform || recipe == Recipe::positive || recipe == Recipe::offset) &&
           values_.density >= 1 && peak <= format_of(dtype_).largest;
  }
  // The same as `bits` then.
  template <Dtype Type>
  WARPCHECK_PORTABLE std::uint32_t plain_bits(const Coordinate& at) const {
    const double drawn = uniform(words(at.row, at.column).v[0]) * values_.scale;
    return nearest<Type>(drawn) & (is_nonnegative ? ~0U >> (33 - 8 * size_of(Type)) : ~0U);
  }

  bool is_nonnegative = false;

 private:
  using Words = philox4x32_ctr_t;
  static constexpr std::uint64_t whole = ~std::uint64_t{0};

  WARPCHECK_PORTABLE std::uint32_t encoded(double drawn, const Coordinate& at) const {
    if (values_.payloads && is_nan(drawn)) return any_nan(words(at.row, at.column));
    return encode(drawn, dtype_, is_finite(drawn) || dtype_ == Dtype::e4m3);
  }

  // The same for a value within the dtype's range.
  template <Dtype Type>
  WARPCHECK_PORTABLE static std::uint32_t nearest(double drawn) {
    if (Type == Dtype::f32) return reinterpret_bits<std::uint32_t>(static_cast<float>(drawn));
#if __CUDA_ARCH__ >= 900
    std::uint16_t rounded;
    if (Type == Dtype::f16) {
      asm("cvt.rn.f16.f64 %0, %1;" : "=h"(rounded) : "d"(drawn));
    } else {
      asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(rounded) : "d"(drawn));
    }
    return rounded;
#else
    return encode(drawn, Type, true);
#endif
  }

  // Four random words that depend only on the key and the coordinate, since Philox is
  // counter-based. `whole` in place of an index draws once for a whole row or tensor.
  WARPCHECK_PORTABLE Words words(std::uint64_t row, std::uint64_t column) const {
    const auto low = [](std::uint64_t pair) { return static_cast<std::uint32_t>(pair); };
    return philox4x32_R(10, {{low(column), low(column >> 32), low(row), low(row >> 32)}},
                        {{low(key_), low(key_ >> 32)}});
  }

  WARPCHECK_PORTABLE static double share(std::uint32_t word) { return word * 0x1p-32; }
  WARPCHECK_PORTABLE static double sign(std::uint32_t word) { return (word & 1) != 0 ? -1 : 1; }

  WARPCHECK_PORTABLE double uniform(std::uint32_t word) const {
    return values_.low + share(word) * (values_.high - values_.low);
  }

  WARPCHECK_PORTABLE double integer(std::uint32_t word, bool skip_zero) const {
    const double first = ceil(values_.low);
    const double end = ceil(values_.high);
    const bool skips = skip_zero && first <= 0 && end > 0;
    const double drawn = first + floor(share(word) * (end - first - (skips ? 1 : 0)));
    return skips && drawn >= 0 ? drawn + 1 : drawn;
  }

  // Nearly normal: the sum of six uniform 16-bit numbers, which has a mean of 6 * 65535 / 2 and a
  // standard deviation of 65536 * sqrt(6 / 12). The range is four deviations either side of the
  // mean.
  WARPCHECK_PORTABLE double normal(const Words& w) const {
    const auto halves = [](std::uint32_t word) { return (word & 0xFFFF) + (word >> 16); };
    const double sum = halves(w.v[0]) + halves(w.v[2]) + halves(w.v[3]);
    const double deviations = fmin(4.0, fmax(-4.0, (sum - 196605.0) / 46340.95));
    return values_.low + (deviations + 4) * 0.125 * (values_.high - values_.low);
  }

  // A limit of one of the five formats, or a tie between two of its values, give or take one step
  // of the tensor's own dtype.
  WARPCHECK_PORTABLE double edge(const Words& w) const {
    // Never add to this list or reorder it, whatever becomes of Dtype. A stored case holds only its
    // recipe and seed. Both the format and `kind` below depend on the list, so with any other the
    // case would replay with different values.
    constexpr std::uint32_t format_count = 5;
    constexpr Dtype frozen_formats[format_count] = {Dtype::f32, Dtype::f16, Dtype::bf16,
                                                    Dtype::e4m3, Dtype::e5m2};
    const Dtype target = frozen_formats[w.v[0] % format_count];
    const Format format = format_of(target);
    const auto spacing = [](double at, const Format& of) {
      return power_of_two(exponent_of(fmax(at, of.smallest_normal())) + 1 - of.precision);
    };
    const std::uint32_t kind = w.v[0] / format_count % 16;
    const double near_one = round_to(1 + share(w.v[2]), format, true);
    double base = near_one;
    if (kind == 0) base = 0;
    if (kind == 1) base = format.smallest();
    if (kind == 2) base = format.smallest_normal();
    if (kind == 3) base = format.smallest() * (w.v[2] % (1U << (format.precision - 1)));
    if (kind == 4 || kind == 5) base = format.largest;
    if (kind == 6) base = format.largest * 2;
    if (kind == 7) base = 1;
    if (kind >= 12) {
      base = decode(w.v[2] % static_cast<std::uint32_t>(ordinal(format.largest, format)), target);
    }
    const bool is_tie = kind >= 8 || (w.v[3] & 2) != 0;
    double drawn = base + (is_tie ? spacing(base, format) / 2 : 0);
    if (drawn > values_.high || (drawn != 0 && drawn < values_.low)) {
      drawn = (near_one + spacing(near_one, format) / 2) * fmin(1.0, values_.high / 4);
    }
    const std::uint32_t nudge = w.v[3] >> 2 & 3;
    if (nudge < 2) drawn += sign(nudge) * spacing(drawn, format_of(dtype_));
    return sign(w.v[3]) * fmin(drawn, values_.high);
  }

  // A NaN of either sign. In equal shares its payload is the quiet bit alone, any one bit, some of
  // the lowest bits, or any bits. Cutting the third kind short leaves an infinity. e4m3 has only
  // one payload.
  WARPCHECK_PORTABLE std::uint32_t any_nan(const Words& w) const {
    const std::uint32_t sign_bit = 1U << (8 * size_of(dtype_) - 1);
    const std::uint32_t sign = is_nonnegative ? 0 : (w.v[3] & 1) * sign_bit;
    if (dtype_ == Dtype::e4m3) return sign | (sign_bit - 1);
    const int width = format_of(dtype_).precision - 1;
    const std::uint32_t fraction = (1U << width) - 1;
    const std::uint32_t one_bit = 1U << (w.v[3] >> 3) % width;
    const std::uint32_t kind = w.v[3] >> 1 & 3;
    const std::uint32_t payload = kind == 0   ? 1U << (width - 1)
                                  : kind == 1 ? one_bit
                                  : kind == 2 ? (w.v[0] & (one_bit - 1)) | 1
                                              : (w.v[0] & fraction) | one_bit;
    return sign | ((sign_bit - 1) & ~fraction) | payload;
  }

  // Even steps from one limit to the other, and then from the start again. The tensor as a whole
  // draws its direction, its start, and a period of 16 to 2^20 steps, half the time a power of two.
  // It moves one step for each column, and for each index of the first axis.
  WARPCHECK_PORTABLE double ramp(const Coordinate& at) const {
    const Words w = words(whole, whole);
    const std::uint64_t power = std::uint64_t{16} << w.v[0] % 16;
    const std::uint64_t period = power + ((w.v[1] & 1) != 0 ? w.v[2] % power : 0);
    // A matrix's row i is 1 + i * row_weight_of(0), and an odd weight has an inverse.
    const std::uint64_t row = at.row == 0 ? 0 : (at.row - 1) * inverse_of_first_axis_weight;
    const std::uint64_t step = (row + at.column + w.v[3] % period) % period;
    const double part = static_cast<double>(step) / static_cast<double>(period);
    return values_.low + ((w.v[1] & 2) != 0 ? 1 - part : part) * (values_.high - values_.low);
  }

  // One row in 32 is wholly masked. The others are, in equal shares, masked before some column,
  // after it, in runs, or only here and there. The column does not depend on the row's length.
  WARPCHECK_PORTABLE bool is_masked(const Coordinate& at, const Words& w, bool is_chosen) const {
    const Words row = words(at.row, whole);
    if (row.v[0] % 32 == 0) return true;
    const std::uint64_t length = 1 + row.v[2] % (1U << row.v[3] % 14);
    switch (row.v[1] % 4) {
      case 0:
        return !(at.is_at_an_end && at.column != 0) && (at.column < length || !is_chosen);
      case 1:
        return at.column != 0 && (at.column >= length || !is_chosen);
      case 2:
        if (at.column / length % 2 != 0) return true;
        [[fallthrough]];
      default:
        return !is_chosen && !(at.is_at_an_end && (w.v[2] & 1) != 0);
    }
  }

  WARPCHECK_PORTABLE double unscaled(const Coordinate& at) const {
    const Words w = words(at.row, at.column);
    const bool is_chosen = share(w.v[1]) < values_.density;
    if (values_.recipe == Recipe::special) {
      if (!is_chosen) return uniform(w.v[0]);
      const std::uint32_t kind = w.v[2] % 3;
      return sign(w.v[3]) * (kind == 0 ? 0 : kind == 1 ? infinity : not_a_number);
    }
    if (values_.recipe == Recipe::masked) {
      return is_masked(at, w, is_chosen) ? -infinity : uniform(w.v[0]);
    }
    if (values_.recipe == Recipe::sparse) {
      if (!is_chosen && !(at.is_at_an_end && (w.v[2] & 1) != 0)) return 0;
      const double size =
          fmax(fabs(values_.low), fabs(values_.high)) * (0.25 + 0.75 * share(w.v[0]));
      return values_.low >= 0 ? size : values_.high <= 0 ? -size : sign(w.v[3]) * size;
    }
    if (!is_chosen) return 0;
    switch (values_.recipe) {
      case Recipe::exact:
      case Recipe::integers:
        return integer(w.v[0], values_.recipe == Recipe::exact);
      case Recipe::normal:
        return normal(w);
      case Recipe::constant:
        return uniform(words(whole, whole).v[0]);
      case Recipe::wide: {
        const int least = exponent_of(values_.low);
        const int exponent = least + static_cast<int>(w.v[2] % (exponent_of(values_.high) - least));
        return sign(w.v[3]) * (1 + share(w.v[0])) * power_of_two(exponent);
      }
      case Recipe::outlier: {
        // A vector has one row, so stretches of 32 are zeroed in it instead.
        const std::uint64_t stretch = at.row != 0 ? whole : whole - 1 - at.column / 32;
        if (words(at.row, stretch).v[0] % 8 == 0) return 0;
        return normal(w) * (w.v[1] % 64 == 0 ? spike_factor : 1);
      }
      case Recipe::ramp:
        return ramp(at);
      case Recipe::edges:
        return edge(w);
      default:
        return uniform(w.v[0]);
    }
  }

  WARPCHECK_PORTABLE double value(const Coordinate& at) const {
    const double drawn = unscaled(at) * values_.scale;
    return is_nonnegative ? fabs(drawn) : drawn;
  }

  Values values_;
  std::uint64_t key_ = 0;
  Dtype dtype_ = Dtype::f32;
};

}  // namespace warpcheck
