// Runs statements through Trino's client protocol.
#pragma once

#include <weir/component.hpp>
#include <weir/options.hpp>

#include "plugins/lib/http/http.hpp"

namespace weir::trino {

// A statement that the coordinator has taken. It starts when `next` is first asked for.
struct Query {
  std::string id;
  std::string next;  // A path.
};

// The values of a row as the protocol spells them; they last until the visitor returns.
using Cells = std::vector<std::optional<std::string_view>>;
using CellVisitor = std::function<void(const Cells&)>;

struct Outcome {
  Json columns = Json::array();  // Each with its `name` and `type`.
  int64_t changed = 0;
};

// Whether Trino failed a statement with an error whose name ends so.
bool failed_with(const Error& error, std::string_view name);
bool is_missing_table(const Error& error);

class Cluster {
 public:
  static std::vector<Option> options();
  static void validate(const Json& options);
  explicit Cluster(const Setup& setup);

  const Context& context() const { return context_; }
  std::string catalog() const { return options_.at("catalog"); }
  std::string name_of(const std::string& schema, const std::string& table) const;

  Query submit(const std::string& statement);
  // Cancels the statement if anything else ends the wait.
  Outcome follow(Query query, const CellVisitor& visit = {});
  Outcome run(const std::string& statement, const CellVisitor& visit = {});
  // For small results: "" for NULL.
  std::vector<std::vector<std::string>> rows(const std::string& statement);
  void cancel(const Query& query) noexcept;
  // Waits while a statement that another client submitted makes progress, and cancels it if it stops doing
  // so.
  void await(const Query& query, const std::function<bool()>& is_over);

 private:
  http::Response send(const std::string& method, const std::string& path, const std::string& body = {});
  // Gives the reply's members, but for its rows.
  Json ask(const std::string& method, const std::string& path, const std::string& body,
           const CellVisitor& visit);

  Context context_;
  Json options_;
  std::string url_;
  http::Client http_;
};

}  // namespace weir::trino
