// A rule of plugin.h, and the way to find out whether a plugin keeps it.
#pragma once

#include <set>

#include "tools/conformance/subject.hpp"

namespace weir::conformance {

struct Check {
  static constexpr int32_t whole_library = 0;

  std::string name;  // Scripts go by it, so it never changes.
  std::string requirement;
  std::set<int32_t> kinds;
  void (*run)(Subject&);
};

std::vector<Check> library_checks();
std::vector<Check> component_checks();
std::vector<Check> source_checks();
std::vector<Check> stage_checks();
std::vector<Check> target_checks();
std::vector<Check> commit_checks();

// Puts a component to its usual work, shows each batch that it gives, and closes it.
void exercise_source(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit);
void exercise_stage(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit);
void exercise_target(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit);

}  // namespace weir::conformance
