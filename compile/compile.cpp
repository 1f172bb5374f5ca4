#include "compile/compile.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>
#include <set>
#include <sstream>

#include "cases/catalog.hpp"
#include "compile/cache.hpp"
#include "compile/diagnostics.hpp"
#include "compile/flags.hpp"
#include "compile/includes.hpp"
#include "compile/plan.hpp"
#include "compile/recipe.hpp"
#include "compile/response_files.hpp"
#include "compile/stand_ins.hpp"
#include "compile/toolkit.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace warpcheck {
namespace {

namespace fs = std::filesystem;

fs::path checked_source(const std::string& name) {
  std::error_code error;
  if (!fs::is_regular_file(name, error)) throw UsageError(name + ": no such source file");
  fs::path path = fs::absolute(name);
  if (path.string().find_first_of("\"\n") != std::string::npos) {
    throw UsageError(name + ": a source's path cannot hold a double quote or a line break");
  }
  return path;
}

std::string string_literal(const std::string& content) {
  std::string literal = "\"";
  for (const char letter : printable(content)) {
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += letter;
  }
  return literal + '"';
}

// Those that change what a compiler does.
Command compiler_variables() {
  Command values;
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "NVCC_CCBIN",
                           "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (variable(name) != nullptr) values.push_back(text("{}={}", name, variable(name)));
  }
  return values;
}

// At once. One that reads PyTorch's headers takes gigabytes of memory.
constexpr std::size_t most_compilers = 4;

class Builder {
 public:
  explicit Builder(const Compilation& compilation) : compilation_(compilation) {
    for (const std::string& source : compilation.sources) add_source(source);
    if (!is_for_host()) require_fit_for_nvcc(compilation.cache);
    nvcc_ = find_nvcc();
    const bool has_arguments = !compilation.arguments.empty();
    const Flags flags(with_response_files_expanded(compilation.arguments),
                      has_arguments ? run_program({nvcc_, "--help"}).out : "");
    for (const std::string& source : flags.sources()) add_source(source);
    plan_ = (is_for_host() ? plan_for_host : plan_for_cuda)(compilation, flags, nvcc_);
    standard_ = flags.standard();
    has_relative_paths_ = flags.may_have_relative_paths();
    if (has_arguments) plan_.description += " " + flags.spelled_out();
    for (const std::string& folder : flags.values_of("--library-path")) {
      plan_.library_folders.push_back(fs::absolute(folder));
    }
    for (const std::string& folder : flags.values_of("--include-path"))
      include_folders_.push_back(fs::absolute(folder));
  }

  std::string file_name() const { return is_for_host() ? "plugin.host.so" : "plugin.so"; }

  std::string key() const {
    Command parts = {plan_.description, standard_};
    append(parts, sources_);
    append(parts, all_words());
    // Arguments and variables may hold relative paths.
    if (has_relative_paths_ || !compiler_variables().empty()) parts.push_back(fs::current_path());
    return join(parts, "\n");
  }

  BuildInputs build(const fs::path& file) const {
    compilation_.tell(text("Compiling {} for {}", names(), name_of(compilation_.target)));
    BuildInputs inputs;
    auto folders =
        std::async(std::launch::async, &Builder::search_folders, this, file.parent_path());
    Command linker = plan_.link;
    std::deque<std::future<std::vector<fs::path>>> compilers;
    const auto wait_for_first = [&] {
      for (fs::path& input : compilers.front().get()) inputs.read.push_back(std::move(input));
      compilers.pop_front();
    };
    for (const fs::path& source : sources_) {
      if (compilers.size() == most_compilers) wait_for_first();
      const std::string stem = file.parent_path() / text("unit{}", &source - sources_.data());
      compilers.push_back(std::async(std::launch::async, &Builder::compile, this, source, stem));
      linker.push_back(stem + ".o");
    }
    while (!compilers.empty()) wait_for_first();
    // Before the files that are no C++ join the list.
    inputs.searched = paths_searched(inputs.read, folders.get(), all_words());
    if (is_for_host()) inputs.read.emplace_back(plan_.compile.front());
    for (const fs::path& response : response_files_in(all_words())) inputs.read.push_back(response);

    std::istringstream opened(link(linker, file));
    for (std::string line; std::getline(opened, line);) {
      const fs::path& library = inputs.read.emplace_back(line);
      // A new library can shadow an old one, as a header can.
      for (const fs::path folder : plan_.library_folders) {
        for (const char* extension : {".so", ".a"})
          inputs.searched.push_back((folder / library.filename()).replace_extension(extension));
      }
    }
    return inputs;
  }

  OwnFiles own_files() const {
    OwnFiles own{.include_folders = include_folders_};
    for (const fs::path& source : sources_) {
      Command command = bare_compiler();
      append(command, Command{standard_, "-MM", "-MT", "unit", "-x", "c++", source});
      const Finished finished = run(command);
      require_success(finished, "compile");
      for (const fs::path& file : prerequisites_in(finished.out))
        own.files.push_back(fs::absolute(file));
    }
    return own;
  }

 private:
  bool is_for_host() const { return compilation_.target == WARPCHECK_TARGET_HOST; }
  std::string names() const { return join(compilation_.sources); }

  Command all_words() const {
    Command words = plan_.compile;
    append(words, plan_.link);
    append(words, plan_.libraries);
    append(words, compiler_variables());
    return words;
  }

  // Without the rewriter that stands in front of it on the host.
  Command bare_compiler() const {
    return {plan_.compile.begin() + (is_for_host() ? 1 : 0), plan_.compile.end()};
  }

  // For headers. The compiler is asked, since flags, variables and its own defaults all add some.
  std::vector<fs::path> search_folders(const fs::path& work) const {
    const std::string empty = work / "empty.cpp";
    write_file(empty, "");
    Command command = bare_compiler();
    command.push_back(standard_);
    append(command, is_for_host() ? Command{"-v", "-E"} : Command{"-Xcompiler=-v", "-c"});
    append(command, Command{"-o", work / "empty.out", empty});
    // It lists the folders before it reads any file, so it does not matter if it then fails.
    return search_folders_in(run_program(command, {"LC_ALL=C"}).err);
  }

  void add_source(const std::string& name) {
    const fs::path source = checked_source(name);
    if (std::none_of(sources_.begin(), sources_.end(),
                     [&](const fs::path& known) { return fs::equivalent(known, source); })) {
      sources_.push_back(source);
    }
  }

  // The names of those of warpcheck's public headers that a file includes. The compiler is asked,
  // since that may come through other headers or depend on macros.
  std::set<std::string> public_headers_in(const std::string& unit) const {
    Command command = bare_compiler();
    append(command, Command{standard_, "-M", "-MT", "unit", unit});
    std::set<std::string> names;
    // If this fails, so does the compilation, which says why.
    for (const fs::path& header : prerequisites_in(run_program(command).out)) {
      const fs::path ours = compilation_.prefix / "include/warpcheck" / header.filename();
      std::error_code ignored;
      if (fs::equivalent(header, ours, ignored)) names.insert(header.filename());
    }
    return names;
  }

  // What a file needs beyond the plan. One with an operation is C++20, and if it has no subject it
  // gets exact arithmetic, whatever the kernels are built with.
  Command options_for(const std::string& unit) const {
    if (compilation_.is_extension || (is_for_host() && standard_ == "-std=c++20"))
      return {standard_};
    const std::set<std::string> headers = public_headers_in(unit);
    if (!headers.contains("operation.hpp") && !headers.contains("array.hpp")) return {standard_};
    Command options = {"-std=c++20"};
    if (!is_for_host() && headers.contains("operation.hpp") && !headers.contains("subject.hpp"))
      append(options, recipe::oracle);
    return options;
  }

  // nvcc hands its arguments to a shell, so the source's name and the description go in a file.
  std::vector<fs::path> compile(const fs::path& source, const std::string& stem) const {
    const std::string unit = stem + (source.extension() == ".cu" ? ".cu" : ".cpp");
    write_file(unit, text("#define WARPCHECK_BUILD {}\n#include \"{}\"\n",
                          string_literal(plan_.description), source.string()));
    Command options = options_for(unit);
    // It holds no kernel, and most of the time would go to PyTorch's templates.
    const bool is_binding = compilation_.is_extension && source.extension() != ".cu";
    append(options,
           Command{"-MD", "-MT", "unit", "-MF", stem + ".d", "-o", stem + ".o", "-c", unit});
    Command command = plan_.compile;
    append(command, options);
    if (is_binding) append(command, Command{"-O0", "-fno-sanitize=all"});
    Finished finished = run(command);
    if (finished.code != 0 && is_for_host() && !compilation_.is_strict && nvcc_accepts(options)) {
      command.insert(command.begin() + 1, "--lenient");
      finished = run(command);
      if (finished.code == 0)
        finished.err +=
            text("{} has code that only nvcc takes. A case that runs it is unsupported\n",
                 source.filename().string());
    }
    require_success(finished, "compile", unit);
    std::vector<fs::path> inputs = prerequisites_in(read_file(stem + ".d", 1 << 30));
    inputs.push_back(source);
    return inputs;
  }

  // This tells what the host target lacks from a mistake in the file.
  bool nvcc_accepts(const Command& options) const try {
    Command arguments = with_response_files_expanded(compilation_.arguments);
    const std::string help = run_program({nvcc_, "--help"}).out;
    // The emulated device's, and not that of any GPU that this machine has.
    // -arch=sm_90a would also make PTX for plain sm_90, which has no wgmma.
    if (!Flags(arguments, help).chooses_architecture()) {
      arguments.emplace_back("-gencode=arch=compute_90a,code=sm_90a");
    }
    Command command = plan_for_cuda(compilation_, Flags(arguments, help), nvcc_).compile;
    append(command, options);
    return run(command).code == 0;
  } catch (const UsageError&) {
    return false;  // It cannot even be given these arguments.
  }

  // Returns the files that the linker has opened, one on each line.
  std::string link(Command command, const fs::path& file) const {
    command.insert(command.begin() + 1, {"-o", file});
    Command libraries = plan_.libraries;
    const auto run_linker = [&](const Command& more) {
      Command whole = command;
      append(whole, more);
      append(whole, libraries);
      return run(whole);
    };
    Finished finished = run_linker(is_for_host() ? Command{"-Wl,--no-demangle"} : Command{});
    if (finished.code != 0 && is_for_host()) {
      std::set<std::string> of_cuda;
      for (const std::string& symbol : undefined_symbols(finished.err)) {
        if (is_function_of_cuda(symbol)) of_cuda.insert(symbol);
        // The interpreter has these, and need not have a library to link to.
        if (compilation_.is_extension && (symbol.starts_with("Py") || symbol.starts_with("_Py")))
          libraries.push_back("-Wl,--ignore-unresolved-symbol=" + symbol);
      }
      const std::string stand_ins = file.parent_path() / "stand_ins.cpp";
      write_file(stand_ins, stand_ins_for(of_cuda));
      finished = run_linker({"-fPIC", "-fvisibility=hidden", "-std=c++17", stand_ins});
    }
    require_success(finished, "link");
    return std::move(finished.out);
  }

  // Messages are read in English, and shared libraries are found again where they were linked.
  Finished run(const Command& command) const {
    return run_program(command, {"LC_ALL=C", "LD_RUN_PATH=" + join(plan_.library_folders, ":")});
  }

  void require_success(const Finished& finished, const char* step,
                       const std::string& unit = "") const {
    const std::string cause =
        finished.code == 0
            ? ""
            : cause_of_failure(finished.err, compilation_.target, compilation_.is_extension);
    const std::scoped_lock lock(telling_);
    // Its hundreds of lines would only hide the cause.
    std::istringstream lines(cause == extension_as_plugin ? "" : finished.err);
    for (std::string line; std::getline(lines, line);) {
      if (unit.empty() || line.find(unit) == line.npos) compilation_.tell(line);
    }
    if (finished.code == 0) return;
    throw UsageError(
        text("cannot {} {} for {}: {}", step, names(), name_of(compilation_.target), cause));
  }

  const Compilation& compilation_;
  std::vector<fs::path> sources_;
  std::vector<fs::path> include_folders_;
  std::string nvcc_;
  Plan plan_;
  mutable std::mutex telling_;
  std::string standard_;
  bool has_relative_paths_ = false;
};

}  // namespace

fs::path compile_plugin(const Compilation& compilation) {
  const fs::path header = compilation.prefix / "include/warpcheck/subject.hpp";
  if (!fs::exists(header)) {
    throw UsageError(header.string() + " is missing: keep bin, include and lib together");
  }
  const Builder builder(compilation);
  return cached(compilation.cache, builder.key(), builder.file_name(),
                [&](const fs::path& file) { return builder.build(file); });
}

OwnFiles own_files_of(const Compilation& compilation) { return Builder(compilation).own_files(); }

}  // namespace warpcheck
