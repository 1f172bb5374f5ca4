// Dynamic shared memory begins at a fixed address, because kernels hold static references to it.
// The pages after a launch's share are unmapped. The rest of its last page is poison: reading it
// gives NaN, and writing it faults when the grid ends.
#include <cstring>
#include <span>
#include <vector>

#include "targets/host/runtime/runtime.hpp"
#include "warpcheck_host/shared.hpp"

namespace warpcheck::host {
namespace {

std::size_t asked_bytes;
std::size_t open_bytes;

// A guard of this size on either side catches any index that would fit another launch.
std::size_t region_bytes() { return round_up_to_page(max_shared_bytes); }

char* region() {
  static char* const begin = reserve_pages(3 * region_bytes()) + region_bytes();
  return begin;
}

// Never destroyed, because the harness may still run work while the program exits.
std::vector<std::span<char>>& global_variables() {
  static auto* const variables = new std::vector<std::span<char>>;
  return *variables;
}

}  // namespace

void* dynamic_shared_memory() { return region(); }

void poison_in_every_block(void* variable, std::size_t bytes) {
  global_variables().emplace_back(static_cast<char*>(variable), bytes);
}

void open_shared_memory(std::size_t dynamic_bytes) {
  asked_bytes = dynamic_bytes;
  const std::size_t needed = round_up_to_page(dynamic_bytes);
  if (needed > open_bytes) set_access(region() + open_bytes, needed - open_bytes, true);
  if (needed < open_bytes) set_access(region() + needed, open_bytes - needed, false);
  open_bytes = needed;
  std::memset(region() + asked_bytes, poison_byte, open_bytes - asked_bytes);
}

void poison_shared_memory() {
  std::memset(region(), poison_byte, asked_bytes);
  for (const std::span<char> variable : global_variables()) {
    std::memset(variable.data(), poison_byte, variable.size());
  }
}

void close_shared_memory() {
  const std::string_view rest(region() + asked_bytes, open_bytes - asked_bytes);
  const std::size_t written = rest.find_first_not_of(static_cast<char>(poison_byte));
  if (written == rest.npos) return;
  fault(WARPCHECK_FAULT_ILLEGAL_ADDRESS, "write to byte " + std::to_string(asked_bytes + written) +
                                             " of dynamic shared memory, of which the launch has " +
                                             std::to_string(asked_bytes) + " bytes");
}

}  // namespace warpcheck::host
