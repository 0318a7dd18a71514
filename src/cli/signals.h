/* What signals do to the command. */
#ifndef FIRTH_CLI_SIGNALS_H
#define FIRTH_CLI_SIGNALS_H

/* One that ends it first removes its scratch folders, and a file that passes `ulimit -f` is an
 * error like a full disk. */
void firth_prepare_for_signals(void);

#endif
