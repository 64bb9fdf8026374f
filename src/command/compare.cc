#include <pcn/report/report.h>

#include "commands.h"
#include "console.h"
#include "output_file.h"

namespace pcn::command {

void Compare(const CompareOptions& options) {
  const OutputFile out{options.out, "--out", "comparison", IsComparison};
  out.Check();
  const Comparison comparison = CompareRuns({options.folders.begin(), options.folders.end()});
  out.Write(comparison.html);
  Print(comparison.table);
}

}  // namespace pcn::command
