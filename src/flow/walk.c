#include "flow/walk.h"

#include "ir/build.h"

/* Every `step`th of some picks. */
typedef struct sequence {
    const int *picks;
    int64_t step, count;
} sequence;

static int64_t at(sequence s, int64_t i) {
    return s.picks[i * s.step];
}

/* Is it linear in the digit that counts `radix` of `unit`? */
static bool is_linear(sequence s, int64_t unit, int64_t radix) {
    int64_t stride = radix > 1 ? at(s, unit) - at(s, 0) : 0;
    for (int64_t i = 0; i < s.count; i++) {
        int64_t digit = i / unit % radix;
        if (at(s, i) != at(s, i - digit * unit) + digit * stride) return false;
    }
    return true;
}

/* Unless it does not fit between those that there are. */
static void add_unit(firth_walk *w, int64_t unit) {
    int place = 0;
    while (w->units[place] < unit)
        place++;
    if (w->units[place] == unit || w->count == FIRTH_MOST_DIGITS || w->units[place] % unit ||
        unit % w->units[place - 1])
        return;
    for (int i = ++w->count; i > place; i--)
        w->units[i] = w->units[i - 1];
    w->units[place] = unit;
}

static void add_digits(firth_walk *w, sequence s) {
    for (int64_t unit = 1, radix = 1; unit < s.count; unit *= radix) {
        int64_t stride = at(s, unit) - at(s, 0);
        for (radix = 2; radix * unit < s.count && at(s, radix * unit) == at(s, 0) + radix * stride;)
            radix++;
        radix = firth_common_divisor(radix, s.count / unit);
        if (radix == 1 || !is_linear(s, unit, radix)) return;
        add_unit(w, unit * radix);
    }
}

firth_walk firth_plan_walk(firth_graph *g, const firth_stage *stage, bool may_merge) {
    firth_walk w = {.graph = g, .count = 1, .units = {1, stage->firings}};
    bool has_picks = false;
    FIRTH_EACH (m, stage->members)
        for (int port = 0; port < firth_input_ports(*m); port++) {
            const int *picks = (*m)->feeds[port].picks;
            if (picks) add_digits(&w, (sequence){picks, firth_rate_of(*m, port), stage->firings});
            has_picks |= picks != NULL;
        }
    if (may_merge && !has_picks) w.count = 0;
    return w;
}

/* Subscripts */

static firth_node *add_multiple(firth_graph *g, firth_node *sum, firth_node *index,
                                int64_t factor) {
    return firth_binary(g, FIRTH_ADD, sum,
                        firth_binary(g, FIRTH_MULTIPLY, index, firth_number(g, FIRTH_I64, factor)));
}

static firth_node *look_up(firth_graph *g, sequence s, firth_node *index) {
    int32_t *elements = FIRTH_NEW_ARRAY(g->arena, int32_t, s.count);
    for (int64_t i = 0; i < s.count; i++)
        elements[i] = (int32_t)at(s, i);
    return firth_convert(g, FIRTH_I64,
                         firth_read(g, firth_table(g, FIRTH_I32, 1, &s.count, elements), &index));
}

static firth_node *firing_in_round(const firth_walk *w) {
    firth_node *firing = firth_number(w->graph, FIRTH_I64, 0);
    for (int i = 0; i < w->count; i++)
        firing = add_multiple(w->graph, firing, w->digits[i], w->units[i]);
    return firing;
}

static firth_node *pick_of_firing(const firth_walk *w, sequence s) {
    firth_node *pick = firth_number(w->graph, FIRTH_I64, at(s, 0));
    for (int i = 0; i < w->count && s.count > 1; i++) {
        if (!is_linear(s, w->units[i], w->units[i + 1] / w->units[i]))
            return look_up(w->graph, s, firing_in_round(w));
        pick = add_multiple(w->graph, pick, w->digits[i], at(s, w->units[i]) - at(s, 0));
    }
    return pick;
}

/* Does every firing take its tokens at the same distances from its first? */
static bool repeats_pattern(const firth_feed *feed, int64_t rate) {
    for (int64_t i = 0; i < feed->count; i++)
        if (feed->picks[i] - feed->picks[i - i % rate] != feed->picks[i % rate] - feed->picks[0])
            return false;
    return true;
}

firth_node *firth_token_position(const firth_walk *w, const firth_feed *feed, int64_t rate,
                                 firth_node *k) {
    firth_graph *g = w->graph;
    if (!w->count) return add_multiple(g, k, w->round, rate);
    firth_node *pick = add_multiple(g, k, firing_in_round(w), rate);
    if (feed->picks && !repeats_pattern(feed, rate)) {
        pick = look_up(g, (sequence){feed->picks, 1, feed->count}, pick);
    } else if (feed->picks) {
        sequence first = {feed->picks, 1, rate};
        pick = pick_of_firing(w, (sequence){feed->picks, rate, feed->count / rate});
        pick = is_linear(first, 1, rate)
                   ? add_multiple(g, pick, k, rate > 1 ? at(first, 1) - at(first, 0) : 0)
                   : add_multiple(g, firth_binary(g, FIRTH_ADD, pick, look_up(g, first, k)),
                                  firth_number(g, FIRTH_I64, at(first, 0)), -1);
    }
    return add_multiple(g, pick, w->round, feed->supply->count);
}
