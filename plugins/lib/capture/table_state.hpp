// The part of a table's checkpoint that says what the table needs besides the log's changes.
#pragma once

#include "plugins/lib/capture/backfill.hpp"

namespace weir::capture {

struct TableState {
  void read_from(const Json& checkpoint);
  void write_to(Json& checkpoint) const;

  // Begins, carries on with or puts off a backfill, as a read is asked to.
  void begin_read(const Selection& wanted);
  // Only a load can go on from here, so the feed ends.
  void give_up(std::string reason);
  bool has_given_up() const { return !outdated.empty(); }
  // Whether it needs another read, or a load, to be right.
  bool is_stale() const { return has_given_up() || !backfill_due.empty(); }
  void note_truncate(const Selection& wanted);

  // How far a read has got with the table.
  struct Stage {
    bool is_announced = false;  // The feed has the table's present columns.
    bool is_paused = false;     // It leaves its further changes to another read.
    bool is_finished = false;
  };
  bool can_be_backfilled(const Stage& stage) const;
  // Comes before each checkpoint is written, and gives its flags.
  uint32_t prepare_checkpoint(const Selection& wanted, const Stage& stage);

  std::string outdated;      // Why the log cannot be read on from here.
  std::string backfill_due;  // Why the rows must be read again, though it can.
  std::optional<BackfillProgress> backfill;
  bool may_have_missed_deletes = false;  // Until that backfill is complete.
};

// Whether the target cannot take a column's values in the one type and then in the other.
bool breaks_feed(const Selection& wanted, Type from, Type to);

// For a checkpoint that lacks some of its members.
Error foreign_checkpoint_error();
// `sign` says what shows it.
Error went_back_error(const std::string& sign);

}  // namespace weir::capture
