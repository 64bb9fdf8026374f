#pragma once

#include <optional>
#include <string>
#include <vector>

// The subcommands, apart from the parsing of their options. Each reports a failure by throwing.
namespace pcn::command {

struct ComputeOptions {
  std::optional<std::string> device;
  std::optional<int> threads;
};

struct TrainOptions {
  std::string file;
  std::string out;
  std::optional<std::string> weights;
  std::vector<std::string> assignments;
  bool resume = false;
  ComputeOptions compute;
};
void Train(const TrainOptions& options);

struct ProfileOptions {
  TrainOptions train;
  std::string json;
  std::string trace;
  bool split = false;
};
void TrainProfiled(const ProfileOptions& options);

struct SearchOptions {
  TrainOptions train;
  int jobs = 0;
};
void Search(const SearchOptions& options);

struct CompareOptions {
  std::vector<std::string> folders;
  std::string out = "comparison.html";
};
void Compare(const CompareOptions& options);

struct EvaluateOptions {
  std::string folder;
  std::string split = "test";
  std::string data;
  ComputeOptions compute;
};
void Evaluate(const EvaluateOptions& options);

struct PredictOptions {
  std::string folder;
  std::string input;
  std::string out;
  bool outputs = false;
  ComputeOptions compute;
};
void Predict(const PredictOptions& options);

// With `should_check`, also runs the self-check on each usable GPU, and throws if one fails.
void Info(bool should_check);

}  // namespace pcn::command
