// Replicate's folders: schema.table for a full load, schema.table__ct for changes, and the control tables.
#pragma once

#include <weir/dataset.hpp>

#include "plugins/lib/formats/input.hpp"
#include "plugins/replicate/settings.hpp"

namespace weir::replicate {

// A data file and its .dfm, either of which may come first.
struct Delivery {
  std::string name;  // Without extensions.
  std::optional<files::File> data;
  std::optional<files::File> dfm;
  bool is_complete = false;

  std::vector<files::File> files() const;
  // Of the later one, in microseconds.
  int64_t modified() const;
};

class Folders {
 public:
  Folders(files::Store& store, std::string url, const Settings& settings);

  std::vector<Dataset> tables() const;
  // These are as they are now, and in the order in which they were written.
  std::vector<Delivery> loads(const Selection& table) const { return deliveries(folder_of(table)); }
  std::vector<Delivery> changes(const Selection& table) const {
    return deliveries(folder_of(table) + settings_.suffix);
  }
  // Nothing if the task does not write that table.
  std::optional<std::vector<Delivery>> control(std::string_view table) const;

 private:
  static std::string folder_of(const Selection& table) {
    return Dataset(table.schema_name, table.name).full_name();
  }
  std::vector<Delivery> deliveries(const std::string& folder) const;

  files::Store& store_;
  std::string url_;
  const Settings& settings_;
  std::vector<std::string> names_;
};

}  // namespace weir::replicate
