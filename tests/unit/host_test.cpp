#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <fnmatch.h>

#include "core/engine/queue.hpp"
#include "core/plan/naming.hpp"
#include "core/support/names.hpp"
#include "core/support/secrets.hpp"

namespace weir::core {
namespace {

TEST_CASE("% matches as a shell's * does, and nothing else is special") {
  CHECK(rc::check([] {
    const auto pattern =
        *rc::gen::scale(0.08, rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab_%"))));
    const auto text =
        *rc::gen::scale(0.08, rc::gen::container<std::string>(rc::gen::elementOf(std::string("abA_"))));
    RC_ASSERT(matches(pattern, text) ==
              (fnmatch(replace_all(pattern, "%", "*").c_str(), text.c_str(), 0) == 0));
  }));
}

TEST_CASE("long names stay distinct, and are cut between characters") {
  const Naming naming({}, {"public", WEIR_NAMES_LOWER_CASE, 63}, "p");
  for (const std::string letter : {"W", "ก"}) {
    std::string stem;
    for (int i = 0; i < 63; ++i) stem += letter;
    const std::string name = naming.fitted(stem + "_in");
    CHECK(name != naming.fitted(stem + "_out"));
    CHECK(name.size() <= 63);
    CHECK(is_utf8(name));
    CHECK(name == lower_case(name));
  }
}

TEST_CASE("snake case splits words and keeps other scripts") {
  const Naming naming({.letter_case = LetterCase::snake}, {}, "p");
  CHECK(naming.wanted_column("HTTPStatus code") == "http_status_code");
  CHECK(naming.wanted_column("InvoiceLine2Id") == "invoice_line2_id");
  CHECK(naming.wanted_column("header__ก") == "header__ก");
}

TEST_CASE("passwords in URLs and connection strings are masked, as written and as meant") {
  add_passwords_in("postgresql://etl:p%40ss-one@db/shop");
  add_passwords_in("Server=db;PWD = {two;}}x};Uid=etl");
  CHECK(masked("p%40ss-one, p@ss-one, two;}}x, two;}x, etl") == "***, ***, ***, ***, etl");
}

TEST_CASE("a queue holds its producer at the bound, and a cancel frees it") {
  Cancellation cancellation;
  Queue<int> queue(100, cancellation);
  std::atomic<int> pushed = 0;
  std::atomic<bool> stopped = false;
  std::jthread producer([&] {
    try {
      for (;; ++pushed) queue.push(pushed, 40);
    } catch (const Error&) {
      stopped = true;
    }
  });
  for (int expected = 0; expected < 1000; ++expected) {
    REQUIRE(queue.pop() == expected);
    REQUIRE(pushed <= expected + 3);
  }
  cancellation.cancel(cancelled_error());
  producer.join();
  CHECK(stopped);
}

}  // namespace
}  // namespace weir::core
