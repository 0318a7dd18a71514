/* The threads of loaded code's OpenMP runtime. They spin between its calls, so work that is done
 * then is better given to them than to threads of the library's own. */
#ifndef FIRTH_BASE_TEAM_H
#define FIRTH_BASE_TEAM_H

/* GOMP_parallel, which LLVM's runtime has too. It returns once every thread has called `task`. */
typedef void firth_team_starter(void (*task)(void *), void *data, unsigned threads, unsigned flags);

typedef struct firth_team {
    firth_team_starter *start; /* or NULL */
    int threads;               /* 0 for OpenMP's choice */
} firth_team;

#endif
