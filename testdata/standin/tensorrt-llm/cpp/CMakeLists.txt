# Has the layout and the kind of test names of TensorRT-LLM's C++ tests.
cmake_minimum_required(VERSION 3.21)
project(tensorrt_llm_standin NONE)
enable_testing()
add_subdirectory(tests)
