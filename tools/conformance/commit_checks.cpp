// Checks of a target's transactions and state.
#include <format>
#include <thread>

#include "tools/conformance/check.hpp"
#include "tools/conformance/isolation.hpp"
#include "tools/conformance/open_target.hpp"

namespace weir::conformance {
namespace {

void commit_rows(OpenTarget& target, int first, const std::string& document) {
  target->transact({target.next("s", document)},
                   [&] { target.append(target.table("t"), plain_columns(), plain_rows(first, 10)); });
}

void check_abort(Subject& subject) {
  OpenTarget target(subject);
  commit_rows(target, 0, "one");
  target->begin();
  target.append(target.table("t"), plain_columns(), plain_rows(100, 5000));
  target.append(target.table("new"), plain_columns(), plain_rows(100, 10));
  target->abort();
  commit_rows(target, 10, "two");
  const std::string remedy =
      "rows of a transaction that was aborted are there; hold writes back, or undo them";
  require_same(target.stored(target.table("t")), plain_rows(0, 20), remedy);
  require_same(target.stored(target.table("new")), {}, remedy);
}

std::map<std::string, std::string> entries_in(OpenTarget& target, const std::string& scope) {
  std::map<std::string, std::string> entries;
  target->load_entries(scope, [&](const char* key, const char* value) { entries[key] = value; });
  return entries;
}

void check_state(Subject& subject) {
  using Entries = std::map<std::string, std::string>;
  const std::string odd = R"(["it's \"ünusual\"; ../\\", ""])";
  const std::string large = Json{{"text", std::string(100'000, 'x')}}.dump();
  const auto after = [&](const std::vector<Scope>& scopes) {
    OpenTarget(subject)->transact(scopes);
    return OpenTarget(subject);
  };
  const auto require_entries = [&](const std::vector<Scope>& scopes, const Entries& expected,
                                   const char* remedy) {
    OpenTarget target = after(scopes);
    require(entries_in(target, odd) == expected, remedy);
  };
  require_entries(
      {{odd, 0, large, false, {{"a", "1"}, {"A", ""}, {odd, odd}}}, {"other", 0, "{}", false, {{"b", "2"}}}},
      {{"a", "1"}, {"A", ""}, {odd, odd}},
      "a scope's entries did not come back as they were stored; keep them by scope and key, exactly");
  {
    OpenTarget target(subject);
    const auto scopes = target->load_scopes(std::nullopt);
    require(scopes.size() == 2 && target.document(odd) == large && scopes[0].generation == 1,
            "scopes did not come back whole, at generation 1; store the given generation plus one");
  }
  require(OpenTarget(subject, subject.pipeline() + "_other")->load_scopes(std::nullopt).empty(),
          "another pipeline sees this one's scopes; keep state by the pipeline's name");
  require_entries(
      {{odd, 1, "{}", false, {{"a", std::nullopt}, {"A", "3"}}}}, {{"A", "3"}, {odd, odd}},
      "a commit must change the entries that it names, delete those without a value, and keep the others");
  require_entries({{odd, 2, "{}", true, {{"c", "4"}}}}, {{"c", "4"}},
                  "with `clear_entries`, remove the scope's entries before the new ones are stored");
  require(after({{odd, 3, std::nullopt}})->load_scopes(std::nullopt).size() == 1,
          "a scope without a document must be deleted");
  require_entries({{odd, 0, "{}"}}, {}, "a scope that is deleted must take its entries along");
}

void check_stale_generation(Subject& subject) {
  OpenTarget winner(subject);
  for (const int round : {0, 1, 2}) {
    const bool drops = round == 2 && subject.component().extension<WeirDrop>(WEIR_DROP);
    OpenTarget loser(subject);
    const Scope stale = loser.next("s", "loser");
    commit_rows(winner, round * 10, "winner");
    try {
      loser->transact({stale}, [&] {
        const Table table = loser.table("t");
        drops ? loser->drop(table) : loser.append(table, plain_columns(), plain_rows(100, 10));
      });
      throw Failure(
          "a commit succeeded on a generation that another had replaced; compare it with the stored one, "
          "inside the commit");
    } catch (const Error& error) {
      require(error.status() == WEIR_CONFIG,
              std::format("a stale commit must fail with WEIR_CONFIG, not as it did: {}", error.what()));
    }
    OpenTarget later(subject);
    require(later.document("s") == "winner",
            "a stale commit changed the state; compare the generation before anything is changed");
    require_same(later.stored(later.table("t")), plain_rows(0, (round + 1) * 10),
                 "a stale commit changed a table; compare the generation before anything is changed");
  }
}

constexpr int rows_per_commit = 50;

int commits_in(OpenTarget& target) { return parse_number<int>(target.document("s")).value_or(0); }

// Says how many microseconds a commit took, and then when the next one begins.
void commit_forever(Subject& subject, const Child::Send& send) {
  OpenTarget target(subject);
  for (int number = commits_in(target);; ++number) {
    const Scope scope = target.next("s", std::to_string(number + 1));
    const int64_t start = now_micros();
    target->transact({scope}, [&] {
      for (const char* name : {"a", "b"})
        target.append(target.table(name), plain_columns(),
                      plain_rows(number * rows_per_commit, rows_per_commit));
    });
    send(std::to_string(now_micros() - start));
  }
}

void require_whole_commits(Subject& subject) {
  OpenTarget target(subject);
  // A server may still be finishing the commit of the client that was killed.
  for (bool settled = false; !settled;) {
    const int commits = commits_in(target);
    const std::array tables{target.stored(target.table("a")), target.stored(target.table("b"))};
    settled = commits == commits_in(target);
    for (const Rows& rows : settled ? std::span<const Rows>(tables) : std::span<const Rows>()) {
      require_same(rows, plain_rows(0, commits * rows_per_commit),
                   std::format("after a kill the state says {} commits; make rows and state durable in one "
                               "atomic step, or finish a commit that was cut short when next opened",
                               commits));
    }
  }
}

// The target is only ever opened in children, since a process that has threads cannot fork.
void check_kills(Subject& subject) {
  subject.use();
  const auto start = [](const std::function<void(const Child::Send&)>& work) {
    return Child([&](const Child::Send& send) { send(verdict_of([&] { work(send); }).dump()); }, false);
  };
  // A line is a number, or the child's verdict.
  const auto number_from = [](Child& child) {
    const auto line = child.receive();
    if (!line) throw Failure("it crashed, with " + child.end());
    const Json sent = Json::parse(*line);
    if (sent.is_number()) return sent.get<size_t>();
    skip_unless(sent.at(0) != "skipped", sent.at(1));
    require(sent.at(0) != "failed", sent.at(1));
    return size_t{0};
  };
  constexpr size_t kills = 24;
  for (size_t kill = 0; kill < kills; ++kill) {
    Child writer = start([&](const Child::Send& send) { commit_forever(subject, send); });
    const size_t duration = number_from(writer);
    // The moments are spread over a whole transaction.
    std::this_thread::sleep_for(
        std::chrono::microseconds(((duration * kill) + subject.below(duration + 1)) / kills));
    writer.end();
    Child reader = start([&](const Child::Send&) { require_whole_commits(subject); });
    number_from(reader);
  }
}

}  // namespace

std::vector<Check> commit_checks() {
  return {{"target.abort", check_abort, "An abort leaves none of its transaction's rows."},
          {"target.state", check_state,
           "Scopes and their entries are stored exactly, by pipeline, and changed as a commit says."},
          {"target.stale-generation", check_stale_generation,
           "A commit on a generation that is no longer the stored one fails, and changes nothing."},
          {"target.kills", check_kills,
           "Wherever its process is killed, the rows of all tables and the state are those of one commit."}};
}

}  // namespace weir::conformance
