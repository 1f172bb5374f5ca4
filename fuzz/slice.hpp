// A time slice is up to 30 seconds that one worker spends on one subject. This is what the worker
// and its supervisor tell each other about it. None of it is a stored format.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "fuzz/census.hpp"
#include "fuzz/features.hpp"
#include "workers/protocol.hpp"

namespace warpcheck {

// A case of the corpus, with the features that it was the first to reach.
struct Discovery {
  std::string text;
  std::vector<Feature> features;
  std::vector<std::string> kernels;
};

struct Slice {
  GeneratedCases generated;          // Its count is not used: time ends a slice.
  std::vector<Discovery> known;      // Handed to libFuzzer without a launch.
  std::vector<std::string> untried;  // Cases whose features are not known yet.
  // For each expected failure, the chance of running a case that meets its condition.
  std::vector<double> entry_chances;
  std::int64_t passed_before = 0;  // The generator's cases below this ran in the opening.
  std::uint64_t seed = 0;
  bool is_guided = true;      // Otherwise it runs the generator's cases alone.
  bool only_untried = false;  // It ends after those.
  int page = -1;              // The id of the SharedMemory that holds its SlicePage.
};

inline constexpr std::size_t longest_case_text = 12 << 10;

// What the worker has done so far. It is shared memory, which outlasts a worker that crashes.
struct SlicePage {
  static constexpr std::int64_t remembered = 65;

  Census census;
  // How many of the generator's cases, and of the untried ones, were begun.
  std::int64_t generated;
  std::int64_t tried;
  Counts drawn;  // Of the cases that came from the generator.
  std::int64_t peak_kibibytes;
  std::int64_t begun;  // Case i is written to recent[i % remembered] before it is launched.
  std::array<std::array<char, longest_case_text + 1>, remembered> recent;
};

std::string encode_slice(const Slice& slice);
std::string encode_discovery(const Discovery& discovery);
Slice decode_slice(const std::string& line);
Discovery decode_discovery(const std::string& line);

}  // namespace warpcheck
