// Reads the tables, views and queries of a DuckDB file.
#pragma once

#include <weir/source.hpp>

#include "plugins/duckdb/file.hpp"

namespace weir::duckdb {

class DuckdbSource : public Source {
 public:
  static About about();
  explicit DuckdbSource(const Setup& setup);

  std::vector<Dataset> list() override;
  Dataset describe(const Selection& wanted) override;
  void read(const Read& read, const Output& out) override;
  void cancel() noexcept override { file_.cancel(); }

 private:
  std::string relation(const Selection& wanted) const;

  Context context_;
  File file_;
  std::map<std::pair<std::string, std::string>, Dataset> listed_;
};

}  // namespace weir::duckdb
