/* What watched code calls, from any of its threads. The program that loads it defines and exports
 * these, and the prelude declares them again. A `site` is a description of watch/site.h. */
#ifndef FIRTH_WATCH_HOOKS_H
#define FIRTH_WATCH_HOOKS_H

/* Times */

int firth_hook_wants_work(void); /* is a kernel's work to be counted, or given as 0? */
double firth_hook_now(void);

/* A count that depends on what the kernel computes is NaN. */
void firth_hook_ran(const void *site, double start, double operations, double bytes);

/* Values. Each `...` is a double for each axis. A nonzero result asks the code to stop. */

enum { FIRTH_WHOLE_ARRAY = -1, FIRTH_MOST_MARKED = 64 };

/* Notes that an element has been written, in one of this thread's sets of marks. */
void firth_hook_mark(int set, long long position);

/* After a step, with an array's extents. It uses up the set, unless that is FIRTH_WHOLE_ARRAY. */
int firth_hook_show(const void *site, int set, const void *elements, ...);

/* With the subscripts at which a NaN is about to be stored. */
int firth_hook_nan(const void *site, ...);

#endif
