// A rule of plugin.h, and the way to find out whether a plugin keeps it.
#pragma once

#include "tools/conformance/subject.hpp"

namespace weir::conformance {

struct Check {
  std::string name;  // Scripts go by it, so it never changes. Its first word says which components it is for.
  void (*run)(Subject&);
  std::string requirement;

  // The kind 0 stands for the library as a whole.
  bool applies_to(int32_t kind) const {
    const std::string topic = name.substr(0, name.find('.'));
    if (kind == 0 || topic == "library") return kind == 0 && topic == "library";
    if (topic == "stage") return kind == WEIR_DETECTOR || kind == WEIR_TRANSFORM;
    return topic == core::kind_name(kind) || topic == "options" || topic == "abi" || topic == "data";
  }
};

std::vector<Check> library_checks();
std::vector<Check> component_checks();
std::vector<Check> source_checks();
std::vector<Check> log_checks();
std::vector<Check> stage_checks();
std::vector<Check> target_checks();
std::vector<Check> commit_checks();

// Puts a component to its usual work, shows each batch that it gives, and closes it.
void exercise_source(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit);
void exercise_stage(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit);
void exercise_target(Subject& subject, const core::Cancellation& cancellation, const BatchVisitor& visit);

}  // namespace weir::conformance
