/* The CUDA compiler: FIRTH_NVCC, else nvcc. It compiles for sm_80 and sm_90, with PTX for any
 * other device from sm_75 on, or for just what FIRTH_CUDA_ARCH lists, such as "sm_86,compute_86".
 */
#ifndef FIRTH_DRIVER_TOOLS_NVCC_H
#define FIRTH_DRIVER_TOOLS_NVCC_H

#include "driver/cache/key.h"

/* Mixes in its command, the identity of its file and the architectures, without starting it. */
firth_key firth_mix_nvcc(firth_arena *arena, firth_key key);

firth_status firth_compile_fat_binary(firth_arena *arena, const char *source, firth_bytes *image,
                                      firth_error *error);

#endif
