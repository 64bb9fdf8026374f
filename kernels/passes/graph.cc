#include "passes/graph.h"

#include <functional>
#include <utility>

#include "variant_equality.h"

namespace pcn::dataflow {

NodeId GraphBuilder::Add(Primitive primitive, Shape shape, std::vector<NodeId> inputs) {
  const auto id = static_cast<NodeId>(graph.nodes.size());
  if (AreEquivalent(primitive, primitive)) {
    const auto* constant = std::get_if<Constant>(&primitive);
    std::size_t hash = constant != nullptr ? std::hash<double>()(constant->value) : primitive.index();
    for (const NodeId input : inputs) hash = hash * 1000003 + static_cast<std::size_t>(input);
    for (auto [it, end] = nodes_by_hash_.equal_range(hash); it != end; ++it) {
      const Node& node = graph.nodes[it->second];
      if (node.shape == shape && node.inputs == inputs && AreEquivalent(node.primitive, primitive))
        return it->second;
    }
    nodes_by_hash_.emplace(hash, id);
  }
  graph.nodes.push_back({std::move(primitive), shape, std::move(inputs), step_index});
  return id;
}

void GraphBuilder::AddWrites(std::vector<Node> writes) {
  // A value that is itself a cell is copied first, since another of the writes may change that cell.
  for (Node& write : writes) {
    step_index = write.step_index;
    if (graph.nodes[write.inputs[0]].Is<Read>())
      write.inputs[0] = Add(Elementwise{}, write.shape, write.inputs);
  }
  for (Node& write : writes) graph.nodes.push_back(std::move(write));
}

Graph RemoveDeadNodes(Graph graph) {
  std::vector<bool> is_live(graph.nodes.size());
  for (auto id = static_cast<NodeId>(graph.nodes.size()) - 1; id >= 0; --id) {
    if (graph.nodes[id].Is<Write, WriteElement>()) is_live[id] = true;
    if (!is_live[id]) continue;
    for (const NodeId input : graph.nodes[id].inputs) is_live[input] = true;
  }
  std::vector<NodeId> new_ids(graph.nodes.size());
  std::vector<Node> live_nodes;
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    if (!is_live[id]) continue;
    new_ids[id] = static_cast<NodeId>(live_nodes.size());
    for (NodeId& input : live_nodes.emplace_back(std::move(graph.nodes[id])).inputs) input = new_ids[input];
  }
  graph.nodes = std::move(live_nodes);
  return graph;
}

}  // namespace pcn::dataflow
