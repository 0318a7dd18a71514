/* The system's C compiler: FIRTH_CC, else CC, else cc. FIRTH_CFLAGS follows all other flags. */
#ifndef FIRTH_DRIVER_TOOLS_CC_H
#define FIRTH_DRIVER_TOOLS_CC_H

#include "base/cpu.h"
#include "base/process.h"
#include "base/words.h"
#include "driver/cache/key.h"

/* The words of a variable of the environment. None if they would start Firth itself. */
firth_strings firth_compiler_in(firth_arena *arena, const char *variable);

/* The flags for Firth's output. `is_native` is for all of this machine's instructions. */
firth_strings firth_tuned_flags(firth_arena *arena, const firth_cpu *cpu, bool is_native,
                                bool is_exact);

/* Mixes in the compiler's command, its version, and what -march=native means on this machine. */
firth_status firth_mix_compiler(firth_arena *arena, firth_key *key, firth_error *error);

/* Mixes in any command and the identity of its program's file, without starting it. */
firth_key firth_mix_command(firth_arena *arena, firth_key key, firth_strings words);

/* That for the compiler, which is enough for code that is not built with -march=native. */
firth_key firth_mix_compiler_file(firth_arena *arena, firth_key key);

/* A folder for a compiler's files, which goes with the arena. Code can be loaded from it. */
firth_status firth_compiler_scratch(firth_arena *arena, const char **folder, firth_error *error);

/* A shared library in the making, in such a folder. */
typedef struct firth_cc_run {
    const char *compiler, *library;
    firth_process *process;
} firth_cc_run;

firth_status firth_start_cc(firth_arena *arena, const char *code, firth_strings flags,
                            firth_cc_run *run, firth_error *error);
firth_status firth_finish_cc(const firth_cc_run *run, firth_error *error);

/* OpenMP's threads outlive a call, so a library that starts them must never be unloaded. One for a
 * GPU must be, to free what it holds there. */
void firth_forbid_unloading(firth_arena *arena, firth_strings *flags);

firth_command firth_system_compiler(firth_arena *arena);

/* The compiler for built code, which need not run here: FIRTH_CROSS_CC, else the usual one for a
 * processor of another family, else the system's. */
firth_command firth_cross_compiler(firth_arena *arena, const firth_cpu *cpu);

firth_status firth_compile_library(firth_arena *arena, firth_command cc, const char *code,
                                   firth_strings flags, firth_bytes *library, firth_error *error);

#endif
