# The readers of src/sources.
find_package(ZLIB REQUIRED)
target_link_libraries(firth_core PUBLIC ZLIB::ZLIB)
