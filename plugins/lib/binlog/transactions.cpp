#include "plugins/lib/binlog/transactions.hpp"

#include <format>

namespace weir::mysql {
namespace {

bool is_query(EventType type) {
  return type == EventType::query || type == EventType::compressed_query || type == EventType::load_query;
}

}  // namespace

void Transactions::take(const LogEvent& event) {
  using enum EventType;
  const EventType type = event.type;
  if (type == gtid || type == tagged_gtid || type == mariadb_gtid) return begin(event);
  if (type == anonymous_gtid)
    throw config_error("the log has a transaction without a GTID; set gtid_mode = ON, and run with --reload");
  if (type == incident) {
    listener_.note_gap("the server says that its log lacks some changes");
    if (open_ && !open_->has_begun) end(true);
    return;
  }
  if (event.can_be_skipped()) return;
  if (!open_) Wire::malformed();
  if (type == table_map || operation_of(type) != 0) {
    if ((is_wanted_ || open_->is_xa) && table_of(event).map) hold_or_deliver(event);
  } else if (is_query(type)) {
    take_query(event);
  } else if (type == payload) {
    unpack_payload(event.body, std::bind_front(&Transactions::take, this));
  } else if (type == xa_prepare && Wire(event.body).byte() == 0) {
    if (held_) prepared_.insert_or_assign(xa_name_, std::move(*held_));
    end(false);
  } else if (type == commit || type == xa_prepare) {
    end(true);
  } else {
    throw data_error(std::format("the log has an event of the unknown type {}", static_cast<int>(type)));
  }
}

void Transactions::begin(const LogEvent& event) {
  if (open_) throw data_error("the log has only a part of the transaction " + open_->gtid.text());
  // A table gets a new id whenever the server opens it anew.
  constexpr size_t most_tables = 20'000;
  if (tables_.size() > most_tables) tables_.clear();
  open_ = TransactionStart::parse(event);
  has_delivered_ = false;
  if (open_->is_xa) held_.emplace(context_);
  is_wanted_ = listener_.begin(*open_) && !open_->is_void;
}

Statement Transactions::statement_of(const LogEvent& event) {
  const LoggedQuery query = LoggedQuery::parse(event);
  Charset* charset = is_ascii(query.text) ? nullptr : charsets_.of_collation(query.collation);
  return Statement::parse(charset != nullptr ? charset->to_utf8(query.text) : query.text, query.database,
                          query.sql_mode);
}

void Transactions::take_query(const LogEvent& event) {
  using enum Statement::Kind;
  const Statement statement = statement_of(event);
  switch (statement.kind) {
    case xa_start:
      open_->is_xa = true;
      held_.emplace(context_);
      [[fallthrough]];
    case begin: open_->has_begun = true; break;
    case xa_end: xa_name_ = statement.name; break;
    case savepoint:
      if (!held_) held_.emplace(context_);
      savepoints_[statement.name] = held_->size();
      break;
    case rollback_to:
      if (savepoints_.contains(statement.name))
        held_->cut_to(std::min(held_->size(), savepoints_.at(statement.name)));
      break;
    case rollback:
      if (has_delivered_) listener_.note_gap("the log has rows of a transaction that was rolled back");
      [[fallthrough]];
    case commit: end(statement.kind == commit); break;
    case xa_commit:
    case xa_rollback: end_xa(statement); break;
    case other:
      if (!statement.alterations.empty()) hold_or_deliver(event);
      if (!open_->has_begun) end(true);
  }
}

void Transactions::end_xa(const Statement& statement) {
  const bool counts = is_wanted_ && statement.kind == Statement::Kind::xa_commit;
  if (counts && !has_prepared(statement.name)) listener_.find_prepared(statement.name);
  if (auto found = prepared_.extract(statement.name)) {
    held_ = std::move(found.mapped());
  } else if (counts) {
    listener_.note_gap("an XA transaction has committed whose rows are no longer in the log");
  }
  end(counts);
}

void Transactions::end(bool commits) {
  if (commits && held_) held_->replay(std::bind_front(&Transactions::deliver, this));
  held_.reset();
  savepoints_.clear();
  open_.reset();
  listener_.end();
}

const Transactions::KnownTable& Transactions::table_of(const LogEvent& event) {
  KnownTable& known = tables_[TableMap::id_in(event.body)];
  if (event.type == EventType::table_map && known.body != event.body) {
    known.body = event.body;
    known.map = listener_.wants(TableMap::name_in(event.body))
                    ? std::make_shared<TableMap>(TableMap::parse(event.body, flavour_))
                    : nullptr;
  }
  if (known.body.empty()) Wire::malformed();
  return known;
}

void Transactions::hold_or_deliver(const LogEvent& event) {
  if (held_) {
    held_->add(event);
  } else if (event.type != EventType::table_map) {
    deliver(event);
  }
}

void Transactions::deliver(const LogEvent& event) {
  if (!is_wanted_) return;
  if (is_query(event.type)) {
    auto statement = statement_of(event);
    return listener_.take_alterations(statement.alterations);
  }
  const KnownTable& table = table_of(event);
  if (event.type == EventType::table_map || !table.map) return;
  has_delivered_ = true;
  listener_.take_rows(table.map, event);
}

}  // namespace weir::mysql
