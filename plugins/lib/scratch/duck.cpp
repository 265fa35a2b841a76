// Before plugin.h, whose guard would otherwise hide ArrowArrayStream.
#include <arrow-adbc/adbc.h>

#include "plugins/lib/scratch/duck.hpp"

#include <atomic>
#include <format>

#include "plugins/lib/columns/conversion.hpp"

extern "C" AdbcStatusCode duckdb_adbc_init(int version, void* driver, AdbcError* error);

namespace weir::duck {
namespace {

const AdbcDriver& driver() {
  static const AdbcDriver functions = [] {
    AdbcDriver filled{};
    duckdb_adbc_init(ADBC_VERSION_1_1_0, &filled, nullptr);
    return filled;
  }();
  return functions;
}

Error classified(std::string message) {
  // The rest quotes the statement, or advises on DuckDB's own settings.
  message = std::string(trimmed(message.substr(0, message.find("\n\n"))));
  std::ranges::replace(message, '\n', ' ');
  const auto is = [&](std::string_view kind) {
    return message.substr(0, message.find(':')).find(kind) != std::string::npos;
  };
  if (is("INTERRUPT")) return cancelled_error();
  if (is("Conversion") || is("Constraint") || is("Invalid Input") || is("Out of Range"))
    return data_error(message);
  if (is("Transaction") && lower_case(message).find("conflict") != std::string::npos)
    return retry_error(message);
  if (is("INTERNAL")) return bug_error(message);
  if (is("Out of Memory") || message.find("could not allocate") != std::string::npos ||
      message.find("failed to pin") != std::string::npos) {
    return out_of_memory(message);
  }
  return config_error(message);
}

template <class Function, class... Arguments>
void adbc(Function function, Arguments... arguments) {
  AdbcError error{};
  const AdbcStatusCode status = function(arguments..., &error);
  const std::string message = string_or_empty(error.message);
  if (error.release != nullptr) error.release(&error);
  if (status != ADBC_STATUS_OK) throw classified(message);
}

template <class Function, class Object>
void ignoring_errors(Function function, Object* object) noexcept {
  auto ignored = sized<WeirError>();
  guard(&ignored, [&] { adbc(function, object); });
}

struct ConnectionHandle {
  ConnectionHandle() { adbc(driver().ConnectionNew, &connection); }
  ConnectionHandle(const ConnectionHandle&) = delete;
  ConnectionHandle& operator=(const ConnectionHandle&) = delete;
  ~ConnectionHandle() { ignoring_errors(driver().ConnectionRelease, &connection); }
  AdbcConnection connection{};
};

class Statement {
 public:
  explicit Statement(AdbcConnection* connection) { adbc(driver().StatementNew, connection, &statement_); }
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement() { ignoring_errors(driver().StatementRelease, &statement_); }

  AdbcStatement* get() { return &statement_; }
  void set(const char* option, const std::string& value) {
    adbc(driver().StatementSetOption, get(), option, value.c_str());
  }

 private:
  AdbcStatement statement_{};
};

void change_setting(AdbcConnection* connection, const char* setting, const std::string& value) {
  Statement statement(connection);
  adbc(driver().StatementSetSqlQuery, statement.get(),
       std::format("SET {} = {}", setting, literal(value)).c_str());
  adbc(driver().StatementExecuteQuery, statement.get(), nullptr, nullptr);
}

// Hands over batches that are already made, so it has no error for the driver to swallow.
struct BatchStream {
  Schema columns;
  std::vector<Batch> batches;
  size_t next = 0;

  // Where it casts a column, as it does for UUIDs, DuckDB writes past its buffer if it is given more.
  Owned<ArrowArray> next_vector() {
    if (next == batches.size()) return {};
    Batch& rest = batches[next];
    Batch first = rest.slice(0, std::min(rest.rows, vector_rows));
    rest = rest.slice(first.rows, rest.rows - first.rows);
    if (rest.rows == 0) batches[next++] = {};
    // Nor does it heed every offset in a nested column.
    for (Array& column : first.columns) {
      if (column.type().is_nested()) column = compacted(column);
    }
    return export_batch(first);
  }

  template <class Struct>
  static int give(Owned<Struct> value, Struct* out) {
    *out = *value.get();
    value->release = nullptr;
    return 0;
  }
  ArrowArrayStream c_stream() {
    ArrowArrayStream stream{};
    stream.private_data = this;
    stream.get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
      return give(export_schema(static_cast<BatchStream*>(self->private_data)->columns), out);
    };
    stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
      return give(static_cast<BatchStream*>(self->private_data)->next_vector(), out);
    };
    stream.get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
    stream.release = [](ArrowArrayStream* self) { self->release = nullptr; };
    return stream;
  }
};

std::shared_ptr<Database> scratch_database(const Context& context) {
  static std::mutex mutex;
  static std::weak_ptr<Database> shared;
  const std::scoped_lock lock(mutex);
  auto database = shared.lock();
  if (!database) shared = database = std::make_shared<Database>("", context);
  return database;
}

}  // namespace

struct Database::Handle {
  Handle() { adbc(driver().DatabaseNew, &database); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { ignoring_errors(driver().DatabaseRelease, &database); }
  AdbcDatabase database{};
};

Database::Database(const std::string& path, const Context& context, const Options& options)
    : room_(path, context),
      has_own_optimizers_(options.contains("disabled_optimizers")),
      handle_(std::make_unique<Handle>()) {
  static std::atomic<int> opened = 0;
  Options all = options;
  all.insert({{"autoinstall_known_extensions", "false"},
              {"disabled_optimizers", disabled_optimizers()},
              {"memory_limit", std::format("{}B", room_.bytes())},
              // Each thread needs room for its own blocks.
              {"threads", std::to_string(std::clamp<int64_t>(context.shared_memory_bytes() / 100'000'000, 1,
                                                             context.threads()))},
              {"temp_directory", std::format("{}/duckdb-{}", context.temporary_folder(), ++opened)},
              // Else the blocks that make way for a large hash table stay in the process's heap.
              {"allocator_bulk_deallocation_flush_threshold",
               std::format("{}B", context.shared_memory_bytes() / 16)},
              {"write_buffer_row_group_count", "1"}});
  if (!path.empty()) all["path"] = path;
  for (const auto& [option, value] : all)
    adbc(driver().DatabaseSetOption, &handle_->database, option.c_str(), value.c_str());
  adbc(driver().DatabaseInit, &handle_->database);
}

Database::~Database() = default;

// On a connection of its own, since a failure may have left the caller's unable to run anything.
void Database::apply_allowance() {
  ConnectionHandle own;
  adbc(driver().ConnectionInit, &own.connection, &handle_->database);
  const std::shared_lock planning(planning_);
  change_setting(&own.connection, "memory_limit", std::format("{}B", room_.bytes()));
}

struct Connection::Handle : ConnectionHandle {};

Connection::Connection(std::shared_ptr<Database> database, Context context)
    : database_(std::move(database)), context_(std::move(context)), handle_(std::make_unique<Handle>()) {
  adbc(driver().ConnectionInit, &handle_->connection, &database_->handle_->database);
  run("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'", {}, {});
}

// While an exception unwinds the stack, DuckDB frees a connection without waiting for the threads that still
// work on a half-read result. Setting the next statement does wait for them.
Connection::~Connection() {
  cancel();
  auto ignored = sized<WeirError>();
  guard(&ignored, [&] {
    const std::shared_lock planning(database_->planning_);
    Statement next(&handle_->connection);
    adbc(driver().StatementSetSqlQuery, next.get(), "SELECT 1");
  });
}

void Connection::expect_users_sql() {
  if (!database_->has_own_optimizers_) return;
  const std::scoped_lock alone(database_->planning_);
  change_setting(&handle_->connection, "disabled_optimizers", disabled_optimizers());
  database_->has_own_optimizers_ = false;
}

void Connection::grow_after(const Error& error) {
  if (!lacks_memory(error) || !database_->room_.grow()) throw error;
  database_->apply_allowance();
  context_.warn("its rows do not fit in DuckDB's share of limits.memory, so that gets twice as much");
}

void Connection::make_room_for(size_t columns, size_t rows, size_t bytes) {
  if (!database_->room_.fit(columns, rows, bytes)) return;
  database_->apply_allowance();
  context_.verbose("its rows are so wide that DuckDB gets more than its share of limits.memory");
}

void Connection::fail_ingest() {
  context_.throw_if_cancelled();
  const Error cause = database_->room_.what_ran_out();
  grow_after(cause);
  throw retry_error(cause.what());
}

// A statement that has had no effect is run again at once. Otherwise the host starts the dataset again.
int64_t Connection::run(const std::string& statement, const std::function<void(const Schema&)>& on_schema,
                        const BatchVisitor& visit) {
  while (true) {
    bool may_repeat = !in_transaction_ && statement.find(';') == std::string::npos;
    in_transaction_ =
        statement == "BEGIN" || (in_transaction_ && statement != "COMMIT" && statement != "ROLLBACK");
    try {
      return run_once(statement, on_schema, visit ? [&](const Batch& batch) {
        may_repeat = false;
        visit(batch);
      } : BatchVisitor());
    } catch (const Error& error) {
      if (error.status() != WEIR_CONFIG) throw;
      grow_after(error);
      if (!may_repeat) throw retry_error(error.what());
    }
  }
}

int64_t Connection::run_once(const std::string& statement,
                             const std::function<void(const Schema&)>& on_schema, const BatchVisitor& visit) {
  Statement prepared(&handle_->connection);
  std::shared_lock planning(database_->planning_);
  adbc(driver().StatementSetSqlQuery, prepared.get(), statement.c_str());
  Owned<ArrowArrayStream> stream;
  int64_t changed = 0;
  adbc(driver().StatementExecuteQuery, prepared.get(), stream.get(), &changed);
  planning.unlock();
  Schema schema;
  if (on_schema) {
    Owned<ArrowSchema> given;
    if (stream->get_schema(stream.get(), given.get()) != 0)
      throw classified(string_or_empty(stream->get_last_error(stream.get())));
    schema = import_schema(given.get());
    on_schema(schema);
  }
  // Read to the end even if nobody looks: a statement's work, and its errors, may come with its rows.
  while (true) {
    Owned<ArrowArray> array;
    if (stream->get_next(stream.get(), array.get()) != 0)
      throw classified(string_or_empty(stream->get_last_error(stream.get())));
    if (array.if_set() == nullptr) return changed;
    if (visit) visit(import_batch(array.get(), schema));
  }
}

int64_t Connection::execute(const std::string& statement) {
  context_.throw_if_cancelled();
  int64_t changed = 0;
  context_.timed(statement, [&] { changed = run(statement, {}, {}); });
  // The driver says -1 for none.
  return std::max<int64_t>(changed, 0);
}

void Connection::query(const std::string& statement, const Schema& columns, const BatchVisitor& visit) {
  const auto check_types = [&](const Schema& found) {
    const auto will_do = [](const Column& given, const Column& wanted) {
      return has_same_layout(given.type, wanted.type) ||
             (given.type == Kind::text && wanted.type.is_extended());
    };
    if (!std::ranges::equal(found, columns, will_do)) throw bug_error("unexpected types from " + statement);
  };
  context_.throw_if_cancelled();
  context_.timed(statement, [&] {
    run(statement, check_types, [&](Batch batch) {
      for (size_t i = 0; i < columns.size(); ++i) {
        const Type type = columns[i].type;
        batch.columns[i] =
            has_same_layout(batch[i].type(), type) ? batch[i].as(type) : from_text(batch[i], type);
      }
      visit(batch);
    });
  });
}

std::vector<std::vector<std::string>> Connection::rows(const std::string& statement) {
  std::vector<std::vector<std::string>> result;
  const auto collect = [&](const Batch& batch) {
    for (size_t row = 0; row < batch.rows; ++row) {
      auto& cells = result.emplace_back();
      for (const Array& column : batch.columns) cells.push_back(column.is_null(row) ? "" : column.text(row));
    }
  };
  context_.throw_if_cancelled();
  context_.timed(statement, [&] { run(statement, [](const Schema&) {}, collect); });
  return result;
}

int64_t Connection::number(const std::string& statement) {
  return parse_number<int64_t>(rows(statement).at(0).at(0)).value_or(0);
}

Schema Connection::describe(const std::string& relation, bool plain) {
  Schema columns;
  for (const auto& row : rows("DESCRIBE SELECT * FROM " + relation))
    columns.push_back(column_of_native(row[0], row[1], plain));
  return columns;
}

void Connection::create(const std::string& table, const Schema& columns) {
  execute(
      std::format("CREATE OR REPLACE TEMP TABLE {} ({})", table, column_definitions(columns, arrow_type)));
}

void Connection::create_as(const std::string& table, const std::string& select) {
  execute(std::format("CREATE OR REPLACE TEMP TABLE {} AS {}", table, select));
}

void Connection::ingest(const TableName& table, const Schema& columns, std::vector<Batch> batches) {
  context_.throw_if_cancelled();
  // Without metadata, which DuckDB might take for an extension type.
  BatchStream source{{}, std::move(batches)};
  for (const Column& column : numbered(columns))
    source.columns.emplace_back(
        column.name, with_leaves(column.type, [](Type leaf) { return leaf.is_text() ? Kind::text : leaf; }));
  Statement statement(&handle_->connection);
  statement.set(ADBC_INGEST_OPTION_TARGET_TABLE, table.table);
  statement.set(ADBC_INGEST_OPTION_MODE, ADBC_INGEST_OPTION_MODE_APPEND);
  if (table.schema.empty()) {
    statement.set(ADBC_INGEST_OPTION_TEMPORARY, ADBC_OPTION_VALUE_ENABLED);
  } else {
    statement.set(ADBC_INGEST_OPTION_TARGET_CATALOG, table.catalog);
    statement.set(ADBC_INGEST_OPTION_TARGET_DB_SCHEMA, table.schema);
  }
  ArrowArrayStream stream = source.c_stream();
  adbc(driver().StatementBindStream, statement.get(), &stream);
  try {
    const std::shared_lock planning(database_->planning_);
    context_.timed("-- append to " + table.sql(),
                   [&] { adbc(driver().StatementExecuteQuery, statement.get(), nullptr, nullptr); });
  } catch (const Error& error) {
    if (*error.what() == '\0' || lacks_memory(error)) fail_ingest();
    throw;
  }
}

void Connection::cancel() noexcept { ignoring_errors(driver().ConnectionCancel, &handle_->connection); }

void Connection::roll_back() { run("ROLLBACK", {}, {}); }

Connection& Scratch::operator*() {
  if (connection_) return *connection_;
  if (!database_) database_ = scratch_database(context_);
  auto connection = std::make_unique<Connection>(database_, context_);
  const std::scoped_lock lock(mutex_);
  connection_ = std::move(connection);
  return *connection_;
}

void Scratch::cancel() noexcept {
  const std::scoped_lock lock(mutex_);
  if (connection_) connection_->cancel();
}

void Scratch::drop_tables() {
  const std::scoped_lock lock(mutex_);
  connection_.reset();
}

void Scratch::keep_tables(const std::string& prefix) {
  if (!connection_) return;
  for (const auto& row : connection_->rows("SELECT table_name FROM duckdb_tables() WHERE temporary")) {
    const std::string file = std::format("{}/{}-{}.parquet", context_.temporary_folder(), prefix, row[0]);
    connection_->execute(std::format("COPY {} TO {} (FORMAT parquet)", name(row[0]), literal(file)));
  }
}

}  // namespace weir::duck
