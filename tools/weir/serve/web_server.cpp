#include "tools/weir/serve/web_server.hpp"

#include <httplib.h>
#include <weir/values.hpp>

#include "core/support/cancellation.hpp"
#include "core/support/refusal.hpp"

namespace weir::cli {
namespace {

constexpr auto request_limit = std::chrono::seconds(5);

// Of HOST or HOST:PORT, without the brackets of an IPv6 address.
std::string host_in(const std::string& address) {
  return address.starts_with('[') ? address.substr(1, address.find(']') - 1)
                                  : address.substr(0, address.find(':'));
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace

class WebServer::Listener : public httplib::Server {
 public:
  std::jthread thread;

 private:
  // One request, with a deadline for all of it: the library's own starts again with every byte.
  bool process_and_close_socket(socket_t socket) override {
    std::jthread watchdog([socket](const std::stop_token& token) {
      if (core::sleep_unless_stopped(token, request_limit)) shutdown(socket, SHUT_RD);
    });
    httplib::detail::SocketStream stream(socket, request_limit.count(), 0, request_limit.count(), 0);
    bool closed = false;
    const bool served = process_request(stream, "", 0, "", 0, true, closed, nullptr);
    watchdog = {};
    shutdown(socket, SHUT_RDWR);
    close(socket);
    return served;
  }
};

WebServer::WebServer(const std::string& address, std::map<std::string, Resource> resources)
    : listener_(std::make_unique<Listener>()) {
  const size_t colon = address.rfind(':');
  const std::string given_host =
      colon == std::string::npos || colon == 0 ? "127.0.0.1" : address.substr(0, colon);
  const std::string host = host_in(given_host);
  const auto wanted_port = parse_number<uint16_t>(address.substr(colon + 1));
  if (!wanted_port || host.empty())
    throw core::Refusal("--listen: expected HOST:PORT, such as 127.0.0.1:8421");

  listener_->set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  // The library's default would let two servers share a port.
  listener_->set_socket_options(
      [](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  listener_->set_pre_routing_handler([resources = std::move(resources), local = is_loopback(host)](
                                         const httplib::Request& request, httplib::Response& response) {
    const auto found = resources.find(request.path);
    // A web page elsewhere could reach loopback by a name of its own.
    if (local && !is_loopback(host_in(request.get_header_value("Host", "localhost")))) {
      response.status = httplib::StatusCode::Forbidden_403;
    } else if (request.get_header_value_u64("Content-Length") > 0 ||
               request.has_header("Transfer-Encoding")) {
      response.status = httplib::StatusCode::PayloadTooLarge_413;
    } else if (request.method != "GET" && request.method != "HEAD") {
      response.status = httplib::StatusCode::MethodNotAllowed_405;
    } else if (found == resources.end()) {
      response.status = httplib::StatusCode::NotFound_404;
    } else {
      response.set_content(found->second.content(), found->second.type);
    }
    return httplib::Server::HandlerResponse::Handled;
  });
  const int port = *wanted_port == 0 ? listener_->bind_to_any_port(host) : *wanted_port;
  if (port < 0 || (*wanted_port != 0 && !listener_->bind_to_port(host, port)))
    throw config_error("cannot listen on " + shown(address) +
                       ": it is in use, or not this machine's; choose another with --listen");
  url_ = "http://" + given_host + ":" + std::to_string(port) + "/";
  listener_->thread = std::jthread([this] { listener_->listen_after_bind(); });
  listener_->wait_until_ready();
}

WebServer::~WebServer() {
  listener_->stop();
  listener_->thread.join();
}

}  // namespace weir::cli
