/* with_prelude CPU < CODE: prints the code with its prelude. Exits with 3 after printing if this
 * machine cannot run code for that CPU. */
#include "emit/prelude.h"

#include <stdio.h>

static firth_status filter(firth_arena *arena, void *cpu, firth_error *error) {
    (void)error;
    firth_text code = {.arena = arena}, out = {.arena = arena};
    char block[4096];
    while (!feof(stdin) && !ferror(stdin))
        firth_append(&code, block, fread(block, 1, sizeof block, stdin));
    firth_print_with_prelude(&out, cpu, firth_string(&code));
    return fputs(firth_string(&out), stdout) == EOF ? FIRTH_SYSTEM_ERROR : FIRTH_OK;
}

int main(int argc, char **argv) {
    firth_cpu cpu;
    firth_error error;
    if (argc != 2 || !firth_find_cpu(argv[1], &cpu)) return 2;
    if (firth_with_arena(filter, &cpu, &error) != FIRTH_OK) return 1;
    return firth_cpu_runs_here(&cpu) ? 0 : 3;
}
