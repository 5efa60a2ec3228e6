cmake_minimum_required(VERSION 3.24)
# No language is enabled here, so a machine without a compiler still installs the CPU path.
project(gazerig LANGUAGES NONE)

include(cmake/face_models.cmake)
add_subdirectory(cpp_ext)
