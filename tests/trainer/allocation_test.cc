#include <pcn/pcn.h>

#include "support/allocations.h"
#include "support/catch.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

TEST_CASE("A step allocates nothing") {
  const int batch = GENERATE(1, 32);
  const auto allocations = [&](int steps) {
    const Dataset data = ClassData(steps * batch, 40);
    const PCModel model(Classifier(40, 70));
    Trainer trainer(model, {.batch = batch, .compute = {.threads = 2}});
    IterationRecorder recorder;
    const std::int64_t before = Allocations();
    trainer.Fit(data, {}, &recorder);
    return Allocations() - before;
  };
  allocations(2);  // For what is set up once in a process.
  const std::int64_t few = allocations(2);
  CHECK(few > 0);
  CHECK(allocations(60) == few);
}

}  // namespace
}  // namespace pcn::test
