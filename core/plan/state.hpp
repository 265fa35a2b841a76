// What the host keeps in the target for each dataset of each source.
#pragma once

#include <weir/json.hpp>
#include <weir/table.hpp>

namespace weir::core {

inline constexpr int state_format = 1;
inline constexpr const char* main_role = "%";
// The last stage's checkpoint is stored under this, whichever plugin that is.
inline constexpr const char* last_stage_id = "apply";
// That of the stage that chooses types. Like the last one's, it is about the tables, and outlasts a reload.
inline constexpr const char* type_stage_id = "types";
inline constexpr const char* asked_turn = "asked";

struct OwnedTable {
  std::string role;  // As in events: "%", "%__history".
  Table table;
  std::string wanted;  // The name before the target's rules were applied.
  bool adopted = false;
  std::vector<std::string> key;  // In the target's names.
};

// What a dataset's next run must do, after a peer has reloaded the table that they share.
enum class Pending : uint8_t {
  nothing,
  restart,  // Read everything again.
  reload,   // Also replace the rows.
};

// Whether a feed's table should have as many rows as its source. Transforms and rejects may leave some out.
enum class Countable : uint8_t {
  yes,
  unknown,  // It has just been loaded, so the next count tells.
  no,
};

// A backfill that the source makes among the dataset's changes. See WEIR_SELECTION_BACKFILL.
enum class Mending : uint8_t { no, asked, under_way };

enum class Phase : uint8_t {
  is_new,
  loading,
  catching_up,  // It is loaded, and lacks the changes since.
  current,
  backfilling,
};
const char* phase_name(Phase phase);

// A first load of which only some ranges are committed.
struct PartialLoad {
  std::string definition;  // A hash of all that must stay the same until it is complete.
  std::string checkpoint;  // The source's.
};

struct DatasetState {
  std::string dataset;
  std::string source;
  int64_t generation = 0;

  std::string name;    // Without its schema. Either may hold a dot.
  std::string id;      // See WeirDataset.
  bool query = false;  // It is a query of the manifest's, and so cannot vanish from the source.
  std::string group;   // Of those that share its position.
  Phase phase = Phase::is_new;
  bool loaded = false;
  bool holds_rows = false;  // Its table is known to, unless someone else has emptied it.
  std::optional<PartialLoad> partial;
  Pending pending = Pending::nothing;
  // Until a reload of its shared table has ended: the pass in which it took its turn, or `asked_turn`.
  std::string turn;
  bool lacks_deletes = false;  // That reload must also remove rows that its log did not tell of.
  Json fingerprint;            // A hash for each part of the definition; null unless it is incremental.
  Json checkpoints = Json::object();  // By component.
  std::vector<OwnedTable> tables;
  std::map<std::string, std::string> column_names;  // Where the target's name differs.
  std::vector<std::string> incomplete_columns;      // Added after rows were loaded, which lack their values.

  std::map<std::string, std::string> revisions;  // See DatasetPlan.
  std::string overrides;                         // Likewise.
  std::string backfill;                          // Why one is due.
  Mending mending = Mending::no;
  // The runs that carry on with it have the same options.
  bool mends_as_reload = false;
  bool mends_by_force = false;
  Json mends_for;  // The fingerprint that they were given with, until that reload's first commit.
  // The source's columns that the manifest left out. Known only of a watched feed.
  std::optional<std::vector<std::string>> left_out;
  Countable countable = Countable::yes;
  int64_t counted_at = 0;
  // Release 1.0 loaded it by a watermark, which kept deleted rows, and the manifest has not yet said whether
  // they may go.
  bool may_be_archive = false;
  bool plain_types = false;  // Release 1.0 made its tables, and they have not been converted.
  std::string details;       // The comments and indexes that its table was last given. See WeirDetails.
  // The id of the last run that committed. If that run was not done with the dataset, a phrase such as " in
  // part" follows.
  std::string run;
  int64_t committed_at = 0;
  int64_t as_of = 0;

  void ask_for_turn(bool may_lack_deletes);
  void end_reload();
  std::string run_id() const { return run.substr(0, run.find(' ')); }
  std::string checkpoint(const std::string& component) const;
  // The component whose checkpoint says where reading resumes, or "".
  std::string reading_component() const;
  std::optional<std::string> position() const;
  // Whether the source has removed what it delivered.
  bool consumed() const;
  const OwnedTable* main_table() const;
  Scope to_scope() const;
};

std::string scope_name(const std::string& dataset, const std::string& source);
// For people, and the start of its entry in a command's JSON.
std::string dataset_label(const std::string& dataset, const std::string& source);
Json dataset_entry(const std::string& dataset, const std::string& source);
bool is_dataset_scope(const Scope& scope);
DatasetState parse_state(const Scope& scope);
// Of any scope of the host's.
void refuse_newer_format(const Json& document);

// The parts in which two fingerprints differ.
std::vector<std::string> fingerprint_differences(const Json& stored, const Json& current);

}  // namespace weir::core
