// serve: schedules, the monitor page and metrics.
#include "core/report/records.hpp"
#include "tools/weir/serve/supervisor.hpp"
#include "tools/weir/serve/web_server.hpp"

namespace weir::cli {
namespace {

constexpr const char* monitor_html =
#include "monitor.html.inc"
    ;
constexpr const char* monitor_css =
#include "monitor.css.inc"
    ;
constexpr const char* monitor_js =
#include "monitor.js.inc"
    ;

}  // namespace

int serve_command(Invocation& invocation) {
  const auto jobs = parse_number<uint16_t>(invocation.value("jobs").value_or("8"));
  if (!jobs || *jobs == 0) throw core::Refusal("--jobs: expected a number of processes");
  Supervisor supervisor(invocation, *jobs);
  const auto fixed = [](const std::string& type, const char* text) {
    return Resource{type + "; charset=utf-8", [text] { return text; }};
  };
  const auto pipelines = [&] {
    return Json{{"now", core::instant_or_null(now_micros())}, {"pipelines", supervisor.views()}}.dump(
        -1, ' ', false, Json::error_handler_t::replace);
  };
  const WebServer web(invocation.value("listen").value_or("127.0.0.1:8421"),
                      {{"/", fixed("text/html", monitor_html)},
                       {"/monitor.css", fixed("text/css", monitor_css)},
                       {"/monitor.js", fixed("text/javascript", monitor_js)},
                       {"/healthz", fixed("text/plain", "ok\n")},
                       {"/pipelines.json", {"application/json", pipelines}},
                       {"/metrics", {"text/plain; version=0.0.4; charset=utf-8", [&] {
                                       return metrics_text(supervisor.views());
                                     }}}});
  supervisor.tick();
  invocation.print({{"status", "ok"}, {"url", web.url()}}, "the monitor is at " + web.url() + "\n");
  while (core::sleep_unless_stopped(invocation.stop().token(), std::chrono::milliseconds(100)))
    supervisor.tick();
  return exit_done;
}

}  // namespace weir::cli
