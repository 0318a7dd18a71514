#include "arrays.h"

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    return try_bundle(arena, "x.safetensors", input, error);
}
