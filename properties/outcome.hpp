// What came of running one case.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/case.hpp"

namespace warpcheck {

enum class Verdict { passed, failed, unsupported, undecided, not_run };

// The first four can be selected. The others are ways for a subject to give no result at all.
enum class Property { accuracy, memory, determinism, stream, launch, crash, hang };

inline const std::vector<std::string> property_names = {
    "accuracy", "memory", "determinism", "stream", "launch", "crash", "hang"};

inline const std::string& name_of(Property property) {
  return property_names[static_cast<int>(property)];
}

constexpr unsigned bit_of(Property property) { return 1U << static_cast<int>(property); }
inline constexpr unsigned all_properties = 0xF;

struct Outcome {
  Verdict verdict = Verdict::passed;
  Property property = Property::accuracy;
  std::string message;
  bool is_empty = false;  // No output had any element but scalars.
  bool ends_worker = false;
  bool timed_out = false;
  std::string checksum;  // Of the inputs.

  // Of a failure.
  std::string tensor;
  std::string pattern;  // How many elements are wrong, where and how.

  std::int64_t wrong = 0;
  std::int64_t worst_position = 0;  // In a dense row-major tensor.
  NameMap<std::string> recorded;    // By the subject.
  std::string printed;              // The tail of its output.

  // Only where details were asked for.
  std::string worst;
  std::string confirmation;

  bool failed() const { return verdict == Verdict::failed; }
};

inline Outcome failure(Property property, std::string message) {
  return {.verdict = Verdict::failed, .property = property, .message = std::move(message)};
}

struct Counts {
  std::array<std::int64_t, 5> by_verdict{};
  std::int64_t judged_nonempty = 0;

  std::int64_t of(Verdict verdict) const { return by_verdict[static_cast<int>(verdict)]; }
  std::int64_t total() const {
    return by_verdict[0] + by_verdict[1] + by_verdict[2] + by_verdict[3] + by_verdict[4];
  }
  void add(const Outcome& outcome) {
    ++by_verdict[static_cast<int>(outcome.verdict)];
    if (outcome.failed() || (outcome.verdict == Verdict::passed && !outcome.is_empty)) {
      ++judged_nonempty;
    }
  }
  void add(const Counts& other) {
    for (std::size_t i = 0; i < by_verdict.size(); ++i) by_verdict[i] += other.by_verdict[i];
    judged_nonempty += other.judged_nonempty;
  }
};

}  // namespace warpcheck
