#pragma once

// All that a program needs to build, train, evaluate and save a network.

#include <pcn/data/dataset.h>
#include <pcn/kernels/error.h>
#include <pcn/layers/check.h>
#include <pcn/layers/conv_pc_layer.h>
#include <pcn/layers/discriminative_pc_layer.h>
#include <pcn/learning/energy_trace.h>
#include <pcn/learning/generator.h>
#include <pcn/learning/pc_model.h>
#include <pcn/learning/relaxation.h>
#include <pcn/parallel/ranks.h>
#include <pcn/storage/weights.h>
#include <pcn/trainer/checkpoint.h>
#include <pcn/trainer/trainer.h>
