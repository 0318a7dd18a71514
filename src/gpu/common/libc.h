/* The C library, under names that the user's own code cannot clash with. */
#ifndef FIRTH_GPU_COMMON_LIBC_H
#define FIRTH_GPU_COMMON_LIBC_H

/* Built code defines FIRTH_GPU_ONLY as the function that opens its one back end. */
#ifdef FIRTH_GPU_ONLY
#define FIRTH_GPU_OWN static __attribute__((unused))
#else
#define FIRTH_GPU_OWN
#endif

typedef __SIZE_TYPE__ firth_gpu_size;
typedef __UINTPTR_TYPE__ firth_gpu_bits; /* of an address */

/* Room for a pthread_mutex_t, which starts as zeros. */
typedef struct firth_gpu_mutex {
    long long room[8];
} firth_gpu_mutex;

/* Room for a pthread_attr_t, a stack_t, or a struct sigaction, which starts with its handler. */
typedef struct firth_gpu_opaque {
    long long room[24];
} firth_gpu_opaque;

enum { FIRTH_GPU_BIND_NOW = 2 };

/* For lists of the functions that a loaded library has, each of which returns a status. */
#define FIRTH_GPU_MEMBER(name, parameters) int(*name) parameters;
#define FIRTH_GPU_SYMBOL(name, parameters) #name "\0"

#ifdef __cplusplus
extern "C" {
#endif
int firth_gpu_lock(firth_gpu_mutex *mutex) __asm__("pthread_mutex_lock");
int firth_gpu_unlock(firth_gpu_mutex *mutex) __asm__("pthread_mutex_unlock");
int firth_gpu_attr_init(firth_gpu_opaque *attributes) __asm__("pthread_attr_init");
int firth_gpu_attr_setstacksize(firth_gpu_opaque *attributes,
                                firth_gpu_size bytes) __asm__("pthread_attr_setstacksize");
int firth_gpu_attr_destroy(firth_gpu_opaque *attributes) __asm__("pthread_attr_destroy");
int firth_gpu_start_thread(firth_gpu_bits *thread, const firth_gpu_opaque *attributes,
                           void *(*start)(void *), void *argument) __asm__("pthread_create");
int firth_gpu_join_thread(firth_gpu_bits thread, void **result) __asm__("pthread_join");
int firth_gpu_sigaction(int signal, const firth_gpu_opaque *action,
                        firth_gpu_opaque *old) __asm__("sigaction");
int firth_gpu_sigaltstack(const firth_gpu_opaque *stack,
                          firth_gpu_opaque *old) __asm__("sigaltstack");
void *firth_gpu_dlopen(const char *file, int mode) __asm__("dlopen");
void *firth_gpu_dlsym(void *library, const char *name) __asm__("dlsym");
char *firth_gpu_dlerror(void) __asm__("dlerror");
char *firth_gpu_getenv(const char *name) __asm__("getenv");
int firth_gpu_getpid(void) __asm__("getpid");
int firth_gpu_atexit(void (*handler)(void)) __asm__("atexit");
void firth_gpu_exit(int status) __asm__("exit");
int firth_gpu_dprintf(int file, const char *format, ...) __asm__("dprintf");
char *firth_gpu_strcasestr(const char *text, const char *part) __asm__("strcasestr");
long firth_gpu_strtol(const char *text, char **end, int base) __asm__("strtol");
#ifdef __cplusplus
}
#endif

#endif
