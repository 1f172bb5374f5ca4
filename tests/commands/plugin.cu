// Casts from f32 to f32 that misbehave in each way that the command has to survive and report.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "warpcheck/subject.hpp"

namespace command_subjects {
namespace {

using warpcheck::Call;
using warpcheck::Subject;

__global__ void copy_elements(const float* x, float* y, std::int64_t count) {
  for (std::int64_t i = threadIdx.x; i < count; i += blockDim.x) y[i] = x[i];
}

__global__ void spoil(float* element) { *element = 12345.0F; }

// Copies x to y. From three elements up, it then misbehaves.
void copy_then(Subject& subject, void (*misbehave)(const Call&)) {
  subject.domain.only("x", "f32").only("y", "f32").only("N", "1..1000");
  subject.launch = [misbehave](const Call& call) {
    copy_elements<<<1, 32, 0, call.stream()>>>(call.data<float>("x"), call.data<float>("y"),
                                               call.dim("N"));
    if (call.dim("N") >= 3) misbehave(call);
  };
}

void spoil_third(const Call& call, const char* tensor) {
  spoil<<<1, 1, 0, call.stream()>>>(call.data<float>(tensor) + 2);
}

}  // namespace

WARPCHECK_SUBJECT(sound, "cast") {
  copy_then(subject, [](const Call&) {});
}

WARPCHECK_SUBJECT(wrong, "cast") {
  copy_then(subject, [](const Call& call) { spoil_third(call, "y"); });
}

// Like a launcher that takes a slot from a pool for each launch, and never gives one back.
WARPCHECK_SUBJECT(runs_out_of_slots, "cast") {
  copy_then(subject, [](const Call& call) {
    static int free_slots = 800;
    if (--free_slots < 0) spoil_third(call, "y");
  });
  subject.domain.only("N", "500..1000");
}

WARPCHECK_SUBJECT(writes_input, "cast") {
  copy_then(subject, [](const Call& call) { spoil_third(call, "x"); });
}

// More than a pipe holds.
WARPCHECK_SUBJECT(chatters, "cast") {
  copy_then(subject, [](const Call&) { std::printf("chatter%100000s\n", ""); });
}

// Markup, a terminal's escape sequence and a byte that is not UTF-8.
WARPCHECK_SUBJECT(prints, "cast") {
  copy_then(subject, [](const Call& call) {
    std::puts("<b a=\"1\">&amp; ]]> \x1b[2J \xff");
    spoil_third(call, "y");
  });
}

WARPCHECK_SUBJECT(throws, "cast") {
  copy_then(subject, [](const Call&) { throw std::runtime_error("no <luck> & no \"joy\""); });
}

WARPCHECK_SUBJECT(aborts, "cast") {
  copy_then(subject, [](const Call&) {
    std::fputs("last words\n", stderr);
    std::abort();
  });
}

WARPCHECK_SUBJECT(exits, "cast") {
  copy_then(subject, [](const Call&) { std::exit(0); });
}

WARPCHECK_SUBJECT(waits, "cast") {
  copy_then(subject, [](const Call&) {
    std::ofstream("worker.pid") << getpid() << '\n';
    pause();
  });
}

// Every later run of a case that reads the file is an error.
WARPCHECK_SUBJECT(deletes_its_input_file, "cast") {
  copy_then(subject, [](const Call& call) {
    spoil_third(call, "y");
    std::remove("x.safetensors");
  });
}

WARPCHECK_SUBJECT(declines_most, "cast") {
  copy_then(subject, [](const Call&) { warpcheck::decline("it is too long"); });
}

WARPCHECK_SUBJECT(accepts_none, "cast") {
  copy_then(subject, [](const Call&) {});
  subject.accepts = [](const Call&) { return false; };
}

// It writes zeros, under a contract that allows almost anything.
WARPCHECK_SUBJECT(promises_too_little, "rmsnorm_forward") {
  subject.domain.only("x", "f32").only("y", "f32").only("N", "1..8").only("H", "1..64");
  subject.domain.omit("rsigma");
  subject.contract.function_error = 2;
  subject.launch = [](const Call& call) { call.zeroed<float>("y"); };
}

}  // namespace command_subjects
