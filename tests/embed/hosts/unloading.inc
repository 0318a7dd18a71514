/* Has no OpenMP of its own, so closing the library is all that could unload that. */
#define _DEFAULT_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    for (int round = 0; round < 3; round++) {
        void *library = dlopen("./once.so", RTLD_NOW);
        assert(library);
        void *symbol = dlsym(library, "print_results");
        int (*print_results)(void);
        memcpy(&print_results, &symbol, sizeof symbol);
        assert(!print_results() && !dlclose(library));
        assert(!dlopen("./once.so", RTLD_NOW | RTLD_NOLOAD));
        usleep(20000);
    }
    return fork() < 0; /* which must not call a handler that went with the library */
}
