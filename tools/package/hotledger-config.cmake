# Read by find_package(hotledger). Gives hotledger::hotledger and hotledger::client.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl)
find_dependency(fmt)
find_dependency(OpenSSL)
find_dependency(RocksDB)
find_dependency(zstd CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/hotledger-targets.cmake)
