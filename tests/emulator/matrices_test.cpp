// The host's tensor core: its layouts and its arithmetic, and that a GPU gives the same bits.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <random>
#include <sstream>

#include "core/abi.h"
#include "support/process.hpp"
#include "tests/emulator/matrix_trials.hpp"

namespace matrices_test {
namespace {

using Subjects = std::map<std::string, const WarpcheckSubject*>;

Subjects subjects_in(const std::string& ending) {
  void* const library = dlopen((MATRIX_PLUGINS + ending).c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const WarpcheckPlugin* const plugin =
      reinterpret_cast<decltype(&warpcheck_plugin)>(dlsym(library, "warpcheck_plugin"))();
  Subjects subjects;
  for (int i = 0; i < plugin->subject_count; ++i) {
    subjects[plugin->subjects[i]->name] = plugin->subjects[i];
  }
  return subjects;
}

WarpcheckStatus launch_on(const WarpcheckSubject* subject, void* workspace, std::size_t bytes) {
  WarpcheckCall call{};
  call.workspace = workspace;
  call.workspace_bytes = bytes;
  call.say = [](void*, const char* key, const char* text) { std::printf("%s: %s\n", key, text); };
  return subject->launch(subject->self, &call);
}

template <typename Trial>
std::vector<Trial> after_running(const WarpcheckSubject* subject, std::vector<Trial> trials) {
  EXPECT_EQ(launch_on(subject, trials.data(), trials.size() * sizeof(Trial)), WARPCHECK_OK)
      << subject->name;
  return trials;
}

// An integer has no exponent.
struct Format {
  int bytes, exponent_bits, fraction_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }

  // For zero, or a normal number that the format holds exactly.
  std::uint32_t bits_of(double value) const {
    if (exponent_bits == 0 || value == 0) return static_cast<int>(value);
    const int exponent = std::ilogb(value);
    const auto fraction = static_cast<std::uint32_t>(
        std::ldexp(std::ldexp(std::abs(value), -exponent) - 1, fraction_bits));
    return (value < 0 ? 1U << (8 * bytes - 1) : 0) | (exponent + bias()) << fraction_bits |
           fraction;
  }

  // With an exponent within `spread` of `middle`, or any bits at all if `spread` is negative.
  std::uint32_t draw(std::mt19937& random, int spread, int middle = 0) const {
    const std::uint32_t bits = random();
    if (exponent_bits == 0 || spread < 0) return bits;
    const int exponent = middle + static_cast<int>(random() % (2 * spread + 1)) - spread;
    const std::uint32_t field = std::clamp(exponent + bias(), 0, 2 * bias());
    return (bits & ~(((1U << exponent_bits) - 1) << fraction_bits)) | field << fraction_bits;
  }

  void put(void* array, std::ptrdiff_t index, std::uint32_t bits) const {
    std::memcpy(static_cast<char*>(array) + index * bytes, &bits, bytes);
  }
  std::uint32_t get(const void* array, std::ptrdiff_t index) const {
    std::uint32_t bits = 0;
    std::memcpy(&bits, static_cast<const char*>(array) + index * bytes, bytes);
    return bits;
  }
};

const std::map<std::string, Format> formats = {
    {"f16", {2, 5, 10}}, {"bf16", {2, 8, 7}}, {"tf32", {4, 8, 23}},
    {"f32", {4, 8, 23}}, {"e4m3", {1, 4, 3}}, {"e5m2", {1, 5, 2}},
    {"s8", {1, 0, 0}},   {"u8", {1, 0, 0}},   {"s32", {4, 0, 0}}};

// What a subject's name says, and where its elements lie by the figures of the PTX manual.
struct Product {
  bool is_wmma;
  int m = 0, n = 0, k = 0;
  Format sum{}, a{}, b{};

  explicit Product(std::string name) : is_wmma(name.starts_with('w')) {
    std::replace(name.begin(), name.end(), '_', ' ');
    std::string kind, sum_name, a_name, b_name;
    char letter = 0;
    std::istringstream(name) >> kind >> letter >> m >> letter >> n >> letter >> k >> sum_name >>
        a_name >> b_name;
    sum = formats.at(sum_name);
    a = formats.at(a_name);
    b = formats.at(b_name);
  }

  int in_a(int row, int inner) const {
    return is_wmma ? row * k + inner : in_factor(row % 8, inner, row / 8, m / 8);
  }
  int in_b(int inner, int column) const {
    return is_wmma ? column * k + inner : in_factor(column, inner, 0, 1);
  }
  int in_sum(int row, int column) const {
    if (is_wmma) return row * n + column;
    return (row % 8 * 4 + column / 2) * 32 / sum.bytes + row / 8 * 2 + column % 2;
  }
  int in_factor(int group, int inner, int half, int halves) const {
    const int packed = 4 / a.bytes;
    const int lane = group * 4 + inner / packed % 4;
    return (lane * 8 + inner / packed / 4 * halves + half) * packed + inner % packed;
  }
};

bool is_product(const std::string& name) { return name.find("mma_m") != name.npos; }

TEST(HostMatrices, EveryShapeMultipliesSmallIntegersExactly) {
  std::mt19937 random(1);
  int shapes = 0;
  for (const auto& [name, subject] : subjects_in(".host.so")) {
    if (!is_product(name)) continue;
    ++shapes;
    const Product product(name);
    const int lowest = name.find("u8") == name.npos ? -3 : 0;
    int a[32][32], b[32][32], c[32][32];
    for (auto* matrix : {a, b, c}) {
      for (int i = 0; i < 32 * 32; ++i)
        matrix[i / 32][i % 32] = lowest + static_cast<int>(random() % 8);
    }
    MatrixTrial trial{};
    for (int i = 0; i < product.m * product.n; ++i) {
      const int row = i / product.n, column = i % product.n;
      product.sum.put(trial.c, product.in_sum(row, column), product.sum.bits_of(c[row][column]));
      for (int k = 0; k < product.k; ++k) {
        product.a.put(trial.a, product.in_a(row, k), product.a.bits_of(a[row][k]));
        product.b.put(trial.b, product.in_b(k, column), product.b.bits_of(b[k][column]));
        c[row][column] += a[row][k] * b[k][column];
      }
    }
    trial = after_running<MatrixTrial>(subject, {trial})[0];
    for (int i = 0; i < product.m * product.n; ++i) {
      const int row = i / product.n, column = i % product.n;
      ASSERT_EQ(product.sum.get(trial.d, product.in_sum(row, column)),
                product.sum.bits_of(c[row][column]))
          << name << " at " << row << ", " << column;
    }
  }
  EXPECT_EQ(shapes, 42);
}

// The bits of d[0][0], from the first elements of a's first row and b's first column.
std::uint32_t dot_bits(const std::string& name, std::uint32_t c,
                       const std::vector<std::pair<double, double>>& factors) {
  const Product product(name);
  MatrixTrial trial{.c = {c}};
  for (int k = 0; const auto& [a, b] : factors) {
    product.a.put(trial.a, product.in_a(0, k), product.a.bits_of(a));
    product.b.put(trial.b, product.in_b(k++, 0), product.b.bits_of(b));
  }
  return product.sum.get(after_running<MatrixTrial>(subjects_in(".host.so").at(name), {trial})[0].d,
                         0);
}

float dot(const std::string& name, float c, const std::vector<std::pair<double, double>>& factors) {
  return std::bit_cast<float>(dot_bits(name, std::bit_cast<std::uint32_t>(c), factors));
}

TEST(HostMatrices, KeepTwentyFiveBitsOfEachTermAndTruncateTheSum) {
  using Terms = std::vector<std::pair<double, double>>;
  for (const char* name : {"mma_m16n8k16_f32_f16_f16", "mma_m16n8k16_f32_bf16_bf16"}) {
    EXPECT_EQ(dot(name, 1, Terms(16, {0x1p-12, 0x1p-13})), 1 + 0x1p-21F);
    EXPECT_EQ(dot(name, 1, Terms(16, {0x1p-13, 0x1p-13})), 1);
    EXPECT_EQ(dot(name, 1, Terms(16, {-0x1p-13, 0x1p-13})), 1);
    EXPECT_EQ(dot(name, -1, Terms(3, {-0x1p-12, 0x1p-13})), -1);
    // 1.5 * 1.5 is aligned as a number below 2, so the last term survives.
    EXPECT_EQ(dot(name, 0, {{1.5, 1.5}, {-1.5, 1.5}, {0x1p-12, 0x1p-13}}), 0x1p-25F);
    EXPECT_EQ(dot(name, INFINITY, {{1, 1}}), INFINITY);
    EXPECT_EQ(dot_bits(name, 0xFFC00001, {}), 0x7FFFFFFFU);
  }
}

TEST(HostMatrices, FollowEachTypesOwnRules) {
  EXPECT_EQ(dot("mma_m16n8k8_f32_tf32_tf32", 0, {{1 + 0x1.8p-10, 1}}), 1 + 0x1p-10F);
  EXPECT_EQ(dot_bits("mma_m16n8k4_f32_tf32_tf32", 0, {{-0x1p-80, 0x1p-80}}), 0U);
  // The second product is cut off, since terms are kept only down to 2^-158.
  EXPECT_EQ(dot_bits("mma_m16n8k4_f32_tf32_tf32", 0, {{0x1p-75, 0x1p-74}, {-0x1p-80, 0x1p-79}}),
            1U);
  EXPECT_EQ(dot_bits("mma_m16n8k4_f32_tf32_tf32", 0, {{0x1p-75, 0x1p-74}, {-0x1p-79, 0x1p-79}}),
            0U);
  // Four quarters of a last place count in one step, and are lost in steps of three and one.
  const std::vector<std::pair<double, double>> split{
      {0x1p-25, 1}, {0x1p-25, 1}, {0x1p-25, 1}, {0, 0}, {0x1p-25, 1}};
  EXPECT_EQ(dot("mma_m16n8k8_f32_tf32_tf32", 1, split), 1 + 0x1p-23F);
  EXPECT_EQ(dot("wmma_m16n16k8_f32_tf32_tf32", 1, split), 1);
  // An f16 sum is rounded to nearest, and so is the addition of c to FP8 products.
  EXPECT_EQ(dot_bits("mma_m16n8k16_f16_f16_f16", 0x3C00, {{0x1.8p-11, 1}}), 0x3C01U);
  EXPECT_EQ(dot_bits("mma_m16n8k16_f16_f16_f16", 0, {{256, 256}}), 0x7C00U);
  EXPECT_EQ(dot("mma_m16n8k32_f32_e5m2_e5m2", 1, {{0x1.8p-12, 0x1p-12}}), 1 + 0x1p-23F);
  EXPECT_EQ(dot_bits("mma_m16n8k32_s32_s8_s8", 0x7FFFFFFF, {{1, 1}}), 0x80000000U);
  EXPECT_EQ(dot_bits("mma_m16n8k32_s32_s8_s8_saturating", 0x7FFFFFFF, {{1, 1}}), 0x7FFFFFFFU);
}

TEST(HostMatrices, PipelinedKernelsFailWithoutTheirWait) {
  const std::string plugin = MATRIX_PLUGINS ".so";
  for (const std::string subject : {"without_wait_gemm", "without_wait_attention"}) {
    const warpcheck::Finished finished = warpcheck::run_program(
        {PROGRAM, "check", subject, "--load", plugin, "--target=host", "--seed=1", "--cases=5",
         "--shrink-time=0", "--out", testing::TempDir() + subject});
    EXPECT_EQ(finished.code, 1) << finished.err;
    EXPECT_THAT(finished.out, testing::HasSubstr("FAIL " + subject + ": accuracy"));
  }
}

class GpuMatrices : public testing::Test {
 protected:
  template <typename Trial>
  void expect_same_bits(const std::string& name, const std::vector<Trial>& trials,
                        const std::string& values) {
    const std::vector<Trial> on_host = after_running(host.at(name), trials);
    const std::vector<Trial> on_gpu = after_running(gpu.at(name), trials);
    int differences = 0;
    std::ostringstream first;
    for (std::size_t trial = 0; trial < trials.size(); ++trial) {
      for (std::size_t i = 0; i < std::size(on_host[trial].d); ++i) {
        if (on_host[trial].d[i] == on_gpu[trial].d[i] || ++differences > 3) continue;
        first << std::dec << "\n  trial " << trial << ", word " << i << std::hex << ": host "
              << on_host[trial].d[i] << ", GPU " << on_gpu[trial].d[i];
      }
    }
    EXPECT_EQ(differences, 0) << name << " with " << values << first.str();
  }

  void SetUp() override {
    int major = 0;
    launch_on(gpu.at("major_version"), &major, sizeof major);
    if (major != 9) GTEST_SKIP() << "it needs a GPU of compute capability 9";
  }

  Subjects host = subjects_in(".host.so");
  Subjects gpu = subjects_in(".so");
  std::mt19937 random{1};
};

// Narrow spreads cancel, wide ones are cut off, and any bits bring NaNs, infinities and subnormals.
TEST_F(GpuMatrices, EveryShapeGivesTheHostsBits) {
  for (const auto& [name, subject] : gpu) {
    if (!is_product(name)) continue;
    const Product product(name);
    for (const int spread : {0, 3, 8, 16, -1}) {
      std::vector<MatrixTrial> trials(32);
      for (MatrixTrial& trial : trials) {
        for (const auto& [format, array] :
             {std::pair{product.a, &trial.a}, {product.b, &trial.b}, {product.sum, &trial.c}}) {
          for (int i = 0; i < static_cast<int>(sizeof *array) / format.bytes; ++i) {
            // One in eight is zero, which must not take part in the alignment.
            format.put(array, i, random() % 8 == 0 ? 0 : format.draw(random, spread));
          }
        }
      }
      expect_same_bits(name, trials,
                       spread < 0 ? "any bits" : "exponents within " + std::to_string(spread));
    }
  }
}

TEST_F(GpuMatrices, SumsThatUnderflowGiveTheHostsBits) {
  for (const auto& [name, subject] : gpu) {
    if (!is_product(name)) continue;
    const Product product(name);
    if (product.sum.exponent_bits == 0) continue;
    const int middle = -(product.sum.bias() + product.sum.fraction_bits) / 2 - 2;
    std::vector<MatrixTrial> trials(8);
    for (MatrixTrial& trial : trials) {
      for (const auto& [format, array] : {std::pair{product.a, &trial.a}, {product.b, &trial.b}}) {
        for (int i = 0; i < static_cast<int>(sizeof *array) / format.bytes; ++i)
          format.put(array, i, format.draw(random, 2, middle));
      }
    }
    expect_same_bits(name, trials, "tiny factors");
  }
}

TEST_F(GpuMatrices, PipelinedGemmGivesTheHostsBits) {
  for (const std::string type : {"f16", "bf16"}) {
    for (const int spread : {0, 3, 12}) {
      std::vector<GemmTrial> trials(1);
      for (std::uint16_t& bits : trials[0].a) bits = formats.at(type).draw(random, spread);
      for (std::uint16_t& bits : trials[0].b) bits = formats.at(type).draw(random, spread);
      expect_same_bits("gemm_" + type, trials, "exponents within " + std::to_string(spread));
    }
  }
}

}  // namespace
}  // namespace matrices_test
