// Keeps what a build made for as long as the files that it read stay the same.
//
// Any number of processes may share a cache. One builds an entry while the others wait, and a
// result stays in place, unchanged, until every process that was given it has ended.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace warpcheck {

// WARPCHECK_CACHE_DIR, or warpcheck/ in XDG_CACHE_HOME or ~/.cache.
std::filesystem::path default_cache_folder();

// Makes the file, whose folder is the build's own to fill, and returns the files that it read.
using Build = std::function<std::vector<std::filesystem::path>(const std::filesystem::path& file)>;

// The path of a file with this name. `key` is all that decides its content, other than files.
std::filesystem::path cached(const std::filesystem::path& cache, const std::string& key,
                             const std::string& name, const Build& build);

}  // namespace warpcheck
