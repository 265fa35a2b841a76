// Turns one table's row images into its feed.
#pragma once

#include <deque>

#include "plugins/lib/binlog/logged_value.hpp"
#include "plugins/lib/binlog/row_images.hpp"
#include "plugins/lib/capture/change_feed.hpp"

namespace weir::mysql {

class RowFeed {
 public:
  struct Source {
    size_t place;  // In a row image.
    LoggedValues values;
  };

  RowFeed(const Context& context, const Output& out, ZeroDates& zero_dates);

  // The first columns have a source each. The others are NULL.
  void set_columns(Schema columns, std::vector<Source> sources, bool is_keyless);
  bool has_columns() const { return feed_.has_columns(); }
  // Whether the images have all that it needs.
  bool can_take(const RowImages& rows) const;
  // Of the images' current row.
  void add(char operation, const RowImages& rows, const capture::Moment& moment);
  // The first part of a row's key, in its text form.
  std::string first_key(std::span<const Cell> image) const;

  void announce() { feed_.announce(); }
  void flush() { feed_.flush(); }

 private:
  void pick(std::span<const Cell> image, std::vector<Cell>& cells) const;
  void spell_json(char operation, const RowImages& rows);

  Context context_;
  ZeroDates& zero_dates_;
  Schema columns_;
  std::vector<Source> sources_;
  std::vector<size_t> json_columns_;
  bool is_keyless_ = false;
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  std::deque<std::string> texts_;
  capture::ChangeFeed feed_;
};

}  // namespace weir::mysql
