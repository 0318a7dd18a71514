#include "mutator.h"

firth_bytes mutate(mutator *m, firth_bytes input) {
    return changed_text(m, input);
}
