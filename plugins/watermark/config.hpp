// The watermark's options, and how they come to name one dataset's columns.
#pragma once

#include <weir/stage.hpp>

#include "plugins/lib/scratch/expression.hpp"

namespace weir::watermark {

std::vector<Option> watermark_options();
void validate_options(const Json& options);
DetectorPlan plan_watermark(const Json& options, const Dataset& dataset, const Catalog& catalog);

// From the options that `plan_watermark` gave. Names are exact, and "" means absent.
struct Config {
  explicit Config(const Setup& setup);
  explicit Config(const Json& options);

  Column column;
  std::string lookback;
  std::optional<std::string> start_at;
  std::optional<std::chrono::microseconds> find_deletes;
  std::string change_table;
  std::string sequence;
  std::string from;
  std::string soft_delete;
  std::string before_image;
  bool pairs_images;  // A before image has the sequence of its update.
  std::string incidental_prefix;
  Expression::Types types{};
  int32_t rounding = WEIR_ROUND_NEVER;

  // With a change table: what to read of it, and the dataset's columns, each with its name there.
  Schema change_columns;
  Schema data_columns;
  std::vector<std::string> names_in_change_table;
};

}  // namespace weir::watermark
