// Exceptions inside a plugin, statuses at the C boundary.
#pragma once

#include <weir/plugin.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace weir {

class Error : public std::runtime_error {
 public:
  Error(WeirStatus status, const std::string& message, std::chrono::milliseconds retry_after = {})
      : std::runtime_error(message), status_(status), retry_after_(retry_after) {}

  WeirStatus status() const { return status_; }
  std::chrono::milliseconds retry_after() const { return retry_after_; }
  // The same error, with its place in front.
  Error at(const std::string& place) const { return {status_, place + ": " + what(), retry_after_}; }

 private:
  WeirStatus status_;
  std::chrono::milliseconds retry_after_;
};

inline Error retry_error(const std::string& message, std::chrono::milliseconds after = {}) {
  return {WEIR_RETRY, message, after};
}
inline Error config_error(const std::string& message) { return {WEIR_CONFIG, message}; }
inline Error data_error(const std::string& message) { return {WEIR_DATA, message}; }
inline Error cancelled_error() { return {WEIR_CANCELLED, "cancelled"}; }
inline Error bug_error(const std::string& message) { return {WEIR_BUG, message}; }

// A zeroed ABI struct with its size set.
template <class Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof(Struct);
  return value;
}

// A copy of the other side's struct in which members that it lacks are zero.
template <class Struct>
Struct known_part(const Struct* theirs) {
  Struct value{};
  std::memcpy(&value, theirs, std::min<size_t>(theirs->size, sizeof(Struct)));
  return value;
}

inline std::string string_or_empty(const char* text) { return text != nullptr ? text : ""; }
inline const char* null_if_empty(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

// The longest start of `text` that fits and ends on a character boundary.
inline std::string_view cut_to(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80U) --bytes;
  return text.substr(0, bytes);
}

// Runs the body of a C function.
template <class Body>
WeirStatus guard(WeirError* error, const Body& body) noexcept {
  const auto fail = [error](WeirStatus status, const char* message, int64_t retry_after_ms) {
    const auto text = cut_to(message, WEIR_MESSAGE_SIZE - 1);
    std::ranges::copy(text, error->message);
    error->message[text.size()] = '\0';
    error->retry_after_ms = retry_after_ms;
    return status;
  };
  try {
    body();
    return WEIR_OK;
  } catch (const Error& failure) {
    return fail(failure.status(), failure.what(), failure.retry_after().count());
  } catch (const std::exception& failure) {
    return fail(WEIR_BUG, failure.what(), 0);
  } catch (...) {
    return fail(WEIR_BUG, "unknown exception", 0);
  }
}

// Calls a C function whose last parameter is a WeirError, and throws what it reports.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  auto error = sized<WeirError>();
  const WeirStatus status = function(arguments..., &error);
  if (status == WEIR_OK) return;
  error.message[WEIR_MESSAGE_SIZE - 1] = '\0';
  throw Error(status, error.message[0] != '\0' ? error.message : "failed without a message",
              std::chrono::milliseconds(error.retry_after_ms));
}

// Any of the ABI's visitor structs, for a callable that takes the visited values. It must outlive the result.
template <class Visitor, class Callable>
Visitor visitor_for(Callable& callable) {
  auto visitor = sized<Visitor>();
  visitor.self = const_cast<void*>(static_cast<const void*>(&callable));
  if constexpr (std::is_same_v<Visitor, WeirEntryVisitor> || std::is_same_v<Visitor, WeirCountsVisitor>) {
    visitor.visit = [](void* self, auto first, auto second, WeirError* error) {
      return guard(error, [&] { (*static_cast<Callable*>(self))(first, second); });
    };
  } else {
    visitor.visit = [](void* self, auto visited, WeirError* error) {
      return guard(error, [&] { (*static_cast<Callable*>(self))(known_part(visited)); });
    };
  }
  return visitor;
}

}  // namespace weir
