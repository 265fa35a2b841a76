// The `sql` transform.
#pragma once

#include <weir/stage.hpp>

#include "plugins/sql/step.hpp"

namespace weir::sql {

class SqlTransform : public Transform {
 public:
  static About about();
  static void validate(const Json& options);
  explicit SqlTransform(const Setup& setup);

  void cancel() noexcept override { scratch_.cancel(); }

 private:
  void on_schema(const Schema& schema, uint32_t flags, const Output& out) override;
  void on_rows(const Batch& batch, const Output& out) override;
  void on_rejected(const Rejection& rejection, const Output& out) override;
  void on_checkpoint(Event& event, const Output& out) override;
  void on_other(const Event& event, const Output& out) override;

  void bind(const std::string& action, Binding& binding);
  void run(Batch batch, const Output& out);
  void flush(const Output& out);
  // Passes a rejection on, with its key as the steps from `first` on would have made it.
  void pass_on(Rejection rejection, size_t first, const Output& out) const;

  Context context_;
  duck::Scratch scratch_;
  Json options_;
  Json settings_;
  Steps steps_;
  // Small batches are joined, since a statement costs much the same for few rows as for many.
  std::unique_ptr<BatchBuilder> held_;
};

}  // namespace weir::sql
