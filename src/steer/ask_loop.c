#include "steer/ask.h"

#include "base/text.h"

#include <ctype.h>

int firth_ask_of_loop(firth_code *c, const firth_step *loop, const char *name, int usual, int count,
                      const int *offered) {
    if (!c->steering || !loop->location.file) return usual;
    firth_text whole = {.arena = c->arena};
    firth_print(&whole, "%s_", name);
    for (const char *at = loop->variable->name; *at; at++)
        firth_append(&whole, isalnum((unsigned char)*at) ? at : "_", 1);
    return firth_ask(c, loop->location, firth_string(&whole), usual, count, offered);
}
