// The only file that sees CLI11, which is slow to compile.

#include <pcn/kernels/error.h>

#include <CLI/CLI.hpp>
#include <new>
#include <sstream>

#include "commands.h"
#include "console.h"

namespace pcn::command {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

// An unset shell variable must not pass for an option that was left out.
std::string RefuseEmpty(const std::string& value) {
  return value.empty() ? "expected a path, found an empty string" : "";
}

void AddCompute(CLI::App& command, ComputeOptions& options) {
  command.add_option("--device", options.device, "auto, cpu, cuda, cuda:N or reference")->type_name("D");
  command.add_option("--threads", options.threads, "0 takes all that the process may use")->type_name("N");
}

void AddRunOptions(CLI::App& command, TrainOptions& options) {
  command.add_option("FILE", options.file, "The experiment, in TOML")->required();
  command.add_option("--out", options.out, "A new or empty folder for the run (default: runs/<file>-N)")
      ->type_name("DIR")
      ->check(RefuseEmpty);
  command.add_option("--weights", options.weights, "Start from this model.safetensors")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  command.add_option("--set", options.assignments, "Override a key, as in inference.steps=20; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_flag("--resume", options.resume,
                   "Go on with what is in --out, or start it if there is nothing yet");
  AddCompute(command, options.compute);
}

void AddTrain(CLI::App& app, TrainOptions& options) {
  CLI::App& command = *app.add_subcommand("train", "Train the network of an experiment file");
  AddRunOptions(command, options);
  command.callback([&options] { Train(options); });
}

void AddProfile(CLI::App& app, ProfileOptions& options) {
  CLI::App& command = *app.add_subcommand("profile", "Train, and print the time by layer and phase");
  AddRunOptions(command, options.train);
  command.add_option("--json", options.json, "Also write the profile to this file")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  command.add_option("--trace", options.trace, "Also write the trace, for Perfetto or Chrome, to this file")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  command.add_flag("--split", options.split, "Give each phase a pass of its own, which is slower");
  command.callback([&options] { TrainProfiled(options); });
}

void AddSweep(CLI::App& app, SearchOptions& options) {
  CLI::App& command =
      *app.add_subcommand("sweep", "Train every setting of the file's [sweep] table, and rank them");
  AddRunOptions(command, options.train);
  command.add_option("--jobs", options.jobs, "Runs at a time (default: one for each core or GPU)")
      ->type_name("N");
  command.callback([&options] { Search(options); });
}

void AddCompare(CLI::App& app, CompareOptions& options) {
  CLI::App& command = *app.add_subcommand("compare", "Lay runs over each other, and print their results");
  command.add_option("DIR", options.folders, "The runs' folders")->required()->check(RefuseEmpty);
  command.add_option("--out", options.out, "The page to write (default: comparison.html)")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  command.callback([&options] { Compare(options); });
}

void AddEvaluate(CLI::App& app, EvaluateOptions& options) {
  CLI::App& command = *app.add_subcommand("evaluate", "Print a finished run's loss and accuracy as JSON");
  command.add_option("DIR", options.folder, "The run's folder")->required();
  command.add_option("--split", options.split, "Default: test")->check(CLI::IsMember({"train", "test"}));
  command.add_option("--data", options.data, "A file or folder of data, in place of the run's data")
      ->type_name("PATH")
      ->check(RefuseEmpty);
  AddCompute(command, options.compute);
  command.callback([&options] { Evaluate(options); });
}

void AddPredict(CLI::App& app, PredictOptions& options) {
  CLI::App& command = *app.add_subcommand("predict", "Print a finished run's prediction for each sample");
  command.add_option("DIR", options.folder, "The run's folder")->required();
  command
      .add_option("INPUT", options.input,
                  "Samples, in an .npy, .npz, IDX or CSV file, an image or a folder of images")
      ->required();
  command.add_flag("--outputs", options.outputs, "Print a classifier's raw outputs, not its class");
  command.add_option("--out", options.out, "Write the raw outputs to this new .npy file, and print none")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  AddCompute(command, options.compute);
  command.callback([&options] { Predict(options); });
}

void Run(int argc, char** argv) {
  CLI::App app("Trains and runs predictive-coding networks.", "pcn");
  app.set_version_flag("--version", "pcn " PCN_VERSION);
  // With a minimum of one, a misspelt subcommand would be reported as a missing one.
  app.require_subcommand(0, 1);
  TrainOptions train;
  ProfileOptions profile;
  SearchOptions sweep;
  CompareOptions compare;
  EvaluateOptions evaluate;
  PredictOptions predict;
  AddTrain(app, train);
  AddProfile(app, profile);
  AddSweep(app, sweep);
  AddCompare(app, compare);
  AddEvaluate(app, evaluate);
  AddPredict(app, predict);
  bool should_check = false;
  app.add_subcommand("info", "Print the version, devices, instruction sets and threads")
      ->callback([&] { Info(should_check); })
      ->add_flag("--check", should_check, "Compare each GPU's results with the reference backend's");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw InputError("expected a subcommand, found none\n\n" + app.help());
  } catch (const CLI::Success& request) {
    std::ostringstream help_or_version;
    app.exit(request, help_or_version);
    Print(help_or_version.str());
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  FlushResults();
}

int Fail(int status, const char* message) {
  Say("pcn: ");
  Say(message);
  Say("\n");
  return status;
}

}  // namespace
}  // namespace pcn::command

int main(int argc, char** argv) {
  namespace command = pcn::command;
  try {
    command::Run(argc, argv);
    return 0;
  } catch (const pcn::InputError& error) {
    return command::Fail(command::kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return command::Fail(command::kFailure, "out of memory; try a smaller batch, network or data set");
  } catch (const std::exception& error) {
    return command::Fail(command::kFailure, error.what());
  }
}
