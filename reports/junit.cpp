#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include <sstream>

#include "core/json.hpp"
#include "core/text.hpp"
#include "reports/files.hpp"
#include "reports/terminal.hpp"

namespace warpcheck {
namespace {

// XML cannot hold bytes that are not UTF-8, and writing JSON replaces them.
std::string as_utf8(const std::string& raw) { return parse_json(to_text(Json(raw), -1)); }

std::string as_attribute(const std::string& raw) { return as_utf8(printable(raw)); }

}  // namespace

std::string to_junit_report(const RunResult& run) {
  const std::string where = where_of(run.target, run.environment);
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  suite.append_attribute("name") = "warpcheck";
  suite.append_attribute("tests") = run.subjects.size();
  for (const char* total : {"failures", "errors", "skipped"}) suite.append_attribute(total) = 0;

  for (const SubjectResult& result : run.subjects) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = text("warpcheck.{}", name_of(run.target)).c_str();
    test.append_attribute("name") = as_attribute(result.subject->name).c_str();
    test.append_attribute("time") = text("{:.3f}", result.seconds).c_str();
    const auto mark = [&](const char* element, const char* total, const std::string& message) {
      suite.attribute(total) = suite.attribute(total).as_int() + 1;
      pugi::xml_node node = test.append_child(element);
      node.append_attribute("message") = as_attribute(message).c_str();
      return node;
    };
    const std::string report = as_utf8(result_to_text(result, where));
    if (!result.findings.empty()) {
      const Finding& first = result.findings.front();
      const std::string& property = name_of(first.outcome.property);
      pugi::xml_node node =
          mark("failure", "failures", property + ": " + describe(first.c, result.subject->domain));
      node.append_attribute("type") = property.c_str();
      node.text() = report.c_str();
      continue;
    }
    if (!result.error.empty()) {
      mark("error", "errors", result.error);
    } else if (!result.skipped.empty()) {
      mark("skipped", "skipped", result.skipped);
    }
    test.append_child("system-out").text() = report.c_str();
  }
  std::ostringstream xml;
  document.save(xml, "  ");
  return xml.str();
}

}  // namespace warpcheck
