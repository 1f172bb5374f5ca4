// What makes one case worth keeping beside others.
#pragma once

#include <cstdint>
#include <unordered_map>

namespace warpcheck {

// Something that a case reached, such as an edge or a GPU kernel. Where one case can come closer
// than another, to equality in a comparison or to its error bound, the level says how close.
// Otherwise it says how cheaply, so that small cases take the place of large ones.
struct Feature {
  std::uint64_t key = 0;
  int level = 0;
};

// The highest level that each key has reached.
class FeatureMap {
 public:
  // True if the feature is new, or higher than before.
  bool add(const Feature& feature) {
    const auto [entry, is_new] = levels_.try_emplace(feature.key, feature.level);
    if (!is_new && feature.level <= entry->second) return false;
    entry->second = feature.level;
    return true;
  }
  bool has_key(const Feature& feature) const { return levels_.contains(feature.key); }
  // Of a feature that has been added.
  bool is_highest(const Feature& feature) const { return levels_.at(feature.key) == feature.level; }
  std::int64_t size() const { return static_cast<std::int64_t>(levels_.size()); }

 private:
  std::unordered_map<std::uint64_t, int> levels_;
};

}  // namespace warpcheck
