#include "core/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "core/text.hpp"

namespace warpcheck {
namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

UsageError failure(const fs::path& path, const char* action, const std::string& cause) {
  return UsageError{text("{}: cannot {}: {}", printable(path.string()), action, cause)};
}

// A device or a pipe, such as /dev/stdout, is written in place and never replaced.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

fs::path temporary_beside(const fs::path& path) {
  return fs::path(path).replace_filename(text(".{}.{}.tmp", path.filename().string(), getpid()));
}

}  // namespace

std::string read_file(const fs::path& path, std::uintmax_t most_bytes) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure(path, "read it", std::strerror(errno));
  std::error_code no_size;
  const std::uintmax_t size = fs::file_size(path, no_size);
  std::string content;
  std::vector<char> block(1 << 16);
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    if ((no_size ? content.size() + count : size) > most_bytes) {
      throw failure(path, "read it", text("larger than the limit of {} MiB", most_bytes >> 20));
    }
    content.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0) throw failure(path, "read it", std::strerror(errno));
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) throw failure(path, "make its folder", error.message());
  const bool in_place = is_stream(path);
  const fs::path destination = in_place ? path : fs::weakly_canonical(path, error);
  const fs::path written = in_place ? path : temporary_beside(destination);
  const File file(std::fopen(written.c_str(), "wb"));
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fflush(file.get()) != 0 ||
      (!in_place && (fsync(fileno(file.get())) != 0 ||
                     std::rename(written.c_str(), destination.c_str()) != 0))) {
    const std::string cause = std::strerror(errno);
    if (!in_place) fs::remove(written, error);
    throw failure(path, "write it", cause);
  }
}

void require_writable(const fs::path& path) {
  if (is_stream(path)) return;
  std::error_code error;
  if (fs::is_directory(path, error)) throw failure(path, "write it", "it is a folder");
  // What must be writable is the nearest folder that exists.
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  const fs::path probe = temporary_beside(folder / "probe");
  if (!File(std::fopen(probe.c_str(), "wb"))) {
    throw failure(path.has_parent_path() ? path.parent_path() : path, "write there",
                  std::strerror(errno));
  }
  fs::remove(probe, error);
}

}  // namespace warpcheck
