// Launches kernels' twins in their place, whoever launches them: the runtime API or Triton.
//
// A launch is first watched, to learn its kernels. Their twins are compiled afterwards, on another
// thread. Once they are loaded, CUPTI swaps each kernel of a launch for its twin.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "coverage/ptx/twin_compiler.hpp"
#include "coverage/reach.hpp"
#include "targets/target.hpp"

namespace warpcheck::ptx {

// For a kernel that was compiled in this process. `function` is the driver's handle of it.
void offer_module(const void* function, std::string source);

// A process may have one.
class Twins {
 public:
  // It adds to `notes` what keeps it from working.
  Twins(Target& target, std::set<std::string>& notes);
  Twins(const Twins&) = delete;
  Twins& operator=(const Twins&) = delete;
  ~Twins();

  // Turning it on forgets the kernels that were watched before.
  void watch(bool is_on);
  // Loads the watched kernels' twins, from the library's PTX or from offered modules. Adds to
  // `news` what it learns of kernels that are new to it. False if none has a twin. Unless it
  // `waits`, it leaves out those that are still being compiled.
  bool load(const std::string& library, bool waits, Reach& news);
  // Calls `launch`, which must wait for its kernels, with the twins in their place.
  Reading run(const std::function<void()>& launch);

 private:
  struct Twin {
    std::string name;
    void* function = nullptr;  // Null if the kernel has none.
    void* records = nullptr;
    int shared_bytes = 0;  // The dynamic shared memory that it is allowed.
    Instrumented code;
    std::future<CompiledTwin> compiled;  // Until it is loaded.
  };

  static void* on_launch(const char* name, void* function);
  void start_compiling(Twin& twin, void* kernel, const std::string& library, Reach& news);
  void finish_compiling(Twin& twin, void* kernel, Reach& news);
  static std::string load_image(Twin& twin, void* kernel, const std::string& image);

  Target& target_;
  std::set<std::string>& notes_;
  TwinCompiler compiler_;

  std::mutex mutex_;  // A subject may launch from any thread.
  enum { idle, watching, swapping } mode_ = idle;
  std::map<void*, std::string> watched_;
  std::map<void*, Twin> twins_;
  std::set<Twin*> swapped_;
};

}  // namespace warpcheck::ptx
