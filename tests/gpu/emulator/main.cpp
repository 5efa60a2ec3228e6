// Reads a head and its inputs from standard input, and writes the outputs to standard output.
#include <cstdio>
#include <cstdlib>

#include "launch/head.cu"

template <class T>
std::vector<T> read(size_t count) {
  std::vector<T> values(count);
  if (count && std::fread(values.data(), sizeof(T), count, stdin) != count) std::exit(2);
  return values;
}

int main() {
  const auto header = read<int32_t>(5);
  const int batch = header[0], views = header[1];
  const auto layers = read<GazerigLayer>(header[4]);
  const GazerigHead head = {header[2], header[3], header[4], layers.data()};
  const auto weights = read<char>(gazerig_head_weight_bytes(&head));
  const auto features = read<float>(batch * views * head.features);
  const auto rotations = read<float>(views == 2 ? batch * 9 : 0);
  if (std::getchar() != EOF) return 2;

  std::vector<char> workspace(gazerig_head_workspace_bytes(&head, batch, views), -1);
  std::vector<float> output(batch * views * layers.back().outputs, __uint_as_float(~0u));
  if (const char* fault =
          gazerig_head_launch(&head, weights.data(), features.data(), rotations.data(),
                              output.data(), workspace.data(), batch, views, nullptr)) {
    std::fputs(fault, stderr);
    return 1;
  }
  std::fwrite(output.data(), sizeof(float), output.size(), stdout);
}
