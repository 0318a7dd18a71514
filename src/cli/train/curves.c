/* A panel for the losses, and one beside it for the accuracies if there are any. */
#include "cli/train/curves.h"

#include <math.h>
#include <string.h>

enum {
    PANEL_WIDTH = 560,
    HEIGHT = 420,
    LEFT = 72, /* the margins of a plot within its panel */
    RIGHT = 24,
    TOP = 84,
    BOTTOM = 52,
    LEGEND_STEP = 170,
    MOST_POINTS = 400, /* in a line */
    MOST_DOTS = 40,
    MOST_TICKS = 8,
    LOG_RATIO = 20, /* a wider range of losses gets a log scale */
};

#define HUGE_VALUE                                                                                 \
    1e100 /* beyond this and below its inverse, values are drawn as if they were it */

typedef struct line {
    firth_curve points;
    const char *label; /* NULL for a faint one */
    const char *colour;
} line;

typedef struct axis {
    double low, high; /* of the logarithm, on a log scale */
    double step;      /* between ticks */
    bool is_log;
    int from, to; /* in pixels */
} axis;

typedef struct panel {
    firth_text *svg;
    const char *heading;
    bool is_share; /* shown in per cent */
    int left;
    line lines[3];
    axis x, y;
} panel;

/* Each run of neighbours becomes its mean, but the first and the last point stay. */
static firth_curve thin(firth_arena *arena, firth_curve all, double factor) {
    firth_curve thinned = {0};
    int run = all.count / MOST_POINTS + 1, taken = 0;
    firth_curve_point sum = {0};
    for (int i = 0; i < all.count; i++) {
        firth_curve_point p = all.items[i];
        if (isfinite(p.value) && isfinite(p.epoch)) {
            sum.epoch += p.epoch;
            sum.value += fmax(-HUGE_VALUE, fmin(p.value, HUGE_VALUE));
            taken++;
        }
        if (!taken || (i % run && i < all.count - 2)) continue;
        FIRTH_PUSH(arena, thinned,
                   (firth_curve_point){sum.epoch / taken, sum.value / taken * factor});
        sum = (firth_curve_point){0};
        taken = 0;
    }
    return thinned;
}

/* Axes */

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void fit_linear(axis *a, double low, double high, double least_step) {
    if (high - low < 1e-4 * fabs(high) + 1 / HUGE_VALUE) {
        double margin = fabs(high) > 1 / HUGE_VALUE ? 0.01 * fabs(high) : 1;
        low = low >= 0 ? fmax(0, low - margin) : low - margin;
        high += margin;
    }
    a->step = round_step(fmax((high - low) / (MOST_TICKS - 1), least_step));
    a->low = floor(low / a->step + 1e-9) * a->step;
    a->high = ceil(high / a->step - 1e-9) * a->step;
}

static void fit_log(axis *a, double low, double high) {
    a->is_log = true;
    double margin = 0.03 * log10(high / low);
    a->low = log10(low) - margin;
    a->high = log10(high) + margin;
    a->step = ceil((a->high - a->low) / MOST_TICKS);
}

static void fit_axes(panel *p) {
    double last = 0, low = INFINITY, high = -INFINITY;
    for (int i = 0; i < FIRTH_COUNT(p->lines); i++)
        FIRTH_EACH (point, p->lines[i].points) {
            last = fmax(last, point->epoch);
            low = fmin(low, point->value);
            high = fmax(high, point->value);
        }
    if (low > high) low = high = 0;
    p->x = (axis){.from = p->left + LEFT, .to = p->left + PANEL_WIDTH - RIGHT};
    p->y = (axis){.from = HEIGHT - BOTTOM, .to = TOP};
    fit_linear(&p->x, 0, last, last >= 2 ? 1 : 0);
    if (last > 0) p->x.high = last;
    if (!p->is_share && low > 1 / HUGE_VALUE && high > LOG_RATIO * low)
        fit_log(&p->y, low, high);
    else
        fit_linear(&p->y, low, high, 0);
}

/* A pixel, as text that no locale changes. */
static const char *place(const panel *p, const axis *a, double value) {
    double share = ((a->is_log ? log10(value) : value) - a->low) / (a->high - a->low);
    long tenths = lround(10 * (a->from + fmax(0, fmin(share, 1)) * (a->to - a->from)));
    return firth_format(p->svg->arena, "%ld.%ld", tenths / 10, tenths % 10);
}

/* Drawing */

static void print_text(firth_text *svg, const char *text) {
    for (const char *at = firth_as_utf8(svg->arena, text); *at; at++) {
        bool is_barred = strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0;
        if (is_barred) at += 2; /* XML has no U+FFFE, U+FFFF or control characters */
        if (is_barred || (unsigned char)*at < ' ')
            firth_print(svg, " ");
        else if (strchr("<>&", *at))
            firth_print(svg, "&#%d;", *at);
        else
            firth_append(svg, at, 1);
    }
}

static void draw_level(const panel *p, double value, bool is_labelled) {
    const char *y = place(p, &p->y, value);
    firth_print(p->svg, "<path d=\"M%d %sH%d\" stroke=\"%s\"/>\n", p->x.from, y, p->x.to,
                is_labelled ? "#ddd" : "#f2f2f2");
    if (is_labelled)
        firth_print(p->svg, "<text x=\"%d\" y=\"%s\" dy=\"4\" text-anchor=\"end\">%g%s</text>\n",
                    p->x.from - 8, y, value, p->is_share ? "%" : "");
}

/* Over few decades, the multiples of each power have lines too, and 2 and 5 have labels. */
static void draw_log_levels(const panel *p) {
    double decades = p->y.high - p->y.low;
    for (int power = (int)floor(p->y.low); power <= p->y.high; power++)
        for (int digit = 1; digit < (decades < 6 ? 10 : 2); digit++) {
            double at = power + log10(digit);
            if (at >= p->y.low && at <= p->y.high && power % (int)p->y.step == 0)
                draw_level(p, pow(10, at),
                           digit == 1 || (decades < 3 && (digit == 2 || digit == 5)));
        }
}

static void draw_axes(const panel *p) {
    const axis *x = &p->x, *y = &p->y;
    if (y->is_log)
        draw_log_levels(p);
    else
        for (long i = lround(y->low / y->step); i <= lround(y->high / y->step); i++)
            draw_level(p, (double)i * y->step, true);
    for (int i = 0; i <= x->high / x->step + 1e-9; i++) {
        const char *at = place(p, x, i * x->step);
        firth_print(p->svg,
                    "<path d=\"M%s %dv5\" stroke=\"#666\"/>"
                    "<text x=\"%s\" y=\"%d\" text-anchor=\"middle\">%.10g</text>\n",
                    at, y->from, at, y->from + 19, i * x->step);
    }
    firth_print(p->svg,
                "<path d=\"M%d %dH%d\" stroke=\"#666\"/>"
                "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">epoch</text>\n",
                x->from, y->from, x->to, (x->from + x->to) / 2, y->from + 38);
}

static void draw_line(const panel *p, const line *l) {
    firth_print(p->svg, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"%d\" points=\"",
                l->colour, l->label ? 2 : 1);
    FIRTH_EACH (point, l->points)
        firth_print(p->svg, "%s%s,%s", point == l->points.items ? "" : " ",
                    place(p, &p->x, point->epoch), place(p, &p->y, point->value));
    firth_print(p->svg, "\"/>\n");
    if (!l->label || l->points.count > MOST_DOTS) return;
    FIRTH_EACH (point, l->points)
        firth_print(p->svg, "<circle cx=\"%s\" cy=\"%s\" r=\"3\" fill=\"%s\"/>\n",
                    place(p, &p->x, point->epoch), place(p, &p->y, point->value), l->colour);
}

/* With the line's last value. */
static void draw_key(const panel *p, const line *l, int x) {
    firth_print(p->svg,
                "<path d=\"M%d %dh18\" stroke=\"%s\" stroke-width=\"2\"/>"
                "<text x=\"%d\" y=\"%d\">%s",
                x, TOP - 18, l->colour, x + 24, TOP - 14, l->label ? l->label : "steps");
    if (l->label)
        firth_print(p->svg, " %.4g%s", l->points.items[l->points.count - 1].value,
                    p->is_share ? "%" : "");
    firth_print(p->svg, "</text>\n");
}

static void draw_panel(panel *p) {
    for (int i = 0; i < FIRTH_COUNT(p->lines); i++)
        p->lines[i].points = thin(p->svg->arena, p->lines[i].points, p->is_share ? 100 : 1);
    fit_axes(p);
    firth_print(p->svg, "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">", p->x.from, TOP - 34);
    print_text(p->svg, p->heading);
    firth_print(p->svg, "%s</text>\n", p->y.is_log ? ", log scale" : "");
    draw_axes(p);
    int x = p->x.from;
    for (const line *l = p->lines; l < p->lines + FIRTH_COUNT(p->lines); l++) {
        if (!l->points.count) continue;
        draw_line(p, l);
        draw_key(p, l, x);
        x += l->label ? LEGEND_STEP : LEGEND_STEP / 2;
    }
}

void firth_draw_curves(firth_text *svg, const firth_curves *c) {
    static const char faint[] = "#a9cbe8", blue[] = "#1666b0", orange[] = "#d95f02";
    bool has_accuracy = c->accuracy.count || c->validation_accuracy.count;
    int width = has_accuracy ? 2 * PANEL_WIDTH : PANEL_WIDTH;
    firth_print(svg,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" "
                "fill=\"#222\">\n" FIRTH_CURVES_MARK "\n"
                "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
                "<text x=\"%d\" y=\"26\" font-size=\"16\">",
                width, HEIGHT, width, HEIGHT, LEFT);
    print_text(svg, c->title ? c->title : "");
    firth_print(svg, "</text>\n");
    draw_panel(&(panel){svg,
                        c->loss_name ? firth_format(svg->arena, "Loss (%s)", c->loss_name) : "Loss",
                        .lines = {{c->step_loss, NULL, faint},
                                  {c->loss, "training", blue},
                                  {c->validation_loss, "validation", orange}}});
    if (has_accuracy)
        draw_panel(&(panel){svg, "Accuracy", true, PANEL_WIDTH,
                            .lines = {{c->accuracy, "training", blue},
                                      {c->validation_accuracy, "validation", orange}}});
    firth_print(svg, "</svg>\n");
}
