#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/trainer/interruption.h>

#include <exception>
#include <system_error>

#include "binding.h"

namespace pcn::python {
namespace {

// OSError picks its subclass, such as PermissionError, by the number.
void TranslateSystemError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
  }
}

}  // namespace

void CheckSignals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

std::size_t IndexOfName(std::span<const std::string_view> names, const std::string& word,
                        std::string_view key) {
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return found - names.begin();
  throw InputError(fmt::format("{}: expected one of {}, found \"{}\"", key,
                               ListNames({names.begin(), names.end()}), word));
}

}  // namespace pcn::python

NB_MODULE(_core, module) {  // NOLINT
  using namespace pcn::python;
  // A script's own layers are often still alive, through its globals, when the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("version") = PCN_VERSION;

  nb::exception<pcn::InputError>(module, "InputError", PyExc_ValueError).attr("__doc__") =
      "A shape, a setting or a file is wrong. The message says what was expected and what was found.";
  nb::exception<pcn::DivergenceError>(module, "DivergenceError", PyExc_ArithmeticError).attr("__doc__") =
      "A NaN or an overflow appeared. After a fit that raises this, the weights are not to be used.";
  nb::exception<pcn::Interrupted>(module, "Interrupted", PyExc_RuntimeError).attr("__doc__") =
      "Another rank asked the run to stop. It has saved a checkpoint.";
  nb::register_exception_translator(TranslateSystemError);

  module.def("same_layout", &pcn::SameLayout);
  BindValues(module);
  BindLayers(module);
  BindNetwork(module);
  BindInference(module);
  BindExperiments(module);
  BindTrainer(module);
  BindRelaxation(module);
}
