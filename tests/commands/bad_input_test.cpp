// Each mistake gets one line that names the file and the cause, and exit code 2.
#include "tests/commands/program.hpp"

namespace warpcheck::cli_test {
namespace {

class BadInput : public Program {
 protected:
  void expect_bad_case(const std::string& content, const std::string& cause) const {
    SCOPED_TRACE(content.substr(0, 200));
    write("bad.json", content);
    expect_refusal("replay bad.json", {"bad.json", cause});
  }

  static std::string rmsnorm_with(const std::string& members) {
    return R"({"op": "rmsnorm_forward", "dims": {"N": 2, "H": 8}, )" + members + "}";
  }
};

TEST_F(BadInput, MalformedJson) {
  expect_bad_case("", "holds no case");
  expect_bad_case("{\"op\": \"cast\",\n\"dims\": }", "line 2");
  expect_bad_case(good_case.substr(0, 20), "JSON");
  expect_bad_case(std::string("\xFF\xFE{\0}\0", 6), "UTF-8");
  write("bad.jsonl", good_case + "\n{,}\n");
  expect_refusal("replay bad.jsonl", {"bad.jsonl:2", "at column 2"});
  expect_bad_case("[]", "must be an object");
  expect_bad_case(R"({"op": "cast", "dims": {"N": 1, "N": 2}})", "\"N\" appears twice");
}

TEST_F(BadInput, MissingOrImpossibleValues) {
  expect_bad_case(R"({"dims": {"N": 1}})", "'op' is missing");
  expect_bad_case(R"({"op": "cast"})", "'dims' is missing");
  expect_bad_case(R"({"op": "rmsnorm_forward", "dims": {"N": 1}})", "H is missing");
  expect_bad_case(R"({"op": "cast", "dims": {"N": -1}})", "N must be at least 0");
  expect_bad_case(R"({"op": "cast", "dims": {"N": 1.5}})", "N must be a whole number");
  expect_bad_case(rmsnorm_with(R"("format": 2)"), "format 2 is newer");
  expect_bad_case(rmsnorm_with(R"("dtypes": {"x": "e4m3"})"), "it takes f32, f16, bf16");
  expect_bad_case(rmsnorm_with(R"("tensors": {"x": {"order": [0, 0]}})"), "tensor x: order");
  expect_bad_case(rmsnorm_with(R"("tensors": {"x": {"low": 2, "high": 1}})"), "above high");
}

TEST_F(BadInput, AnIndexOutOfRange) {
  write("pages.json", R"({"op": "paged_attention", "tensors": {"page_table": {"values": [0, 7]}},
      "dims": {"B": 1, "Lq": 1, "Hq": 1, "Hkv": 1, "D": 2, "S": 4, "T": 2, "P": 3}})");
  expect_refusal("replay pages.json --load '" CONTROLS "' --subject control_paged_attention_online",
                 {"pages.json", "page_table: element 1 is 7, and must be from 0 to below P"});
}

TEST_F(BadInput, UnknownNamesGetTheNearestValidOne) {
  expect_bad_case(R"({"op": "csat", "dims": {}})", "'csat' (did you mean 'cast'?)");
  expect_bad_case(R"({"op": "cast", "dims": {"n": 1}})", "'n' (did you mean 'N'?)");
  for (const auto& [members, nearest] : std::vector<std::pair<std::string, std::string>>{
           {R"("dtype": {})", "dtypes"},
           {R"("subject": "rmsnorm_forwrd")", "rmsnorm_forward"},
           {R"("dtypes": {"x": "bf61"})", "bf16"},
           {R"("attrs": {"esp": 0})", "eps"},
           {R"("recipe": "unifrom")", "uniform"},
           {R"("tensors": {"gama": {}})", "gamma"},
           {R"("tensors": {"x": {"ofset": 1}})", "offset"}}) {
    expect_bad_case(rmsnorm_with(members), "did you mean '" + nearest + "'?");
  }
  expect_bad_case(R"({"op": "two\nlines", "dims": {}})", "two\\x0alines");
}

TEST_F(BadInput, CasesPastALimit) {
  expect_bad_case(R"({"op": "cast", "dims": {"N": 1e18}})", "limit");
  expect_bad_case(R"({"op": "rmsnorm_forward", "dims": {"N": 1e11, "H": 1e11}})", "limit of 2^38");
  expect_bad_case(rmsnorm_with(R"("tensors": {"x": {"step": 274877906944}})"), "limit of 2^38");
  expect_bad_case(std::string(500'000, '['), "limit of 16 levels");
  const std::string oversized = good_case + std::string(1 << 20, ' ');
  expect_bad_case(oversized, "limit of 1 MiB");
  write("long.jsonl", oversized);
  expect_refusal("replay long.jsonl", {"long.jsonl:1", "limit of 1 MiB"});
  fs::resize_file(folder / "long.jsonl", std::uintmax_t{1} << 30);
  expect_refusal("replay long.jsonl", {"long.jsonl", "limit of 256 MiB"});
}

TEST_F(BadInput, OneBadCaseStopsTheRunBeforeItStarts) {
  write("corpus/regressions/cases.jsonl", good_case + "\r\n\r\n{\"op\": \"cast\"}\r\n");
  expect_refusal("replay corpus", {"cases.jsonl:3", "'dims' is missing"});
  expect_refusal("check cast", {"cases.jsonl:3", "'dims' is missing"});
}

TEST_F(BadInput, MissingCases) {
  expect_refusal("replay absent.json", {"absent.json", "No such file"});
  fs::create_directory(folder / "empty");
  expect_refusal("replay empty", {"empty", "holds no case"});
}

TEST_F(BadInput, Plugins) {
  expect_refusal("check --load libabsent.so", {"libabsent.so", "no such plug-in"});
  write("libtext.so", "text");
  expect_refusal("check --load libtext.so", {"libtext.host.so is missing"});
  write("libtext.host.so", "text");
  expect_refusal("check --load libtext.so", {"libtext.so", "cannot load it"});
}

// Permissions would not stop root, but nobody can make a folder inside a file.
TEST_F(BadInput, UnwritablePlaces) {
  write("file", "");
  expect_refusal("check cast --out file/out", {"file/out", "Not a directory"});
  expect_refusal("check cast --json file/sub/run.json", {"file/sub", "Not a directory"});
  expect_refusal("check cast --junit file/sub/run.xml", {"file/sub", "Not a directory"});
  expect_refusal("list --json file/list.json", {"file/list.json", "Not a directory"});
  expect_refusal("check cast --json .", {"it is a folder"});
}

TEST_F(BadInput, Arguments) {
  expect_refusal("chekc", {"did you mean 'check'?"});
  expect_refusal("docter", {"did you mean 'doctor'?"});
  expect_refusal("list mine.cu", {"--load mine.cu"});
  expect_refusal("check csat", {"did you mean 'cast'?"});
  expect_refusal("check --sede 1", {"did you mean '--seed'?"});
  expect_refusal("check --target hots", {"did you mean 'host'?"});
  expect_refusal("check --property acuracy", {"did you mean 'accuracy'?"});
  expect_refusal("check --cases 0", {"--cases", "'0'"});
  expect_refusal("check --seed -1", {"--seed", "'-1'"});
  expect_refusal("check --time soon", {"--time", "soon"});
  expect_refusal("check --memory 8X", {"--memory", "x unit not recognized"});
  expect_refusal("check cast --set N", {"--set", "'N'"});
  expect_refusal("check cast --set n=1", {"--set", "did you mean 'N'?"});
  expect_refusal("check cast --set N=9..1", {"--set", "9..1"});
  expect_refusal("check sound --load libmine.so --set x=bf16", {"--set", "no case"});
  expect_refusal("replay", {"PATH"});
}

}  // namespace
}  // namespace warpcheck::cli_test
