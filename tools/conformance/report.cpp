#include "tools/conformance/report.hpp"

#include <format>

#include "core/support/log.hpp"

namespace weir::conformance {
namespace {

std::string xml_attribute(const std::string& text) {
  std::string escaped;
  for (const char c : core::one_line(text))
    escaped += std::string_view("<>&\"").find(c) != std::string_view::npos
                   ? std::format("&#{};", static_cast<int>(c))
                   : std::string{c};
  return '"' + escaped + '"';
}

ptrdiff_t count_of(const std::vector<Result>& results, const char* status) {
  return std::ranges::count(results, status, &Result::status);
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(Result, component, name, requirement, status, detail,
                                                  seconds)

std::string result_text(const Result& result) {
  const std::string line =
      std::format("{:<10}{}: {}", result.status, core::one_line(result.component), result.name);
  if (!result.is_bad())
    return line + (result.detail.empty() ? "" : " (" + core::one_line(result.detail) + ")") + "\n";
  return std::format("{}\n          required: {}\n          found: {}\n", line, result.requirement,
                     core::one_line(result.detail));
}

std::string summary_text(const std::vector<Result>& results, uint64_t seed) {
  return std::format("{} passed, {} skipped, {} failed, with --seed {}\n", count_of(results, "passed"),
                     count_of(results, "skipped"), std::ranges::count_if(results, &Result::is_bad), seed);
}

Json results_json(const std::vector<Result>& results, uint64_t seed) {
  return {{"status", std::ranges::any_of(results, &Result::is_bad) ? "failed" : "ok"},
          {"seed", seed},
          {"checks", results}};
}

std::string results_junit(const std::vector<Result>& results) {
  std::string xml = std::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"weir-conformance\" tests=\"{}\" "
      "failures=\"{}\" skipped=\"{}\">\n",
      results.size(), std::ranges::count_if(results, &Result::is_bad), count_of(results, "skipped"));
  for (const Result& one : results) {
    xml += std::format(R"(  <testcase classname={} name={} time="{:.3f}">)", xml_attribute(one.component),
                       xml_attribute(one.name), one.seconds);
    if (one.is_bad())
      xml += std::format("<failure type={} message={}/>", xml_attribute(one.status),
                         xml_attribute(one.requirement + " Found: " + one.detail));
    if (one.status == "skipped") xml += std::format("<skipped message={}/>", xml_attribute(one.detail));
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>\n";
}

}  // namespace weir::conformance
