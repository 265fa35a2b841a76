#include "plugins/mysql/address.hpp"

#include <boost/algorithm/string.hpp>

namespace weir::mysql {
namespace {

Error bad_url() {
  return config_error(
      "url: expected mysql://user:password@host:port/database, with %XX for special characters; or give the "
      "password as 'password'");
}

// Removes it from the end of `text`, with its mark.
std::string cut_after(std::string& text, char mark) {
  const size_t at = std::min(text.find(mark), text.size());
  std::string rest = text.substr(std::min(at + 1, text.size()));
  text.erase(at);
  return rest;
}

std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    const auto byte = parse_hex(text.substr(at + 1, 2));
    if (!byte || byte->size() != 1) throw bad_url();
    text.replace(at, 3, *byte);
  }
  return text;
}

std::vector<std::string> parts_of(const std::string& text, const char* separator) {
  std::vector<std::string> parts;
  return boost::split(parts, text, boost::is_any_of(separator));
}

Address::Host host_of(std::string text) {
  const bool is_bracketed = text.starts_with('[');
  std::string port = cut_after(text, is_bracketed ? ']' : ':');
  if (is_bracketed) port.erase(0, 1);
  const auto number = parse_number<uint16_t>(port.empty() ? "3306" : port);
  if (!number) throw bad_url();
  return {text.empty() ? "localhost" : text.substr(is_bracketed ? 1 : 0), *number};
}

void take_setting(Address& address, const std::string& name, const std::string& value) {
  using enum Address::Tls;
  static const std::map<std::string, Address::Tls> modes{{"disabled", disabled},
                                                         {"preferred", preferred},
                                                         {"required", required},
                                                         {"verify_identity", verified}};
  static const std::map<std::string, std::string Address::*> paths{{"ssl-ca", &Address::authority_file},
                                                                   {"ssl-cert", &Address::certificate_file},
                                                                   {"ssl-key", &Address::key_file},
                                                                   {"socket", &Address::socket}};
  if (paths.contains(name)) {
    address.*paths.at(name) = value;
  } else if (name != "ssl-mode") {
    throw config_error("url: after its '?', it may have only ssl-mode, ssl-ca, ssl-cert, ssl-key and socket");
  } else if (modes.contains(lower_case(value))) {
    address.tls = modes.at(lower_case(value));
  } else {
    throw config_error("url: ssl-mode must be disabled, preferred, required or verify_identity");
  }
}

}  // namespace

Address Address::of(const Json& options) {
  std::string url = options.at("url");
  const std::string scheme = lower_case(url.substr(0, url.find("://")));
  if ((scheme != "mysql" && scheme != "mariadb") || scheme.size() == url.size()) throw bad_url();
  url.erase(0, scheme.size() + 3);
  Address address;
  const std::string settings = cut_after(url, '?');
  const std::string database = cut_after(url, '/');
  // A bare / or ? in a password leaves its rest there.
  if ((database + settings).find('@') != std::string::npos) throw bad_url();
  address.database = unescaped(database);
  if (const size_t at = url.rfind('@'); at != std::string::npos) {
    std::string user = url.substr(0, at);
    address.password = unescaped(cut_after(user, ':'));
    address.user = unescaped(user);
    url.erase(0, at + 1);
  }
  address.password = options.value("password", address.password);
  for (const std::string& host : parts_of(url, ",")) address.hosts.push_back(host_of(host));
  // Whoever names an authority wants the server checked against it.
  if (settings.find("ssl-ca=") != std::string::npos) address.tls = Tls::verified;
  for (std::string name : parts_of(settings, "&")) {
    const std::string value = cut_after(name, '=');
    if (!name.empty()) take_setting(address, name, unescaped(value));
  }
  return address;
}

}  // namespace weir::mysql
