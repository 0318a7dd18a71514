# The loops of maps have no fixed lengths, so -O2 would leave them scalar.
set_source_files_properties(src/data/convert.c src/data/image_maps.c src/data/number_maps.c
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
