#include "plugins/replicate/table_feed.hpp"

#include <deque>
#include <format>
#include <ranges>

namespace weir::replicate {
namespace {

using files::FileStatus;

template <class Range>
std::optional<Description> describe_first(Range&& deliveries, const Settings& settings) {
  for (const Delivery& delivery : deliveries) {
    if (delivery.is_complete) return describe(delivery, settings);
  }
  return std::nullopt;
}

template <class Range>
void expect(const Range& deliveries) {
  std::vector<files::File> all;
  for (const Delivery& delivery : deliveries) std::ranges::copy(delivery.files(), std::back_inserter(all));
  files::expect(all);
}

// The ledger's remark on a change file.
struct Remark {
  static Remark of(const std::string& text) {
    const size_t space = text.find(' ');
    return {parse_number<int64_t>(text.substr(0, space)).value_or(0), text.substr(space + 1)};
  }
  std::string text() const { return std::format("{} {}", ended, sequence); }

  int64_t ended = 0;
  std::string sequence;  // The highest.
};

}  // namespace

// One read of the changes.
class TableFeed::Reading {
 public:
  Reading(TableFeed& table, const Output& out, Disposals& disposals)
      : table_(table),
        settings_(table.settings_),
        position_(table.position_),
        out_(out),
        disposals_(disposals),
        ledger_(table.context_),
        writer_(table.wanted_, table.columns(), settings_, table.context_, out),
        columns_(table.shape_.known_columns()) {}

  void run() {
    const int64_t listed_at = now_micros();
    if (!columns_.empty()) writer_.start({.columns = columns_}, "");
    const auto load = find_new_load(table_.loads_, position_, ledger_, settings_);
    waits_for_ = load ? load->waits_for : "";
    if (waits_for_.empty()) {
      find_due_changes();
      if (load) read_load(*load);
      read_due_changes([](const Description&, const Delivery&) { return true; });
      note_what_was_read_before();
    }
    copy_exceptions(table_.folders_, settings_, table_.shape_.names(), ledger_, out_);
    if (!waits_for_.empty()) table_.context_.log(WEIR_LOG_INFO, "waiting: " + waits_for_);
    checkpoint(waits_for_.empty() ? listed_at : 0);
  }

 private:
  void find_due_changes() {
    for (const Delivery& delivery : table_.changes_) {
      if (status_of(delivery, ledger_) >= FileStatus::touched) continue;
      if (!delivery.is_complete) {
        waits_for_ = missing_half(delivery);
        break;
      }
      due_.push_back(delivery);
    }
  }

  // Puts files that were read before back in line, and out of the ledger in case a commit comes first.
  void read_again(const std::function<bool(const Remark&, const Delivery&)>& wanted) {
    std::deque<Delivery> line;
    for (const Delivery& delivery : table_.changes_) {
      const bool again = delivery.is_complete && ledger_.knows(delivery.data->name) &&
                         wanted(Remark::of(ledger_.remark(delivery.data->name)), delivery);
      if (again) ledger_.forget(delivery.data->name);
      if (again || std::ranges::count(due_, delivery.name, &Delivery::name) > 0) line.push_back(delivery);
    }
    due_ = std::move(line);
    position_.file.clear();
  }

  void read_load(const FullLoad& found) {
    // What came before it is history. Before a first load there is nothing that it could change.
    if (position_.load.number > 0 || !position_.file.empty()) {
      read_due_changes([&](const Description& description, const Delivery& delivery) {
        return !found.load.precedes(description.ended, delivery.modified());
      });
    }
    if (position_.consumed && found.load.started != 0 && position_.last_written >= found.load.started)
      table_.context_.warn(
          "change files that were written after the full load began are deleted already, so its rows may be "
          "older than they were");
    expect(found.files);
    for (const Delivery& delivery : found.files) {
      const Description description = describe(delivery, settings_);
      start(description, false, delivery);
      if (&delivery == &found.files.front()) out_.begin_snapshot("load");
      read_records(delivery, description, settings_,
                   [&](const files::Record& record) { writer_.write(record); });
      note(delivery, std::to_string(found.load.number));
    }
    writer_.flush();
    out_.end_snapshot("load");
    for (const Delivery& delivery : found.left_over) {
      table_.context_.warn(delivery.data->name +
                           " is older than the first file of the full load, and is not read");
      note(delivery, "");
    }
    position_.load = found.load;
    position_.truncated = position_.sequence = "";
    read_again([&](const Remark& remark, const Delivery& delivery) {
      return found.load.precedes(remark.ended, delivery.modified());
    });
    checkpoint();
  }

  void read_due_changes(const std::function<bool(const Description&, const Delivery&)>& is_next) {
    expect(due_);
    do {
      while (!due_.empty()) {
        const Delivery delivery = due_.front();
        const Description description = describe(delivery, settings_);
        if (!is_next(description, delivery)) return;
        if (table_.may_be_a_rename(description, delivery, columns_)) {
          waits_for_ =
              delivery.data->name +
              " has other columns, and waits for the DDL History that may say that they were renamed";
          return;
        }
        due_.pop_front();
        const bool counts = position_.load.precedes(description.ended, delivery.modified());
        note(delivery,
             Remark{description.ended, counts ? read_change_file(description, delivery) : ""}.text());
        checkpoint();
      }
      if (waits_for_.empty()) take_recorded_truncates(std::nullopt);
    } while (!due_.empty());
  }

  // Gives its highest sequence.
  std::string read_change_file(const Description& description, const Delivery& delivery) {
    const std::string name(files::last_part(delivery.name));
    if (settings_.in_order && name <= position_.file)
      throw data_error(delivery.data->name + " came after " + position_.file +
                       ", though 'in_order' is set; run with --reload");
    position_.file = std::max(position_.file, name);
    position_.last_written = std::max(position_.last_written, description.ended);
    const FileShape shape = start(description, true, delivery);
    std::string highest;
    read_records(delivery, description, settings_, [&](const files::Record& record) {
      const Change change = change_of(record, shape, delivery.data->name);
      if (change.sequence > highest) highest = change.sequence;
      take_recorded_truncates(change.sequence);
      take(record, change);
    });
    return highest;
  }

  void take(const files::Record& record, const Change& change) {
    const bool was_truncated = !change.sequence.empty() && change.sequence < position_.truncated;
    if (was_truncated) return;
    if (change.operation == 'B') {
      position_.before = {std::string(change.sequence), writer_.key_of(record)};
    } else if (change.operation == 'T') {
      if (change.sequence.empty() || change.sequence != position_.truncated)
        truncate({std::string(change.sequence), parse_timestamp(change.time, true).value_or(Micros()).value});
    } else {
      const auto before = std::exchange(position_.before, std::nullopt);
      writer_.write(
          record, change,
          before && change.operation == 'U' && before->sequence == change.sequence ? &*before : nullptr);
    }
    if (change.sequence > position_.sequence) position_.sequence = change.sequence;
  }

  // Those of DDL History that come before that sequence, or all.
  void take_recorded_truncates(std::optional<std::string_view> next) {
    for (const Truncate& one : table_.shape_.history().truncates()) {
      if (one.sequence > position_.truncated && (!next || one.sequence < *next) && !columns_.empty() &&
          position_.load.precedes(one.time, one.written))
        truncate(one);
    }
  }

  void truncate(const Truncate& one) {
    if (!one.sequence.empty() && one.sequence < position_.sequence) {
      if (position_.consumed)
        throw data_error(
            "a truncate came after later changes, whose files are deleted; have Replicate reload the table");
      read_again([&](const Remark& remark, const Delivery&) { return remark.sequence > one.sequence; });
      position_.sequence = one.sequence;
    }
    writer_.flush();
    out_.truncate(one.time);
    position_.truncated = std::max(position_.truncated, one.sequence);
  }

  FileShape start(const Description& description, bool has_changes, const Delivery& delivery) {
    FileShape shape =
        table_.shape_.of(description, has_changes, columns_.empty() ? table_.columns() : columns_);
    writer_.start(shape, delivery.data->name);
    columns_ = shape.columns;
    position_.table_version = description.table_version;
    position_.source_table = description.source_table;
    return shape;
  }

  void note(const Delivery& delivery, const std::string& remark) {
    if (delivery.dfm) ledger_.note(*delivery.dfm);
    if (delivery.data) ledger_.note(*delivery.data, remark);
    noted_.insert(delivery.name);
    if (settings_.deletes) std::ranges::copy(delivery.files(), std::back_inserter(disposable_));
  }

  // Files that were written again as they were, or that a killed run did not get to delete.
  void note_what_was_read_before() {
    std::set<std::string> present;
    for (const auto* deliveries : {&table_.loads_, &table_.changes_}) {
      for (const Delivery& delivery : *deliveries) {
        for (const files::File& file : delivery.files()) present.insert(file.name);
        const FileStatus status =
            noted_.contains(delivery.name) ? FileStatus::unknown : status_of(delivery, ledger_);
        if (status == FileStatus::touched || (status == FileStatus::same && settings_.deletes))
          note(delivery, delivery.data ? ledger_.remark(delivery.data->name) : "");
      }
    }
    const std::string change_folder =
        table_.wanted_.schema_name + "." + table_.wanted_.name + settings_.suffix + "/";
    for (const auto& name : ledger_.names()) {
      if (position_.consumed && name.starts_with(change_folder) && !present.contains(name))
        ledger_.forget(name);
    }
  }

  void checkpoint(int64_t as_of = 0) {
    writer_.flush();
    if (!disposable_.empty()) disposals_[++position_.step] = std::exchange(disposable_, {});
    position_.consumed = position_.consumed || !disposals_.empty();
    position_.columns = columns_;
    position_.table_version = std::max(position_.table_version, table_.shape_.history().version());
    out_.checkpoint(position_.to_checkpoint(), as_of);
  }

  TableFeed& table_;
  const Settings& settings_;
  Position& position_;
  const Output& out_;
  Disposals& disposals_;
  files::Ledger ledger_;
  FeedWriter writer_;
  Schema columns_;
  std::deque<Delivery> due_;
  std::string waits_for_;
  std::set<std::string> noted_;
  std::vector<files::File> disposable_;
};

TableFeed::TableFeed(const Folders& folders, const Settings& settings, const Selection& wanted,
                     Context context)
    : folders_(folders),
      settings_(settings),
      wanted_(wanted),
      context_(std::move(context)),
      position_(wanted.checkpoint),
      loads_(folders.loads(wanted)),
      changes_(folders.changes(wanted)),
      newest_load_(describe_first(loads_, settings)),
      newest_change_(describe_first(std::views::reverse(changes_), settings)),
      shape_(folders, settings, wanted, position_, newest_change_ ? newest_change_ : newest_load_) {}

// DDL History comes in files of its own, and without it a rename would look like a drop and an add.
bool TableFeed::may_be_a_rename(const Description& description, const Delivery& delivery,
                                const Schema& before) const {
  if (has_settled(delivery, settings_) || !shape_.history().lags_behind(description.table_version))
    return false;
  const Schema next = shape_.of(description, true, before).columns;
  return !next.has_all(before.names()) && !before.has_all(next.names());
}

Schema TableFeed::columns() const {
  Schema newest = shape_.known_columns();
  int64_t version = newest.empty() ? 0 : position_.table_version;
  if (newest_load_ && (newest.empty() || newest_load_->table_version > version)) {
    newest = shape_.of(*newest_load_, false, newest).columns;
    version = newest_load_->table_version;
  }
  if (!newest_change_ || newest_change_->table_version < version ||
      may_be_a_rename(*newest_change_, changes_.back(), newest))
    return newest;
  return shape_.of(*newest_change_, true, newest).columns;
}

void TableFeed::read_changes(const Output& out, Disposals& disposals) {
  Reading(*this, out, disposals).run();
}

void TableFeed::read_last_load(const Output& out) const {
  files::Ledger nothing_read(context_);
  const auto found = find_new_load(loads_, Position(""), nothing_read, settings_);
  if (!found || !found->waits_for.empty())
    throw data_error(found ? found->waits_for : "the table has no full load");
  FeedWriter writer(wanted_, columns(), settings_, context_, out, true);
  for (const Delivery& delivery : found->files) {
    const Description description = describe(delivery, settings_);
    writer.start(shape_.of(description, false, {}), delivery.data->name);
    read_records(delivery, description, settings_,
                 [&](const files::Record& record) { writer.write(record); });
  }
  writer.flush();
}

}  // namespace weir::replicate
