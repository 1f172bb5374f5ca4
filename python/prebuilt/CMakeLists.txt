# Makes the wheel from a finished build folder, and compiles nothing:
#   pip wheel . -Ccmake.source-dir=python/prebuilt -Ccmake.define.BUILD=/path/to/build
cmake_minimum_required(VERSION 3.25)
project(warpcheck_prebuilt LANGUAGES NONE)

install(SCRIPT ${BUILD}/cmake_install.cmake ALL_COMPONENTS)
