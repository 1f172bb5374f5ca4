#include "coverage/ptx/twins.hpp"

#include <cuda.h>

#include <boost/core/demangle.hpp>

#include "cases/installation.hpp"
#include "coverage/ptx/probes.hpp"
#include "support/text.hpp"
#include "targets/cuda/driver.hpp"
#include "targets/cuda/launch_watch.hpp"

namespace warpcheck::ptx {
namespace {

Twins* the_twins = nullptr;  // For CUPTI's callback.

std::mutex offers_mutex;
std::map<const void*, std::string> offers;

// Empty if there is none. A handle that comes again belongs to a new kernel.
std::string take_offer(const void* function) {
  const std::scoped_lock lock(offers_mutex);
  auto offer = offers.extract(function);
  return offer ? std::move(offer.mapped()) : "";
}

bool has_offer(const void* function) {
  const std::scoped_lock lock(offers_mutex);
  return offers.contains(function);
}

std::string short_name_of(const std::string& kernel) {
  return boost::core::demangle(kernel.c_str()).substr(0, 120);
}

}  // namespace

void offer_module(const void* function, std::string source) {
  const std::scoped_lock lock(offers_mutex);
  offers[function] = std::move(source);
}

Twins::Twins(Target& target, std::set<std::string>& notes)
    : target_(target), notes_(notes), compiler_(target.device().capability) {
  the_twins = this;
  if (const auto reason = redirect_launches(on_launch))
    notes_.insert("device code is not instrumented: " + *reason);
}

Twins::~Twins() { redirect_launches(nullptr); }

void* Twins::on_launch(const char* name, void* function) {
  Twins& self = *the_twins;
  const std::scoped_lock lock(self.mutex_);
  if (self.mode_ == watching) self.watched_.try_emplace(function, name);
  if (self.mode_ != swapping) return function;
  const auto entry = self.twins_.find(function);
  if (entry == self.twins_.end() || entry->second.function == nullptr || entry->second.name != name)
    return function;
  self.swapped_.insert(&entry->second);
  return entry->second.function;
}

void Twins::watch(bool is_on) {
  const std::scoped_lock lock(mutex_);
  if (is_on) watched_.clear();
  mode_ = is_on ? watching : idle;
}

bool Twins::load(const std::string& library, bool waits, Reach& news) {
  bool has_any = false;
  for (const auto& [kernel, name] : watched_) {
    Twin& twin = twins_[kernel];
    if (twin.name != name || has_offer(kernel))
      start_compiling(twin = {name}, kernel, library, news);
    if (twin.compiled.valid() &&
        (waits || twin.compiled.wait_until(std::chrono::steady_clock::time_point()) ==
                      std::future_status::ready))
      finish_compiling(twin, kernel, news);
    if (twin.function == nullptr) continue;
    has_any = true;
    // A launcher may raise this before any launch.
    constexpr auto attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    const int allowed = attribute_of(kernel, attribute).value_or(0);
    if (std::exchange(twin.shared_bytes, allowed) != allowed) WARPCHECK_DRIVER(cuFuncSetAttribute)
    (static_cast<CUfunction>(twin.function), attribute, allowed);
  }
  return has_any;
}

void Twins::start_compiling(Twin& twin, void* kernel, const std::string& library, Reach& news) {
  const std::string offered = take_offer(kernel);
  if (offered.empty() && is_python_file(library)) return;
  if (!offered.empty()) news.modules.insert(offered);
  const int threads = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK).value_or(1024);
  twin.compiled = compiler_.start({twin.name, threads, offered, library});
}

void Twins::finish_compiling(Twin& twin, void* kernel, Reach& news) {
  CompiledTwin compiled = twin.compiled.get();
  if (!compiled.library_has_ptx)
    notes_.insert("device code is not instrumented: the plug-in has no PTX");
  twin.code = std::move(compiled.code);
  const std::string obstacle =
      compiled.image.empty() ? twin.code.obstacle : load_image(twin, kernel, compiled.image);
  if (obstacle.empty()) return;
  notes_.insert(text("{} is not instrumented: {}", short_name_of(twin.name), obstacle));
  news.unseen.insert(twin.name);
}

// Returns why it failed, if it did.
std::string Twins::load_image(Twin& twin, void* kernel, const std::string& image) {
  CUmodule loaded = nullptr;  // It stays until the worker ends.
  CUfunction function = nullptr;
  CUdeviceptr records = 0;
  CUresult status = WARPCHECK_DRIVER(cuModuleLoadData)(&loaded, image.data());
  if (status == CUDA_SUCCESS)
    status = WARPCHECK_DRIVER(cuModuleGetFunction)(&function, loaded, twin.name.c_str());
  if (status == CUDA_SUCCESS)
    status = WARPCHECK_DRIVER(cuModuleGetGlobal)(&records, nullptr, loaded, records_name);
  if (status != CUDA_SUCCESS)
    return text("the driver gave error {} as it loaded the twin", static_cast<int>(status));
  constexpr auto large_clusters = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
  if (attribute_of(kernel, large_clusters) == 1)
    WARPCHECK_DRIVER(cuFuncSetAttribute)(function, large_clusters, 1);
  twin.function = function;
  twin.records = reinterpret_cast<void*>(records);
  return "";
}

Reading Twins::run(const std::function<void()>& launch) {
  const auto enter = [&](decltype(mode_) mode) {
    const std::scoped_lock lock(mutex_);
    mode_ = mode;
  };
  enter(swapping);
  launch();
  enter(idle);
  Reading reading;
  for (const Twin* twin : std::exchange(swapped_, {})) {
    std::vector<std::byte> records(twin->code.record_bytes);
    target_.copy(records.data(), twin->records, records.size());
    target_.zero(twin->records, records.size());
    const std::size_t points_before = reading.points.size();
    twin->code.read(records, reading);
    if (reading.points.size() == points_before)
      notes_.insert(
          text("{} is not instrumented: its twin did not run", short_name_of(twin->name)));
  }
  return reading;
}

}  // namespace warpcheck::ptx
