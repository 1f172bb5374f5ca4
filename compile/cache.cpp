// An entry is a folder with a lock, a manifest and a folder for each result. The manifest names
// the current result, and has a stamp of each file that it was made from.
#include "compile/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <set>
#include <utility>

#include "core/files.hpp"
#include "core/text.hpp"

namespace warpcheck {
namespace {

namespace fs = std::filesystem;

UsageError cache_failure(const fs::path& path, const std::string& cause) {
  return UsageError{text("{}: cannot use the cache: {}; WARPCHECK_CACHE_DIR names another folder",
                         path.string(), cause)};
}

// The file `lock` in a folder. The system releases it however the process ends.
class Lock {
 public:
  explicit Lock(const fs::path& folder)
      : file_(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    if (file_ < 0) throw cache_failure(folder, std::strerror(errno));
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (file_ >= 0) close(file_);
  }

  bool take(int how) const { return flock(file_, how) == 0; }
  void keep_until_exit() { file_ = -1; }

 private:
  int file_;
};

// Of a library such as cuBLAS, reading the content would take longer than compiling.
std::string stamp_of(const fs::path& file) {
  constexpr std::uintmax_t most_hashed_bytes = 4 << 20;
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) return "absent";
  if (size <= most_hashed_bytes) return text("{:016x}", hash_of(read_file(file, size * 2 + 1)));
  return text("{}@{}", size, fs::last_write_time(file).time_since_epoch().count());
}

// Unlike the time of modification, this cannot be set, so it is always by this machine's clock.
std::pair<std::int64_t, std::int64_t> changed_at(const fs::path& file) {
  struct stat status {};
  stat(file.c_str(), &status);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

std::optional<fs::path> current_result(const fs::path& entry) {
  std::ifstream manifest(entry / "manifest");
  std::string result;
  if (!std::getline(manifest, result)) return std::nullopt;
  for (std::string stamp, file; manifest >> stamp && std::getline(manifest.ignore(), file);) {
    if (stamp_of(file) != stamp) return std::nullopt;
  }
  return entry / result;
}

// Stale results, and what an interrupted build has left.
void remove_unused(const fs::path& entry) {
  fs::remove(entry / "manifest");
  for (const fs::directory_entry& item : fs::directory_iterator(entry)) {
    if (item.is_directory() && Lock(item).take(LOCK_EX | LOCK_NB)) fs::remove_all(item);
  }
}

fs::path make_result(const fs::path& entry, const std::string& name, const Build& build) {
  std::string pattern = entry / "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw cache_failure(entry, std::strerror(errno));
  fs::path result = pattern;
  const fs::path work = result / "work";
  fs::create_directory(work);
  const auto start = changed_at(work);
  const std::vector<fs::path> inputs = build(work / name);
  fs::rename(work / name, result / name);
  fs::remove_all(work);

  std::string manifest = result.filename().string() + "\n";
  for (const fs::path& input : std::set(inputs.begin(), inputs.end())) {
    const std::string stamp = stamp_of(input);
    if (stamp == "absent") continue;  // It was one of the build's own.
    manifest += text("{} {}\n", changed_at(input) > start ? "edited-meanwhile" : stamp,
                     fs::absolute(input).string());
  }
  write_file(entry / "manifest", manifest);
  return result;
}

}  // namespace

fs::path default_cache_folder() {
  for (const auto& [variable, below] : {std::pair{"WARPCHECK_CACHE_DIR", ""},
                                        {"XDG_CACHE_HOME", "warpcheck"},
                                        {"HOME", ".cache/warpcheck"}}) {
    const char* folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') return fs::absolute(folder) / below;
  }
  throw UsageError("there is no folder for compiled kernels: set WARPCHECK_CACHE_DIR");
}

fs::path cached(const fs::path& cache, const std::string& key, const std::string& name,
                const Build& build) {
  const fs::path entry = cache / text("{:016x}", hash_of(key));
  std::error_code error;
  fs::create_directories(entry, error);
  if (error) throw cache_failure(cache, error.message());
  const Lock building(entry);
  if (!building.take(LOCK_EX)) throw cache_failure(entry, std::strerror(errno));

  fs::path result = current_result(entry).value_or("");
  if (result.empty() || !fs::exists(result / name)) {
    remove_unused(entry);
    result = make_result(entry, name, build);
  }
  // Each new worker loads the file again, hours later in a long run.
  Lock in_use(result);
  if (!in_use.take(LOCK_SH)) throw cache_failure(result, std::strerror(errno));
  in_use.keep_until_exit();
  return result / name;
}

}  // namespace warpcheck
