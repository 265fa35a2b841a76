#include "plugins/trino/cluster.hpp"

#include <simdjson.h>

#include <format>
#include <thread>

#include "plugins/lib/limits/input_limits.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {
namespace {

using Clock = std::chrono::steady_clock;

// A statement whose worker is lost may go on running for good.
class Deadline {
 public:
  explicit Deadline(const Json& options) : limit_(options.at("timeout")) {}

  void note_progress() { since_ = Clock::now(); }

  // `figures` change while it gets on.
  void check(const std::string& id, const Json& figures) {
    if (std::exchange(figures_, figures) != figures) note_progress();
    if (Clock::now() - since_ < duration_of(limit_)) return;
    throw retry_error(
        std::format("Trino's query {} made no progress for {}, and was cancelled; check its workers and "
                    "its queue, or raise 'timeout'",
                    id, limit_.get<std::string>()));
  }

 private:
  Json limit_;
  Json figures_;
  Clock::time_point since_ = Clock::now();
};

Error query_failure(const std::string& id, const Json& error) {
  const std::string name = error.value("errorName", "");
  const auto is_one_of = [&](std::initializer_list<std::string_view> ends) {
    return std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); });
  };
  WeirStatus status = error.value("errorType", "") == "USER_ERROR" ? WEIR_CONFIG : WEIR_RETRY;
  if (is_one_of({"ALREADY_EXISTS", "KILLED", "CANCELED", "ABANDONED_QUERY"})) status = WEIR_RETRY;
  if (is_one_of({"CAST_ARGUMENT", "OUT_OF_RANGE", "VIOLATION", "MULTIPLE_MATCHES", "BY_ZERO"}))
    status = WEIR_DATA;
  return {status, std::format("Trino's query {} failed: {} ({})", id,
                              printable(cut_to(error.value("message", ""), 1000)), name)};
}

// Only the path, so that a proxy's address holds, and credentials go nowhere else.
std::string next_path(const Json& reply) {
  const std::string uri = reply.value("nextUri", "");
  return uri.substr(std::min(uri.size(), uri.find("/v1/")));
}

void visit_rows(simdjson::ondemand::array rows, const CellVisitor& visit) {
  using simdjson::ondemand::json_type;
  Cells cells;
  for (simdjson::ondemand::array row : rows) {
    cells.clear();
    for (simdjson::ondemand::value value : row) {
      const json_type type = value.type();
      auto& cell = cells.emplace_back();
      if (type == json_type::string) {
        cell = value.get_string().value();
      } else if (type != json_type::null) {
        cell = trimmed(value.raw_json().value());
      }
    }
    visit(cells);
  }
}

}  // namespace

bool failed_with(const Error& error, std::string_view name) {
  return std::string_view(error.what()).ends_with(std::string(name) + ")");
}

bool is_missing_table(const Error& error) {
  return failed_with(error, "TABLE_NOT_FOUND") || failed_with(error, "SCHEMA_NOT_FOUND");
}

std::vector<Option> Cluster::options() {
  return {Option::text("url", "The coordinator, as http(s)://host:port").required(),
          Option::text("catalog", "One of the cluster's").required(),
          Option::text("user", "Who runs the statements").by_default("weir"),
          Option::text("password", "The user's").secret(),
          Option::text("token", "A bearer token, in place of a password").secret(),
          Option::duration("timeout", "How long a statement may go without progress").by_default("10m")};
}

void Cluster::validate(const Json& options) {
  const std::string url = options.at("url");
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    throw config_error("url: " + shown(url) + " does not start with http:// or https://");
}

Cluster::Cluster(const Setup& setup)
    : context_(setup.context), options_(setup.options), url_(options_.at("url")), http_(context_, "Trino") {
  while (url_.ends_with('/')) url_.pop_back();
}

std::string Cluster::name_of(const std::string& schema, const std::string& table) const {
  return identifier(catalog()) + "." + identifier(schema) + "." + identifier(table);
}

http::Response Cluster::send(const std::string& method, const std::string& path, const std::string& body) {
  http::Request request{
      .method = method,
      .url = url_ + path,
      .body = body,
      .headers = {"Content-Type: text/plain; charset=utf-8", "X-Trino-User: " + options_.value("user", ""),
                  "X-Trino-Catalog: " + catalog(), "X-Trino-Source: weir", "X-Trino-Time-Zone: UTC",
                  // Or else times come back in milliseconds.
                  "X-Trino-Client-Capabilities: PARAMETRIC_DATETIME"},
      .user = options_.value("user", ""),
      .password = options_.value("password", ""),
      .ignores_cancel = method == "DELETE"};
  if (options_.contains("token"))
    request.headers.push_back("Authorization: Bearer " + options_.value("token", ""));
  // Each request may be repeated: a page can be asked for twice, and a statement that nobody follows never
  // starts.
  const int attempts = request.ignores_cancel ? 1 : 4;
  for (int attempt = 1;; ++attempt) {
    try {
      http::Response response = http_.send(request);
      if (!response.is_transient() || attempt == attempts) return response;
    } catch (const Error& error) {
      if (error.status() != WEIR_RETRY || attempt == attempts) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100) * attempt);
  }
}

Json Cluster::ask(const std::string& method, const std::string& path, const std::string& body,
                  const CellVisitor& visit) try {
  context_.throw_if_cancelled();
  http::Response response = send(method, path, body);
  if (response.status != 200) {
    // A coordinator that has started again knows none of its queries.
    throw Error(
        response.is_transient() || (method == "GET" && !response.is_denial()) ? WEIR_RETRY : WEIR_CONFIG,
        std::format("Trino at {} answered with {}: {}{}", url_, response.status,
                    shown(trimmed(response.body)),
                    response.is_denial() ? "; check 'user', and 'password' or 'token'" : ""));
  }
  Json reply = Json::object();
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(simdjson::pad(response.body));
  for (simdjson::ondemand::field member : document.get_object()) {
    const std::string name(member.escaped_key());
    if (name != "data") {
      reply[name] = parse_foreign(member.value().raw_json().value(), false);
    } else if (visit) {
      visit_rows(member.value().get_array(), visit);
    }
  }
  if (!reply.contains("id")) throw simdjson::simdjson_error(simdjson::NO_SUCH_FIELD);
  if (reply.contains("error")) throw query_failure(reply.at("id"), reply.at("error"));
  return reply;
} catch (const simdjson::simdjson_error&) {
  throw config_error("the answer from " + url_ + " is not Trino's; check 'url'");
}

Query Cluster::submit(const std::string& statement) {
  const Json reply = ask("POST", "/v1/statement", statement, {});
  return {reply.at("id"), next_path(reply)};
}

Outcome Cluster::follow(Query query, const CellVisitor& visit) try {
  Outcome outcome;
  for (Deadline deadline(options_); !query.next.empty();) {
    bool has_rows = false;
    const Json reply = ask(
        "GET", query.next, "", !visit ? visit : [&](const Cells& cells) {
          has_rows = true;
          visit(cells);
        });
    query.next = next_path(reply);
    outcome = {reply.value("columns", outcome.columns), reply.value("updateCount", outcome.changed)};
    if (has_rows || query.next.empty()) deadline.note_progress();
    const Json stats = reply.value("stats", Json::object());
    deadline.check(query.id,
                   {stats.value("state", ""), stats.value("completedSplits", Json()),
                    stats.value("processedRows", Json()), stats.value("physicalWrittenBytes", Json())});
  }
  return outcome;
} catch (...) {
  cancel(query);
  throw;
}

Outcome Cluster::run(const std::string& statement, const CellVisitor& visit) {
  Outcome outcome;
  context_.timed(statement, [&] { outcome = follow(submit(statement), visit); });
  return outcome;
}

std::vector<std::vector<std::string>> Cluster::rows(const std::string& statement) {
  std::vector<std::vector<std::string>> found;
  run(statement, [&](const Cells& cells) {
    auto& row = found.emplace_back();
    for (const auto& cell : cells) row.emplace_back(cell.value_or(""));
  });
  return found;
}

void Cluster::cancel(const Query& query) noexcept {
  auto ignored = sized<WeirError>();
  guard(&ignored, [&] { send("DELETE", "/v1/query/" + http::escaped(query.id)); });
}

void Cluster::await(const Query& query, const std::function<bool()>& is_over) {
  // Its client may be about to start it. After this it has started, or never will.
  if (query.next.starts_with("/v1/statement/")) send("GET", query.next);
  for (Deadline deadline(options_);; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    const http::Response response = send("GET", "/v1/query/" + http::escaped(query.id));
    const Json facts = Json::parse(response.body, nullptr, false);
    if (response.status != 200 || !facts.is_object()) return;
    const std::string state = facts.value("state", "");
    if (state == "FINISHED" || state == "FAILED" || is_over()) return;
    const Json stats = facts.value("queryStats", Json::object());
    try {
      deadline.check(query.id, {state, stats.value("completedDrivers", Json()),
                                stats.value("processedInputPositions", Json())});
    } catch (const Error&) {
      cancel(query);
      throw;
    }
  }
}

}  // namespace weir::trino
