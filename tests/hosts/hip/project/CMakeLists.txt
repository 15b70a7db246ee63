cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX HIP)
find_package(hip REQUIRED)

add_library(kernels SHARED kernels.hip helpers.hip)
target_compile_options(kernels PRIVATE -fgpu-rdc)
target_link_options(kernels PRIVATE -fgpu-rdc --hip-link)
add_executable(app main.cpp)
target_link_libraries(app kernels hip::host)
add_custom_target(
  run ALL
  COMMAND hipcc --genco ${CMAKE_SOURCE_DIR}/module.hip -o module.co
  COMMAND app module.co)
