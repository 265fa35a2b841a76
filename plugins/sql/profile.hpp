// The transform behind `weir profile`: it takes in a table, and gives a row of statistics for each column.
#pragma once

#include <weir/stage.hpp>

#include "plugins/lib/scratch/duck.hpp"

namespace weir::sql {

class Profile : public Transform {
 public:
  static About about() {
    return {.name = "profile", .summary = "Replaces a dataset with statistics of its columns"};
  }
  explicit Profile(const Setup& setup) : scratch_(setup.context) {}

  void cancel() noexcept override { scratch_.cancel(); }

 private:
  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override;
  void on_rows(const Batch& batch, const Output& out) override;
  void on_other(const Event& event, const Output& out) override;
  void on_checkpoint(Event& /*event*/, const Output& out) override { report(out); }
  void report(const Output& out);

  duck::Scratch scratch_;
  Schema schema_;
  std::unique_ptr<duck::Appender> rows_;
};

}  // namespace weir::sql
