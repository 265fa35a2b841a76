// The type that one column is stored as: the best that the target has, unless its table has another already.
#pragma once

#include "plugins/types/converting.hpp"

namespace weir::types {

// What is the same for all of a dataset's columns.
struct Rules {
  explicit Rules(const Setup& setup);

  Context context;
  int32_t rounding;
  bool replaces;  // Each run leaves no stored value.
  bool retypes;
  bool plans;
  bool is_keyless;
  bool is_shared;
  bool adopts;
  bool made_tables;                 // This release did, so each column began with its best type.
  std::vector<std::string> tables;  // Those that hold its values.
};

// What is remembered of a column from run to run.
struct Memory {
  std::string native;      // The best type that the target had for it.
  std::string definition;  // A hash.
  Digits digits;           // Of all the numbers that it has had.
  std::string misfit;      // What no number type holds.
};
void to_json(Json& json, const Memory& memory);
void from_json(const Json& json, Memory& memory);

class Choice {
 public:
  // `stored` is the column as its table has it, or will have it. `follows_rows`: some of the commit have passed.
  Choice(const Rules& rules, Column given, std::optional<Column> stored, Memory memory, bool follows_rows);
  // False of most columns, which are stored as they come.
  static bool is_needed(const Rules& rules, const Column& given);
  // The source's column is text no longer, but history has kept the table's so.
  static bool has_left_text(const Column& given, const Column& stored);

  const Column& output() const { return output_; }
  Conversion conversion() const;
  const Memory& memory() const { return memory_; }
  // As its table will have it.
  const Column& in_target() const { return in_target_; }

  // Whether it goes by its first values.
  bool awaits_values() const { return awaits_values_; }
  // Whether it gets its own type only after this commit.
  bool awaits_commit() const { return awaits_commit_; }
  // True if these values need another type.
  bool adapt(const Array& values);

 private:
  Column mapped(Type type) const;
  Type fitted_type() const;
  void aim_at(Type type);
  // The one that holds the values of any native type.
  void aim_at_plain_type(const std::string& system);
  void keep_stored_type();
  void note_better_type(const std::string& better);
  // See `is_number_text`.
  bool was_number() const;
  void stay_text();
  void choose();
  void meet_stored_column();
  void meet_stored_text();
  // Tells whether all the stored values convert.
  bool try_stored_values();
  // Whether the target finds stored rows by its values, which must then keep their spelling.
  bool finds_rows() const { return given_.key > 0 || rules_.is_keyless; }
  // `what` needs them.
  void take_digits(Digits needed, const std::string& what);
  void fit(const Array& values);

  const Rules& rules_;
  Column given_;
  std::optional<Column> stored_;
  Memory memory_;
  bool follows_ = false;       // The table has the type that was last best for the source's.
  std::optional<Type> shape_;  // Of a text that is converted: what it holds.
  std::optional<Type> finer_;  // It takes this type once a value has nanoseconds.
  bool awaits_values_ = false;
  bool awaits_commit_ = false;
  Column output_;
  Column in_target_;
};

}  // namespace weir::types
