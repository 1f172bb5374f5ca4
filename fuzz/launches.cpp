#include "fuzz/launches.hpp"

#include <atomic>
#include <bit>
#include <mutex>

#include "support/files.hpp"
#include "targets/cuda/launch_watch.hpp"

namespace warpcheck {
namespace {

struct Launch {
  std::string kernel;
  std::array<unsigned, 3> grid;
  unsigned threads;
  unsigned shared_bytes;
};

std::atomic<bool> is_listening;
std::mutex launches_mutex;
std::vector<Launch> launches;

void add_launch(const WatchedLaunch& launch) {
  if (!is_listening) return;
  const std::scoped_lock lock(launches_mutex);
  launches.push_back({launch.kernel, launch.grid,
                      launch.block[0] * launch.block[1] * launch.block[2], launch.shared_bytes});
}

}  // namespace

std::optional<std::string> subscribe_to_launches() { return watch_launches(add_launch); }

void listen_to_launches(bool is_on) { is_listening = is_on; }

Feature feature_of_kernel(const std::string& name) { return {hash_of(name)}; }

void take_launches(std::vector<Feature>& features, std::vector<std::string>& kernels) {
  const std::scoped_lock lock(launches_mutex);
  for (const Launch& launch : launches) {
    // Sizes count by their power of two, or there would be a feature for every shape. A library has
    // thousands of kernels, so a grid counts only by which of its axes are in use.
    const std::uint64_t grid =
        (launch.grid[0] > 1 ? 1 : 0) | (launch.grid[1] > 1 ? 2 : 0) | (launch.grid[2] > 1 ? 4 : 0);
    const std::uint64_t name = feature_of_kernel(launch.kernel).key;
    features.push_back({name});
    features.push_back({name + 1 + grid});
    features.push_back({name + 16 + std::bit_width(launch.threads)});
    features.push_back({name + 64 + std::bit_width(launch.shared_bytes)});
    kernels.push_back(launch.kernel);
  }
  launches.clear();
}

}  // namespace warpcheck
