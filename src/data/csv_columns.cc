#include "data/csv_columns.h"

#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>
#include <utility>

#include "data/validate.h"

namespace pcn {
namespace {

bool HasHeader(const std::vector<std::string>& names) {
  return !std::ranges::all_of(names, &std::string::empty);
}

class ColumnFinder {
 public:
  ColumnFinder(const std::vector<std::string>& names, const std::string& place)
      : names_(names), place_(place) {
    for (const std::string& name : names) {
      RequireUtf8(name, place + ": the header");
      indices_.emplace(name, indices_.size());
    }
  }

  // `purpose` completes "a column named x" in messages.
  std::int64_t Find(const Column& column, std::string_view purpose) const {
    const std::int64_t width = std::ssize(names_);
    if (const auto* number = std::get_if<std::int64_t>(&column)) {
      if (*number != 0 && *number >= -width && *number <= width)
        return *number > 0 ? *number - 1 : width + *number;
      throw InputError(
          fmt::format("{}: expected a column number from 1 to {} {}, or -1 for the last, found {}", place_,
                      width, purpose, *number));
    }
    const auto& name = std::get<std::string>(column);
    const std::size_t count = indices_.count(name);
    if (count == 1) return indices_.find(name)->second;
    const std::string found = count > 1 ? std::to_string(count) : "none among " + ListSomeNames(names_);
    throw InputError(fmt::format("{}: expected one column named \"{}\" {}, found {}", place_, name, purpose,
                                 HasHeader(names_) ? found : "no header; give the column's number"));
  }

 private:
  const std::vector<std::string>& names_;
  const std::string& place_;
  std::multimap<std::string_view, std::int64_t> indices_;
};

}  // namespace

Legend ChooseColumns(std::vector<std::string> names, const DataOptions& options, const std::string& place) {
  Legend legend{.columns = std::move(names)};
  const ColumnFinder finder(legend.columns, place);
  std::vector<bool> taken(legend.columns.size());
  const auto take = [&](const std::vector<Column>& columns, const std::string& key) {
    std::vector<std::int64_t> indices;
    indices.reserve(columns.size());
    for (const Column& column : columns) {
      indices.push_back(finder.Find(column, "for " + key));
      if (taken[indices.back()]) {
        throw InputError(
            fmt::format("{}: expected each column once among data.target, data.columns and "
                        "data.ignore, found column {} twice",
                        place, indices.back() + 1));
      }
      taken[indices.back()] = true;
    }
    return indices;
  };
  legend.target_columns = take(options.target, "data.target");
  legend.input_columns = take(options.columns, "data.columns");
  take(options.ignore, "data.ignore");
  if (!options.columns.empty()) return legend;

  // pandas and R put the row's number in a first column with no name, which pandas names on reading it back.
  // In a sorted file it gives the class away.
  if (HasHeader(legend.columns) && legend.columns.front().empty()) taken.front() = true;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    if (legend.columns[index] == "Unnamed: 0" || legend.columns[index].starts_with("Unnamed: 0."))
      taken[index] = true;
  }
  for (std::int64_t index = 0; index < std::ssize(taken); ++index) {
    if (!taken[index]) legend.input_columns.push_back(index);
  }
  if (legend.input_columns.empty()) {
    throw InputError(
        fmt::format("{}: expected a column of inputs, found none left of {}; cells are parted by "
                    "commas, semicolons or tabs",
                    place, taken.size()));
  }
  return legend;
}

Legend MatchColumns(std::vector<std::string> names, const Legend& known, bool with_targets,
                    const std::string& place) {
  Legend legend{.columns = std::move(names), .input_columns = known.input_columns};
  if (with_targets) legend.target_columns = known.target_columns;
  const ColumnFinder finder(legend.columns, place);
  if (HasHeader(legend.columns) && HasHeader(known.columns) && legend.columns != known.columns) {
    for (std::vector<std::int64_t>* indices : {&legend.input_columns, &legend.target_columns}) {
      for (std::int64_t& index : *indices) index = finder.Find(known.columns[index], "as in training");
    }
  } else if (legend.columns.size() != known.columns.size()) {
    if (legend.columns.size() != known.input_columns.size() || !legend.target_columns.empty()) {
      throw InputError(fmt::format(
          "{}: expected the {} columns of the training data{}, found {}", place, known.columns.size(),
          with_targets ? "" : fmt::format(", or its {} inputs alone", known.input_columns.size()),
          legend.columns.size()));
    }
    std::iota(legend.input_columns.begin(), legend.input_columns.end(), 0);
  }
  return legend;
}

}  // namespace pcn
