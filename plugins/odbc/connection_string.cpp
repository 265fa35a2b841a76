#include "plugins/odbc/connection_string.hpp"

#include <dlfcn.h>
#include <odbcinst.h>
#include <boost/algorithm/string/replace.hpp>
#include <weir/text.hpp>

#include <array>
#include <filesystem>
#include <mutex>

namespace weir::odbc {
namespace {

namespace fs = std::filesystem;

// Just past the brace that closes a value; two together stand for one.
size_t end_of_braces(std::string_view text) {
  for (size_t at = text.find('}'); at != std::string_view::npos; at = text.find('}', at + 2)) {
    if (!text.substr(at).starts_with("}}")) return at + 1;
  }
  throw config_error("connection: a { has no closing }");
}

// With no section: the names of the sections, each ended by a NUL.
std::string registered(const char* section, const char* keyword, const char* file) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::array<char, 8192> buffer{};
  const int length = SQLGetPrivateProfileString(section, keyword, "", buffer.data(), buffer.size(), file);
  return section != nullptr ? std::string(buffer.data())
                            : std::string(buffer.data(), static_cast<size_t>(std::max(length, 0)));
}

std::vector<std::string> sections_of(const char* file) {
  std::vector<std::string> names;
  const std::string all = registered(nullptr, nullptr, file);
  for (size_t at = 0; at < all.size(); at += names.back().size() + 1) names.emplace_back(&all[at]);
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || name == "ODBC" || name == "ODBC Drivers" || name == "ODBC Data Sources";
  });
  return names;
}

}  // namespace

ConnectionString::ConnectionString(std::string_view text) {
  for (text = trimmed(text); !text.empty(); text = trimmed(text)) {
    if (text.starts_with(';')) {
      text.remove_prefix(1);
      continue;
    }
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos || equals > text.find(';')) {
      throw config_error(
          "connection: expected settings such as Driver=...;Server=...; put a value that holds a semicolon "
          "in {braces}");
    }
    const std::string_view keyword = trimmed(text.substr(0, equals));
    text = trimmed(text.substr(equals + 1));
    const size_t end = text.starts_with('{') ? end_of_braces(text) : std::min(text.find(';'), text.size());
    settings_.emplace_back(keyword, trimmed(text.substr(0, end)));
    text.remove_prefix(end);
  }
}

std::optional<std::string> ConnectionString::get(std::string_view keyword) const {
  for (const auto& [name, value] : settings_) {
    if (lower_case(name) != lower_case(keyword)) continue;
    if (!value.starts_with('{')) return value;
    return boost::replace_all_copy(value.substr(1, value.size() - 2), "}}", "}");
  }
  return std::nullopt;
}

void ConnectionString::set(const std::string& keyword, const std::string& value) {
  std::erase_if(settings_,
                [&](const auto& setting) { return lower_case(setting.first) == lower_case(keyword); });
  settings_.emplace_back(keyword, value);
}

void ConnectionString::set_if_absent(const std::string& keyword, const std::string& value) {
  if (!get(keyword)) set(keyword, value);
}

std::string ConnectionString::text() const {
  return join(settings_, ";", [](const auto& setting) { return setting.first + "=" + setting.second; });
}

Option password_option() {
  return Option::text("password", "In place of the connection string's, and with no need to escape anything")
      .secret();
}

ConnectionString connection_of(const Json& options) {
  ConnectionString settings(options.at("connection").get<std::string>());
  if (!options.contains("password")) return settings;
  const std::string escaped = boost::replace_all_copy(options.at("password").get<std::string>(), "}", "}}");
  settings.set(settings.get("Password") ? "Password" : "Pwd", "{" + escaped + "}");
  return settings;
}

void check_connection(const std::string& text) {
  const ConnectionString settings(text);
  if (!settings.get("Driver") && !settings.get("DSN") && !settings.get("FileDSN"))
    throw config_error("connection: it names no Driver= and no DSN=");
}

std::string driver_library(const ConnectionString& connection) {
  std::string driver = connection.get("Driver").value_or("");
  if (const auto source = connection.get("DSN"); driver.empty() && source)
    driver = registered(source->c_str(), "Driver", "odbc.ini");
  if (driver.empty()) return driver;
  const std::string library = registered(driver.c_str(), "Driver", "odbcinst.ini");
  return fs::path(library.empty() ? driver : library).filename();
}

std::string drivers_present() {
  auto drivers = sections_of("odbcinst.ini");
  // Those that came with the driver manager are not registered, and load by their file names.
  Dl_info manager{};
  std::error_code unreadable;
  dladdr(reinterpret_cast<void*>(&SQLGetPrivateProfileString), &manager);
  for (const auto& entry :
       fs::directory_iterator(fs::path(string_or_empty(manager.dli_fname)).parent_path(), unreadable)) {
    const std::string file = entry.path().filename();
    if (file.ends_with(".so") && file.find("odbc") != std::string::npos && !file.starts_with("libodbc"))
      drivers.push_back(file);
  }
  const auto sources = sections_of("odbc.ini");
  return "the drivers present are: " + (drivers.empty() ? "none" : join(drivers)) +
         (sources.empty() ? "" : "; the data sources are: " + join(sources));
}

}  // namespace weir::odbc
