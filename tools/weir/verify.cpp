// verify: compares source and target, and mends the target.
#include "core/engine/verification.hpp"
#include "core/report/progress.hpp"
#include "core/report/verify_report.hpp"
#include "core/schedule/hand_over.hpp"
#include "core/support/log.hpp"
#include "tools/weir/command.hpp"

namespace weir::cli {
namespace {

struct Finding {
  Json entry;
  core::Filter filter;  // That names its dataset alone.
  bool shared = false;
  bool incomplete = false;
};

std::vector<Finding> compare_all(Invocation& invocation, const core::Filter& filter, size_t examples) {
  const auto session = invocation.open(invocation.manifest(), core::Access::read);
  if (!session->manifest().target.component->can_scan())
    throw core::Refusal("the " + session->manifest().target.component->title() +
                        " cannot read its tables back");
  auto plans = core::make_plan(*session, filter, true).datasets;
  core::apply_filter(plans, filter);
  if (plans.empty()) throw core::Refusal("the rules match no dataset");
  std::vector<Finding> findings;
  for (const core::DatasetPlan& plan : plans) {
    const std::string& source = plan.source->name;
    findings.push_back({core::verify_dataset(*session, plan, examples),
                        {.sources = source.empty() ? std::vector<std::string>() : std::vector{source},
                         .exactly = {plan.name}},
                        plan.shared,
                        !session->state_of(plan.name, source).incomplete_columns.empty()});
  }
  return findings;
}

// The datasets of one source are mended in one run, since they may share a position.
void repair(Invocation& invocation, const std::vector<Finding*>& findings) {
  core::Filter filter{.sources = findings.front()->filter.sources};
  for (const Finding* finding : findings) filter.exactly.merge(std::set(finding->filter.exactly));
  const auto session = invocation.open(invocation.manifest(), core::Access::write);
  const Json run = core::run_or_hand_over(*session, filter,
                                          {.reload = true,
                                           .repair = true,
                                           .force = invocation.has("force"),
                                           .show_progress = core::show_progress_bar});
  for (Finding* finding : findings) {
    const Json& datasets = run.at("datasets");
    const auto found = std::ranges::find_if(
        datasets, [&](const Json& one) { return finding->filter.exactly.contains(one.at("name")); });
    const Json result = found == datasets.end() ? Json{{"error", run.value("error", "it is gone")}}
                                                : found->value("sources", Json::array({*found})).front();
    if (result.contains("error")) {
      finding->entry.update({{"status", "failed"}, {"error", result.at("error")}});
      continue;
    }
    finding->entry["status"] = "repaired";
    for (const char* count : {"inserted", "updated", "deleted"})
      finding->entry["repair"][count] = result.at(count);
  }
}

void repair_all(Invocation& invocation, std::vector<Finding>& findings) {
  std::map<std::vector<std::string>, std::vector<Finding*>> by_source;
  for (Finding& finding : findings) {
    const Json& status = finding.entry.at("status");
    const auto leave = [&](const char* reason) {
      core::log(WEIR_LOG_WARNING,
                invocation.pipeline() + ": " + finding.entry.value("name", "") + ": " + reason);
    };
    const Json faults = finding.entry.value("history", Json::array());
    if (status == "different" && finding.shared) {
      leave("it shares its table, so only 'weir run --reload' can mend it");
    } else if (std::ranges::any_of(faults,
                                   [](const Json& fault) { return fault.at("repairable") == false; })) {
      // A repair would join those versions up by guessing their times.
      leave(
          "the source cannot tell what its past versions should be; correct them by hand, and repair again");
    } else if (status == "different" || (status == "ok" && finding.incomplete && !finding.shared)) {
      by_source[finding.filter.sources].push_back(&finding);
    }
  }
  for (const auto& [source, own] : by_source) repair(invocation, own);
}

}  // namespace

int verify_command(Invocation& invocation) {
  const auto examples = parse_number<uint32_t>(invocation.value("limit").value_or("10"));
  if (!examples) throw core::Refusal("--limit: expected a number of rows");
  auto findings = compare_all(invocation, invocation.filter(), *examples);
  if (invocation.has("repair")) repair_all(invocation, findings);

  Json verified{{"pipeline", invocation.pipeline()}, {"status", "ok"}, {"datasets", Json::array()}};
  for (const Finding& finding : findings) {
    const Json& status = finding.entry.at("status");
    if (status == "failed" || (status == "different" && verified.at("status") == "ok"))
      verified["status"] = status;
    verified["datasets"].push_back(finding.entry);
  }
  return invocation.finish(verified, core::verify_text(verified));
}

}  // namespace weir::cli
