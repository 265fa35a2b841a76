// Turns the records of load and change files into the rows of a feed.
#pragma once

#include <weir/rejection.hpp>

#include "plugins/replicate/table_shape.hpp"

namespace weir::replicate {

// What a change file's header columns say of one record.
struct Change {
  char operation = 0;  // I, U, D, B for a before image, T for a truncate; 0 in a load.
  std::string_view sequence;
  std::string_view time;
};

Change change_of(const files::Record& record, const FileShape& shape, const std::string& file_name);

class FeedWriter {
 public:
  // Of the `described` columns, it leaves out those that the selection does not want. A plain one has no
  // change columns.
  FeedWriter(const Selection& wanted, Schema described, const Settings& settings, Context context, Output out,
             bool plain = false);

  // Before a file's records. It emits the schema, if that is new.
  void start(const FileShape& shape, std::string file_name);
  std::vector<std::optional<std::string>> key_of(const files::Record& record) const;
  void write(const files::Record& record, const Change& change = {}, const BeforeImage* before = nullptr);
  void flush();

 private:
  void write_value(size_t column, std::optional<std::string_view> text);
  void write_unchanged_marks(size_t column, const files::Record& record, const Change& change);

  const Selection& wanted_;
  Schema described_;
  const Settings& settings_;
  Context context_;
  Output out_;
  bool plain_;

  Schema schema_;
  std::optional<RowWriter> rows_;
  // Of the file under way.
  std::string file_name_;
  std::vector<size_t> places_;
  std::vector<size_t> key_places_;
  std::vector<size_t> marked_places_;
  std::optional<size_t> mask_place_;
};

}  // namespace weir::replicate
