#include "plugins/files/source.hpp"
#include "plugins/files/target.hpp"

namespace weir::files {
namespace {

// The same component, under the name that people look for.
template <class Files>
class AsS3 : public Files {
 public:
  using Files::Files;
  static About about() {
    About facts = Files::about();
    facts.name = "s3";
    return facts;
  }
};

}  // namespace
}  // namespace weir::files

WEIR_PLUGIN(WEIR_VERSION, weir::files::FilesSource, weir::files::FilesTarget,
            weir::files::AsS3<weir::files::FilesSource>, weir::files::AsS3<weir::files::FilesTarget>)
