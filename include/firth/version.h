/* The release of these headers, and of the library. */
#ifndef FIRTH_PUBLIC_VERSION_H
#define FIRTH_PUBLIC_VERSION_H

#define FIRTH_VERSION_MAJOR 0
#define FIRTH_VERSION_MINOR 1
#define FIRTH_VERSION_PATCH 0
#define FIRTH_VERSION "0.1.0"

/* The library's FIRTH_VERSION, which may be later than the one that a program was compiled with.
 * Threads: any. */
const char *firth_version(void);

#endif
