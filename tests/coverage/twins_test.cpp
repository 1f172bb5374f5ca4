// What probes record on a GPU, for a kernel that is launched as Triton launches one.
#include "coverage/ptx/twins.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/text.hpp"
#include "targets/cuda/driver.hpp"

namespace warpcheck {
namespace {

// Its comparisons come back in this order.
constexpr const char* comparing_kernel = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry compare(.param .s32 size, .param .f32 value, .param .u64 result) {
  .reg .pred %p<8>; .reg .b16 %h<2>; .reg .b32 %r<4>; .reg .b64 %d<3>;
  ld.param.s32 %r0, [size]; ld.param.f32 %r1, [value]; mov.u32 %r2, %tid.x;
  cvt.s64.s32 %d0, %r0; cvt.rn.f16.f32 %h0, %r1; mov.b16 %h1, 0x3C00; cvt.f64.f32 %d1, %r1;
  setp.eq.s32 %p0, %r0, 5120;
  setp.lt.s32 %p1, %r2, 100;
  setp.gt.s64 %p2, %d0, -9;
  setp.lt.f32 %p3, %r1, 0f3F800000;
  setp.lt.f16 %p4, %h0, %h1;
  setp.lt.f64 %p5, %d1, 0d4000000000000000;
  @%p0 setp.eq.s32 %p6, %r0, 1;
  @%p0 bra done;
  ld.param.u64 %d2, [result];
  st.global.u32 [%d2], %r0;
done:
  ret;
})";

TEST(GpuTwins, RecordWhatTheKernelCompares) {
  if (!gpu_is_installed()) GTEST_SKIP() << "there is no GPU";
  const std::unique_ptr<Target> target = make_cuda_target();
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUdeviceptr result = 0;
  ASSERT_EQ(WARPCHECK_DRIVER(cuModuleLoadData)(&module, comparing_kernel), CUDA_SUCCESS);
  ASSERT_EQ(WARPCHECK_DRIVER(cuModuleGetFunction)(&kernel, module, "compare"), CUDA_SUCCESS);
  ASSERT_EQ(WARPCHECK_DRIVER(cuMemAlloc)(&result, 4), CUDA_SUCCESS);
  const auto launch = [&](int size, float value) {
    void* arguments[] = {&size, &value, &result};
    EXPECT_EQ(
        WARPCHECK_DRIVER(cuLaunchKernel)(kernel, 3, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr),
        CUDA_SUCCESS);
    target->synchronize();
  };
  std::set<std::string> notes;
  ptx::Twins twins(*target, notes);
  ptx::offer_module(kernel, comparing_kernel);
  twins.watch(true);
  launch(1, 1);
  twins.watch(false);
  Reach news;
  ASSERT_TRUE(twins.load("subjects.py", true, news)) << join({notes.begin(), notes.end()});

  const ptx::Reading reading = twins.run([&] { launch(77, -2.5F); });
  std::vector<std::tuple<double, double, int, bool>> seen;
  seen.reserve(reading.comparisons.size());
  for (const Comparison& each : reading.comparisons)
    seen.emplace_back(each.a, each.b, each.outcomes, each.is_index);
  EXPECT_EQ(seen, (decltype(seen){{5120, 77, 1, false},
                                  {100, 63, 1, true},
                                  {-9, 77, 4, false},
                                  {-2.5, 1, 1, false},
                                  {-2.5, 1, 1, false},
                                  {-2.5, 2, 1, false}}));
  int stored = 0;
  target->copy(&stored, reinterpret_cast<void*>(result), sizeof stored);
  EXPECT_EQ(stored, 77);

  const ptx::Reading other = twins.run([&] { launch(5120, NAN); });
  ASSERT_EQ(other.comparisons.size(), 7);
  EXPECT_EQ(other.comparisons[0].outcomes, 2);
  EXPECT_EQ(other.comparisons[3].outcomes, 8);
  EXPECT_NE(other.points, reading.points);
  EXPECT_THAT(notes, testing::IsEmpty());
}

}  // namespace
}  // namespace warpcheck
