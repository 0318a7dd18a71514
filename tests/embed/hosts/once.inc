/* Calls everything once, which must raise no flag that the sources would not, and prints it. */
#include "calls.inc"

#include <fenv.h>

int print_results(void) {
    static results r;
    make_samples();
    workspaces w = make_workspaces();
    feclearexcept(FE_ALL_EXCEPT);
    call_all(w, &r);
    assert(!fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW));
    return fwrite(&r, sizeof r, 1, stdout) != 1 || fflush(stdout);
}

#ifndef IS_LIBRARY
int main(void) {
    return print_results();
}
#endif
