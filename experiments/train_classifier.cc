// Builds a predictive-coding network through the library, and trains it on Fashion-MNIST.

#include <pcn/pcn.h>

#include <cstdio>

int main() try {
  const pcn::DataSplits data = pcn::LoadNamedData("fashion-mnist");

  pcn::Network network(784);
  network.Append(pcn::DiscriminativePCLayer(784, 128, {.activation = pcn::Activation::kGelu}));
  network.Append(pcn::DiscriminativePCLayer(128, 128, {.activation = pcn::Activation::kGelu}));
  network.Append(pcn::DiscriminativePCLayer(128, 10));
  const pcn::PCModel model(network, {.steps = 5, .rate = 0.03});

  pcn::Trainer trainer(model, {.epochs = 3, .batch = 128, .optimizer = {.rate = 1e-3}});
  const pcn::TrainReport report = trainer.Fit(data.train);
  std::printf("loss %.4f, test accuracy %.4f\n", report.last_loss, *trainer.Evaluate(*data.test).accuracy);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
