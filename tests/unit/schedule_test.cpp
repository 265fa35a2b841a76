#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <weir/values.hpp>

#include "core/schedule/scheduler.hpp"
#include "core/support/local_time.hpp"

namespace weir::core {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

int64_t utc(const std::string& text) { return parse_instant(text, "UTC").value(); }
std::string minute_of(int64_t instant) { return format_timestamp(instant, false).substr(5, 11); }

Lines next_times(const Schedule& schedule, const std::string& from, size_t count) {
  Lines times;
  for (int64_t time = utc(from); times.size() < count;) {
    time = schedule.next_after(time).value();
    times.push_back(minute_of(time));
  }
  return times;
}

Schedule by_cron(const char* text, const char* zone = "UTC") { return {.cron = Cron(text), .zone = zone}; }

// A server on a clock that jumps a minute at a time.
struct Simulation {
  ScheduledPipelines pipelines;
  std::map<std::string, int> minutes;  // That a run takes, if more than one.
  std::set<std::string> failing;
  int64_t now = utc("2030-01-01");

  Lines play(int count) {
    constexpr int64_t minute = 60 * micros_per_second;
    Lines starts;
    for (; count > 0; --count, now += minute) {
      for (auto& [name, scheduled] : pipelines) {
        if (scheduled.known_since == 0) scheduled.known_since = now;
        if (!scheduled.busy || now < *scheduled.last_start + (minutes[name] * minute)) continue;
        scheduled.busy = false;
        if (!failing.contains(name)) scheduled.last_success = now;
      }
      while (const auto name = next_to_run(pipelines, now)) {
        pipelines.at(*name).busy = true;
        pipelines.at(*name).last_start = now;
        starts.push_back(*name + " " + minute_of(now).substr(6));
      }
    }
    return starts;
  }
};

TEST_CASE("cron's lists, ranges, steps and names") {
  CHECK(next_times(by_cron("*/20 9-10 * JAN mon-fri"), "2030-01-04 10:20", 3) ==
        Lines{"01-04 10:40", "01-07 09:00", "01-07 09:20"});
  CHECK(next_times(by_cron("0 0 13 * fri"), "2030-01-05", 3) ==
        Lines{"01-11 00:00", "01-13 00:00", "01-18 00:00"});
  CHECK(next_times(by_cron("5,7 0 * * sat-sun"), "2030-01-01", 3) ==
        Lines{"01-05 00:05", "01-05 00:07", "01-06 00:05"});
  CHECK(by_cron("0 0 29 2 *").next_after(utc("2096-03-01")) == utc("2104-02-29"));
  for (const char* bad : {"", "* * * *", "60 * * * *", "* * 31 feb *", "*/0 * * * *", "5-1 * * * *",
                          "1,,2 * * * *", "* * * * unm"})
    CHECK_THROWS_AS(Cron{bad}, Error);
}

TEST_CASE("a daily run comes once on the days when the clocks change") {
  const Schedule daily{
      .every = 24h, .start = parse_instant("2030-01-01 02:30", "Europe/Oslo"), .zone = "Europe/Oslo"};
  for (const Schedule& schedule : {by_cron("30 2 * * *", "Europe/Oslo"), daily}) {
    CHECK(next_times(schedule, "2030-03-30", 3) == Lines{"03-30 01:30", "03-31 01:00", "04-01 00:30"});
    CHECK(next_times(schedule, "2030-10-26", 3) == Lines{"10-26 00:30", "10-27 00:30", "10-28 01:30"});
  }
}

TEST_CASE("a quarter-hourly cron keeps its pace through every change of the clocks") {
  CHECK(rc::check([] {
    const char* zone =
        *rc::gen::element<const char*>("Europe/Oslo", "America/New_York", "Australia/Lord_Howe");
    const int64_t quarter = 900 * micros_per_second;
    const int64_t day = utc(*rc::gen::element<std::string>("2030-03-10", "2030-03-30", "2030-04-06",
                                                           "2030-10-05", "2030-10-26", "2030-11-03"));
    const int64_t time = day + (*rc::gen::resize(100, rc::gen::inRange(0, 120)) * quarter);
    RC_ASSERT(by_cron("*/15 * * * *", zone).next_after(time) == time + quarter);
  }));
}

TEST_CASE("nothing runs before its start, from which `every` counts") {
  Simulation server;
  server.pipelines["a"].schedule = {.every = 1h, .start = utc("2030-01-01 00:40")};
  server.pipelines["b"].schedule = {.cron = Cron("@hourly"), .start = utc("2030-01-01 02:00")};
  server.pipelines["c"].schedule = {.every = 2h};
  CHECK(server.play(125) == Lines{"c 00:00", "a 00:40", "a 01:40", "b 02:00", "c 02:00"});
}

TEST_CASE("downtime, and a run that overstays, each lead to one catch-up run") {
  Simulation server;
  server.pipelines["a"] = {.schedule = by_cron("30 * * * *"), .last_start = utc("2029-12-20")};
  CHECK(server.play(60) == Lines{"a 00:00", "a 00:30"});
  server.minutes["a"] = 200;
  CHECK(server.play(230) == Lines{"a 01:30"});
  CHECK(server.play(1) == Lines{"a 04:50"});
  server.minutes.clear();
  CHECK(server.play(60) == Lines{"a 05:30"});
}

TEST_CASE("a pipeline runs when all before it have succeeded, and never beside them") {
  Simulation server;
  server.pipelines["a"].schedule = {.every = 10min};
  server.pipelines["b"].schedule = {.every = 20min};
  server.pipelines["mart"].schedule = {.after = {"a", "b"}};
  server.minutes = {{"b", 3}, {"mart", 9}};
  CHECK(server.play(20) == Lines{"a 00:00", "b 00:00", "mart 00:03", "a 00:12"});
  server.failing = {"b"};
  CHECK(server.play(15) == Lines{"b 00:20", "a 00:22", "a 00:32"});
}

TEST_CASE("a pipeline that is always late lets those after it run") {
  Simulation server;
  server.pipelines["a"].schedule = {.every = 1s};
  server.pipelines["mart"].schedule = {.after = {"a"}};
  CHECK(server.play(4) == Lines{"a 00:00", "mart 00:01", "a 00:02", "mart 00:03"});
}

TEST_CASE("pipelines of one file take turns") {
  Simulation server;
  for (const char* name : {"a", "b"}) server.pipelines[name] = {.schedule = {.every = 1min}, .lock = "file"};
  CHECK(server.play(4) == Lines{"a 00:00", "b 00:01", "a 00:02", "b 00:03"});
}

TEST_CASE("cycles and unknown names are faults of their own pipelines") {
  ScheduledPipelines pipelines;
  for (const auto& [name, earlier] : {std::pair{"a", "b"}, {"b", "a"}, {"c", "a"}, {"d", "e"}})
    pipelines[name].schedule.after = {earlier};
  CHECK(order_fault_of(pipelines, "a", true) == "schedule.after: a cycle: a after b after a");
  CHECK(order_fault_of(pipelines, "c", true).empty());
  CHECK(order_fault_of(pipelines, "d", true).find("no pipeline here is named 'e'") != std::string::npos);
}

}  // namespace
}  // namespace weir::core
