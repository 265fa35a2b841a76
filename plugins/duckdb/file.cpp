#include "plugins/duckdb/file.hpp"

#include <unistd.h>

#include <filesystem>
#include <format>
#include <mutex>
#include <thread>

namespace weir::duckdb {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds between_tries(50);
// Trying these on every column slows a load down.
constexpr const char* unused_compression = "roaring,zstd";

// Under another name first, so that a kill never leaves half a header, which DuckDB would refuse for good.
void create_file(const fs::path& path, const Context& context) {
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  const fs::path draft = std::format("{}.{}.new", path.string(), getpid());
  fs::remove(draft, failure);
  try {
    // In older formats, each checkpoint spends 60 microseconds on every column of every table. Newer ones compress
    // text in a way that can give wrong results.
    const duck::Database made(draft, context, {{"storage_compatibility_version", "v1.2.0"}});
  } catch (const Error& error) {
    throw error.at("cannot create " + path.string());
  }
  // Unlike a rename, this leaves alone a file that another run has made meanwhile.
  fs::create_hard_link(draft, path, failure);
  if (failure && !fs::exists(path)) fs::rename(draft, path);
  fs::remove(draft, failure);
}

// A small commit needs its joins' filters, or it reads the whole table. The joins of the target and of its work are
// safe with them, since each scans a plain table, and only once the filter is filled. Each join holds its right side
// in memory, as it is written, since DuckDB misjudges the sizes of work tables and would hold the stored rows instead.
std::string own_optimizers_off() {
  return std::string(duck::unsound_optimizers) + ",join_order,build_side_probe_side";
}

duck::Options options_for(bool read_only) {
  if (read_only) return {{"access_mode", "READ_ONLY"}};
  return {{"access_mode", "READ_WRITE"},
          {"disabled_compression_methods", unused_compression},
          {"disabled_optimizers", own_optimizers_off()}};
}

std::shared_ptr<duck::Database> wait_for_file(const fs::path& path, const Setup& setup, bool read_only) {
  const auto deadline = std::chrono::steady_clock::now() + duration_of(setup.options.at("wait"));
  for (bool first = true;; first = false) {
    try {
      return std::make_shared<duck::Database>(path, setup.context, options_for(read_only));
    } catch (const Error& error) {
      const std::string message = error.what();
      // A process that is ending has no program any more.
      const size_t held = message.find("is held in /");
      if (message.find("Could not set lock") == std::string::npos)
        throw error.at("cannot open " + path.string());
      const std::string holder = held == std::string::npos
                                     ? "another process"
                                     : message.substr(held + 11, message.find(')', held) - held - 10);
      if (std::chrono::steady_clock::now() >= deadline) {
        throw config_error(
            std::format("{} is in use by {}; a DuckDB file has one writer, so try again when that is done, "
                        "or raise 'wait'",
                        path.string(), holder));
      }
      if (first)
        setup.context.log(WEIR_LOG_INFO,
                          std::format("waiting for {}, which is in use by {}", path.string(), holder));
    }
    setup.context.throw_if_cancelled();
    std::this_thread::sleep_for(between_tries);
  }
}

// A process's file locks are shared by all its threads, so it must open each file only once.
std::shared_ptr<duck::Database> open_shared(const Setup& setup, bool read_only) {
  static std::mutex mutex;
  static std::map<fs::path, std::shared_ptr<duck::Database>> open_files;
  const fs::path path = path_of(setup);
  // It would take the rest for a URL's query, and put its log in the wrong place.
  if (!read_only && path.string().find('?') != std::string::npos)
    throw config_error("DuckDB cannot write a file whose path has a question mark: " + path.string());
  const std::scoped_lock lock(mutex);
  std::shared_ptr<duck::Database>& database = open_files[path];
  if (!database && !fs::exists(path)) {
    if (read_only) return std::make_shared<duck::Database>("", setup.context);
    create_file(path, setup.context);
  }
  if (!database) database = wait_for_file(path, setup, read_only);
  // The last user closes it under the lock, so that it is not opened again meanwhile.
  return {database.get(), [&database, own = database](duck::Database* /*same*/) mutable {
            const std::scoped_lock closing(mutex);
            own.reset();
            if (database.use_count() == 1) database.reset();
          }};
}

}  // namespace

std::vector<Option> file_options() {
  return {
      Option::text("path", "The database file").required(),
      Option::duration("wait", "How long to wait while another process holds the file").by_default("10s")};
}

std::string path_of(const Setup& setup) {
  return fs::weakly_canonical(setup.context.resolve(setup.options.at("path")));
}

// What the process's connections to one file have in common.
struct File::Shared {
  // When a commit fails, DuckDB 1.5.1 keeps the text of its rows, and glues that to the next rows of the same
  // tables. A checkpoint discards it, so no connection to the file may commit until there has been one.
  std::mutex mutex;
  std::atomic<int> failed = 0;
  std::atomic<int> discarded = 0;
};

File::Shared& File::shared_by(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, Shared> by_path;
  const std::scoped_lock lock(mutex);
  return by_path[path];
}

File::File(const Setup& setup, bool read_only)
    : Connection(open_shared(setup, read_only), setup.context),
      catalog_(rows("SELECT current_database()").at(0).at(0)),
      shared_(shared_by(path_of(setup))) {}

bool File::is_view(const duck::TableName& table) {
  return count(std::format("duckdb_views() WHERE database_name = {} AND lower(schema_name) = lower({}) AND "
                           "lower(view_name) = lower({})",
                           duck::literal(table.catalog), duck::literal(table.schema),
                           duck::literal(table.table))) > 0;
}

bool File::try_checkpoint() {
  try {
    execute("CHECKPOINT " + duck::name(catalog_));
    return true;
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("other write transactions") == std::string_view::npos) throw;
    return false;
  }
}

bool File::try_checkpoint_of_small_tables() {
  execute("SET disabled_compression_methods = " + duck::literal(std::string(unused_compression) + ",fsst"));
  const bool is_done = try_checkpoint();
  execute("SET disabled_compression_methods = " + duck::literal(unused_compression));
  return is_done;
}

void File::begin() {
  // FORCE CHECKPOINT waits too, but for ever once a fatal error keeps the others from rolling back.
  for (int failed = shared_.failed; failed > shared_.discarded; failed = shared_.failed) {
    if (try_checkpoint()) {
      shared_.discarded = failed;
    } else {
      std::this_thread::sleep_for(between_tries);
    }
  }
  execute("BEGIN");
}

void File::commit() {
  // After a failed statement COMMIT rolls back and reports success, whereas this fails.
  execute("SELECT 1");
  const std::scoped_lock lock(shared_.mutex);
  if (shared_.failed > shared_.discarded) throw retry_error("another commit to this file failed meanwhile");
  try {
    execute("COMMIT");
  } catch (const Error&) {
    ++shared_.failed;
    throw;
  }
}

std::string is_named(const duck::TableName& table) {
  return std::format(
      "database_name = {} AND lower(schema_name) = lower({}) AND lower(table_name) = lower({})",
      duck::literal(table.catalog), duck::literal(table.schema), duck::literal(table.table));
}

// DESCRIBE would take a missing table with a name such as "json" for a file.
bool File::has(const duck::TableName& table) {
  // The list of all columns grows with the database, but the quick way cannot spell a quote.
  if ((table.catalog + table.schema + table.table).find('"') != std::string::npos) {
    return count("duckdb_columns() WHERE " + is_named(table)) > 0;
  }
  try {
    return count("pragma_table_info(" + duck::literal(table.sql()) + ")") > 0;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("Catalog Error")) return false;
    throw;
  }
}

std::optional<Schema> File::columns_of(const duck::TableName& table, bool plain) {
  if (!has(table)) return std::nullopt;
  Schema columns;
  int key_position = 0;
  for (const auto& row : rows("DESCRIBE " + table.sql())) {
    Column& column = columns.emplace_back(duck::column_of_native(row[0], row[1], plain));
    column.key = row[3] == "PRI" ? ++key_position : 0;
    if (row[2] == "NO" || !row[3].empty()) column.metadata[constrained_mark] = "true";
  }
  return columns;
}

}  // namespace weir::duckdb
