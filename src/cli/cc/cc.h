/* `firth cc`: a driver over the real compiler.
 *
 * The real compiler always runs once with the very arguments that were given. So its messages, its
 * dependency files and its exit status are the user's own, and so is its output if Firth has
 * nothing better. Meanwhile Firth makes objects with kernels, in silence, and then puts them in
 * place. */
#ifndef FIRTH_CLI_CC_CC_H
#define FIRTH_CLI_CC_CC_H

/* Takes the compiler's arguments, and returns the exit status. */
int firth_cc(int count, char **words);

#endif
