// Finds and reads .json and .jsonl case files.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace warpcheck {

inline constexpr std::size_t most_case_bytes = 1 << 20;
inline constexpr std::size_t most_case_file_bytes = 256 << 20;

struct CaseDocument {
  std::filesystem::path file;
  std::string place;  // The file, with the line for .jsonl.
  std::shared_ptr<const Json> json;
};

// Every case in a file, or in the case files under a folder in the order of their paths.
std::vector<CaseDocument> read_case_documents(const std::filesystem::path& path);

}  // namespace warpcheck
