// One subject's corpus: a folder of case files named by their content, which shards share.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "fuzz/slice.hpp"

namespace warpcheck {

class Corpus {
 public:
  // The subject and the domain must outlive it.
  Corpus(std::filesystem::path folder, const LoadedSubject& subject, const Domain& domain,
         WarpcheckTarget target);

  // Takes in the files that it has not seen. Returns a remark on each that it cannot read.
  std::vector<std::string> scan();
  // Writes a case from elsewhere, for `scan` to find.
  void import(const Case& c) const;

  // Lends cases that have not run, the cheapest first.
  std::vector<std::string> take_untried();
  void give_back(const std::vector<std::string>& untried, std::size_t tried);
  bool has_untried() const { return !untried_.empty(); }

  void add(Discovery discovery);
  // The cases that hold some feature's highest level.
  std::vector<Discovery> best();
  // Writes those of them that have no file yet.
  void save();
  // Removes the files of cases that have run and add nothing. Returns how many.
  std::int64_t minimize();

  std::int64_t features() const { return reached_.size(); }
  std::int64_t files() const { return std::ssize(files_); }

 private:
  void drop_overtaken();

  std::filesystem::path folder_;
  const LoadedSubject& subject_;
  const Domain& domain_;
  WarpcheckTarget target_;
  FeatureMap reached_;
  std::map<std::string, Discovery> best_;  // By file name, like the sets below.
  std::set<std::string> files_;
  std::set<std::string> needless_;
  std::multimap<double, std::string> untried_;  // By cost.
};

}  // namespace warpcheck
