// A transform that passes everything on, and does not declare that it takes changes.
#include <weir/stage.hpp>

namespace {

class Unaware : public weir::Transform {
 public:
  static weir::About about() {
    return {.name = "unaware",
            .summary = "Knows only plain rows",
            .options = {weir::Option::text("token", "Not used").secret()}};
  }
  explicit Unaware(const weir::Setup& /*setup*/) {}
};

}  // namespace

WEIR_PLUGIN("1.0.0", Unaware)
