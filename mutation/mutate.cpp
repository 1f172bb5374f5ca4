#include "mutation/mutate.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <mutex>

#include "cases/search/dice.hpp"
#include "findings/confirmation.hpp"
#include "runs/subject_run.hpp"
#include "runs/sufficiency.hpp"
#include "support/shared_memory.hpp"
#include "support/text.hpp"

namespace warpcheck::mutation {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = fs::temp_directory_path() / "warpcheck-mutants-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw UsageError(text("cannot make {}", printable(name)));
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

bool lies_in(const Mutant& mutant, const std::string& place) {
  int first = 1, last = 1 << 30;
  const std::size_t colon = place.rfind(':');
  const int numbers =
      colon == place.npos ? 0 : std::sscanf(place.c_str() + colon, ":%d-%d", &first, &last);
  const fs::path file = numbers > 0 ? place.substr(0, colon) : place;
  const std::string whole = (fs::absolute(file) / "").lexically_normal();
  const bool is_in_file =
      (mutant.file + "/").starts_with(whole) || mutant.file.ends_with("/" + file.string());
  return is_in_file && mutant.line >= first && mutant.line <= (numbers == 1 ? first : last);
}

std::set<int> mutants_in(const std::vector<Mutant>& mutants,
                         const std::vector<std::string>& places) {
  std::set<int> chosen;
  for (const std::string& place : places) {
    bool has_any = false;
    for (int i = 0; i < std::ssize(mutants); ++i) {
      if (!lies_in(mutants[i], place)) continue;
      chosen.insert(i);
      has_any = true;
    }
    if (!has_any)
      throw UsageError(text("--only {}: there is no device code to change", printable(place)));
  }
  for (int i = 0; places.empty() && i < std::ssize(mutants); ++i) chosen.insert(i);
  return chosen;
}

class Trials {
 public:
  Trials(const Compilation& sources, const Setup& setup, double timeout,
         const CommonOptions& common, const CheckOptions& search, const Options& options,
         const Observer& observer)
      : sources_(sources),
        setup_(setup),
        timeout_(timeout),
        common_(common),
        search_(search),
        options_(options),
        observer_(observer),
        planter_(for_target(sources, WARPCHECK_TARGET_HOST)) {}

  Result run() {
    observer_.on_start();
    const std::vector<int> mutants = build_for_host();
    if (mutants.empty())
      throw UsageError(join(sources_.sources) + ": there is no device code to change");
    for (Build& build : builds_) learn_what_subjects_reach(build);
    for (const int mutant : mutants) fates_[mutant].mutant = planter_.mutants()[mutant];
    for_each_of(mutants, "host", [&](int mutant) { return try_on_host(mutant); });
    if (setup_.target == WARPCHECK_TARGET_CUDA) try_the_rest_on_gpu(mutants);

    Result result{setup_.target, search_.seed, {}, {notes_.begin(), notes_.end()}};
    for (const auto& [mutant, fate] : fates_) result.fates.push_back(fate);
    std::ranges::stable_sort(result.fates, {}, [](const Fate& fate) {
      return std::tie(fate.mutant.file, fate.mutant.line, fate.mutant.column);
    });
    return result;
  }

 private:
  static Compilation for_target(Compilation compilation, WarpcheckTarget target) {
    compilation.target = target;
    return compilation;
  }

  struct Build {
    fs::path plugin;
    std::map<int, std::vector<std::string>> reaching;  // The subjects whose cases reach each site.
  };

  // Returns the mutants to try. Only a build shows which of those in the text are in the plug-in.
  std::vector<int> build_for_host() {
    // The time to compile a function grows faster than its size.
    constexpr std::size_t most_in_a_build = 150;
    const std::set<int> candidates = mutants_in(planter_.mutants(), options_.only);
    std::vector<int> order(candidates.begin(), candidates.end()), mutants;
    if (options_.most_mutants) Dice(rc::Random(search_.seed)).shuffle(order);
    const std::size_t wanted =
        std::min<std::size_t>(order.size(), options_.most_mutants.value_or(1 << 30));
    for (auto next = order.begin(); next != order.end() && mutants.size() < wanted;) {
      const auto end =
          next + std::min<std::size_t>({most_in_a_build, 4 * wanted, order.end() - next + 0UL});
      observer_.on_news(text("Compiling mutants {} to {} of {}", next - order.begin() + 1,
                             end - order.begin(), order.size()));
      const fs::path plugin = compile_with({next, end});
      const std::set<int> built = Planter::built_into(plugin);
      if (!built.empty()) builds_.push_back({plugin});
      for (; next != end; ++next) {
        if (!built.contains(*next) || mutants.size() == wanted) continue;
        mutants.push_back(*next);
        build_of_[*next] = &builds_.back();
      }
    }
    if (refused_ > 0) notes_.insert(text("{} mutants did not compile, and are left out", refused_));
    return mutants;
  }

  // With those of the mutants that compile.
  fs::path compile_with(std::set<int> mutants) {
    const fs::path folder = folder_.path / text("from-{}", *mutants.begin());
    for (;;) {
      std::vector<std::string> messages;
      Compilation compilation = planter_.plant_all(mutants, folder);
      compilation.is_strict = is_strict_;
      compilation.tell = [&](const std::string& line) { messages.push_back(line); };
      try {
        return compile_plugin(compilation);
      } catch (const UsageError&) {
        const std::set<int> blamed = planter_.blamed_by(messages);
        const auto dropped =
            std::erase_if(mutants, [&](int each) { return blamed.contains(each); });
        refused_ += dropped;
        if (dropped > 0) continue;
        // This reports a mistake of the user's own, in the user's own files.
        compile_plugin(for_target(sources_, WARPCHECK_TARGET_HOST));
        if (!std::exchange(is_strict_, false)) throw;
      }
    }
  }

  Setup setup_with(WarpcheckTarget target, const fs::path& plugin, int switchboard = -1) const {
    Setup setup = setup_;
    setup.target = target;
    setup.plugins.push_back(plugin);
    setup.variables[switchboard_variable] = text("{}", switchboard);
    return setup;
  }

  // A plug-in's constructors run as it is loaded, so one supervisor is made at a time.
  std::unique_ptr<Supervisor> supervisor_for(const Setup& setup) {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<Supervisor>(setup, timeout_);
  }

  // The cases of `check`, up to the first that fails. On a GPU, which others may be using, a
  // timeout or a lack of memory must recur, as in `check`.
  Batch search(Supervisor& supervisor, const std::string& name) const {
    const LoadedSubject& subject = supervisor.catalog.subject(name);
    const std::int64_t total = search_.cases.value_or(default_cases(supervisor.setup.target));
    GeneratedCases cases{.options = {common_.properties},
                         .settings = search_.settings,
                         .seed = search_.seed,
                         .count = total,
                         .seconds = 1e18,
                         .expected = common_.accepted.entries_for(subject)};
    const Expectations accepted(cases.expected, subject.domain);
    for (Counts earlier;; cases.count = total - cases.first) {
      Batch batch = supervisor.run(subject, cases);
      batch.counts.add(earlier);
      if (!batch.last.failed() || supervisor.setup.target == WARPCHECK_TARGET_HOST) return batch;
      const Case c =
          Generator(subject, narrowed(subject, cases.settings), supervisor.device(), cases.seed)
              .at(batch.index);
      const Attempt attempt{.c = c, .options = accepted.going_past(c, cases.options)};
      if (confirmed(supervisor, subject, accepted, attempt, batch).last.failed()) return batch;
      earlier = batch.counts;
      cases.first = batch.index + 1;
    }
  }

  void require_pass(Supervisor& supervisor, const std::string& name) const {
    observer_.on_activity(name, "running it with no mutant");
    const Batch batch = search(supervisor, name);
    const char* target = name_of(supervisor.setup.target);
    if (batch.last.failed()) {
      throw UsageError(text("{} fails on {} with no mutant ({}): `check --seed {}` shows how", name,
                            target, name_of(batch.last.failure.property), search_.seed));
    }
    if (const auto reason = why_too_few_judged(batch.counts, 0))
      throw UsageError(text("{} on {}: {}", name, target, *reason));
  }

  void learn_what_subjects_reach(Build& build) {
    const SharedMemory<Switchboard> board;
    Supervisor supervisor(setup_with(WARPCHECK_TARGET_HOST, build.plugin, board.id()), timeout_);
    const std::vector<const LoadedSubject*> subjects =
        select_subjects(supervisor, search_.subjects);
    require_settings(subjects, search_.settings, !search_.subjects.empty());
    for (const LoadedSubject* subject : subjects) {
      if (subject->abi->unavailable != nullptr ||
          narrowed(*subject, search_.settings).why_empty()) {
        notes_.insert(subject->name + " has no case on host, and is left out");
        continue;
      }
      require_pass(supervisor, subject->name);
      if (&build == &builds_.front()) subjects_.push_back(subject->name);
      for (int site = 1; site < Switchboard::most_sites; ++site) {
        if (std::exchange(board->was_reached[site], 0) != 0)
          build.reaching[site].push_back(subject->name);
      }
    }
  }

  // `otherwise` stands if no subject fails.
  Fate first_failure(Supervisor& supervisor, const std::vector<std::string>& subjects,
                     Fate otherwise) const {
    for (const std::string& name : subjects) {
      const Batch batch = search(supervisor, name);
      if (!batch.last.failed()) continue;
      return {otherwise.mutant,
              Fate::caught,
              name,
              name_of(batch.last.failure.property),
              name_of(supervisor.setup.target),
              batch.index + 1};
    }
    return otherwise;
  }

  Fate try_on_host(int number) {
    const Mutant& mutant = planter_.mutants()[number];
    const Build& build = *build_of_.at(number);
    if (!build.reaching.contains(mutant.site)) return {mutant};
    const SharedMemory<Switchboard> board;
    board->site = mutant.site;
    board->mutant = number;
    const auto supervisor =
        supervisor_for(setup_with(WARPCHECK_TARGET_HOST, build.plugin, board.id()));
    return first_failure(*supervisor, build.reaching.at(mutant.site), {mutant, Fate::survived});
  }

  // A GPU takes larger cases, and runs the code that nvcc makes. Each mutant is a build of its own.
  void try_the_rest_on_gpu(std::vector<int> mutants) {
    std::erase_if(mutants, [&](int mutant) {
      return fates_.at(mutant).kind == Fate::caught || fates_.at(mutant).mutant.may_loop;
    });
    if (mutants.empty()) return;
    {
      Supervisor supervisor(setup_with(WARPCHECK_TARGET_CUDA, compile_plugin(sources_)), timeout_);
      for (const std::string& name : subjects_) require_pass(supervisor, name);
    }
    std::mutex gpu;
    for_each_of(mutants, "cuda", [&](int mutant) {
      Compilation compilation = planter_.plant_one(mutant, folder_.path / text("{}", mutant));
      compilation.target = WARPCHECK_TARGET_CUDA;
      compilation.tell = [](const std::string&) {};
      fs::path plugin;
      try {
        plugin = compile_plugin(compilation);
      } catch (const UsageError& error) {
        const std::scoped_lock lock(mutex_);
        notes_.insert(text("a mutant ran on host only: {}", error.what()));
        return fates_.at(mutant);
      }
      const std::scoped_lock lock(gpu);
      return first_failure(*supervisor_for(setup_with(WARPCHECK_TARGET_CUDA, plugin)), subjects_,
                           fates_.at(mutant));
    });
  }

  void for_each_of(const std::vector<int>& mutants, const char* target,
                   const std::function<Fate(int)>& try_one) {
    constexpr std::size_t bar_width = 30;
    std::atomic<std::size_t> next = 0;
    std::size_t done = 0, left_alive = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < mutants.size(); i = next++) {
        Fate fate = try_one(mutants[i]);
        const std::scoped_lock lock(mutex_);
        left_alive += fate.kind == Fate::caught ? 0 : 1;
        fates_.at(mutants[i]) = std::move(fate);
        const std::string bar(++done * bar_width / mutants.size(), '#');
        observer_.on_status(text("[{:<{}}] {}/{} mutants on {}, {} not caught", bar, bar_width,
                                 done, mutants.size(), target, left_alive));
      }
    };
    std::vector<std::future<void>> jobs(options_.jobs);
    for (std::future<void>& job : jobs) job = std::async(std::launch::async, work);
    try {
      for (std::future<void>& job : jobs) job.get();
    } catch (...) {
      next = mutants.size();
      throw;
    }
  }

  const Compilation& sources_;
  const Setup& setup_;
  const double timeout_;
  const CommonOptions& common_;
  const CheckOptions& search_;
  const Options& options_;
  const Observer& observer_;
  const Planter planter_;
  const TemporaryFolder folder_;

  std::deque<Build> builds_;
  std::map<int, const Build*> build_of_;  // Each mutant.
  bool is_strict_ = true;                 // Until the user's own code has needed more.
  std::size_t refused_ = 0;
  std::vector<std::string> subjects_;
  std::mutex mutex_;
  std::map<int, Fate> fates_;
  std::set<std::string> notes_;
};

}  // namespace

Result mutate(const Compilation& sources, const Setup& setup, double timeout,
              const CommonOptions& common, const CheckOptions& search, const Options& options,
              const Observer& observer) {
  return Trials(sources, setup, timeout, common, search, options, observer).run();
}

}  // namespace warpcheck::mutation
