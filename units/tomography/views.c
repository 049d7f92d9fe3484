/* How a scan's views lie around the circle, and how much of it each stands for: the angles that are
 * nearer to it than to any other, short of the holes that no view can speak for. */
#include "units/tomography/views.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#define LEAST_STEP 1e-4 /* radians between views that count as two directions */
/* A gap is a hole from this width on, if the views opposite can fill it, and if nothing can. */
#define LEAST_HOLE (G_PI / 9)
#define LEAST_WEDGE (G_PI / 4)
enum { MOST_HOLES = 18 };

static int by_angle(const void *a, const void *b)
{
    const view *first = a, *second = b;
    if (first->angle != second->angle)
        return first->angle > second->angle ? 1 : -1;
    return (first->row > second->row) - (first->row < second->row);
}

view *order_views(const double *angles, int64_t count, double period)
{
    view *views = g_new0(view, count + 1);
    for (int64_t row = 0; row < count; row++) {
        const double rest = fmod(angles[row], period);
        views[row] = (view){rest < 0 ? rest + period : rest, row};
    }
    qsort(views, count, sizeof *views, by_angle);
    double start = views[0].angle, widest = start + period - views[count - 1].angle;
    for (int64_t i = 1; i < count; i++) {
        if (views[i].angle - views[i - 1].angle > widest) {
            start = views[i].angle;
            widest = start - views[i - 1].angle;
        }
    }
    for (int64_t i = 0; i < count && views[i].angle < start; i++)
        views[i].angle += period;
    qsort(views, count, sizeof *views, by_angle);
    views[count] = (view){views[0].angle + period, views[0].row};
    return views;
}

bool is_whole_turn(const view *views, int64_t count)
{
    return views[count].angle - views[count - 1].angle < G_PI / 3;
}

typedef struct {
    double from, to;
} arc;

typedef struct {
    arc arcs[MOST_HOLES];
    int count;
} holes;

/* The views on one circle. */
typedef struct {
    const view *views;
    int64_t count;
    double widest; /* gap that the views on its two sides bridge */
    double step;   /* the usual one, which a crowd of views at one angle does not sway */
} circle;

static double gap_after(const circle *self, int64_t place)
{
    return self->views[place + 1].angle - self->views[place].angle;
}

static circle measure_circle(const view *views, int64_t count, double least_hole)
{
    circle self = {views, count};
    double directions = 0, sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        directions += gap_after(&self, i) > LEAST_STEP;
    const double even_step = (views[count].angle - views[0].angle) / fmax(directions, 1);
    self.widest = CLAMP(3 * even_step, least_hole, G_PI_2) + LEAST_STEP;
    for (int64_t i = 0; i < count; i++) {
        const double gap = gap_after(&self, i) > self.widest ? 0 : gap_after(&self, i);
        sum += gap;
        squares += gap * gap;
    }
    self.step = sum > LEAST_STEP ? squares / sum : LEAST_STEP;
    return self;
}

/* How far into the gap after a view each of its two sides reaches. */
static double reach_into(const circle *self, int64_t place)
{
    const double gap = gap_after(self, place);
    return (gap > self->widest ? self->step : gap) / 2;
}

static holes holes_of(const circle *self)
{
    holes found = {0};
    for (int64_t i = 0; i < self->count && found.count < MOST_HOLES; i++)
        if (gap_after(self, i) > self->widest)
            found.arcs[found.count++] = (arc){self->views[i].angle + reach_into(self, i),
                                              self->views[i + 1].angle - reach_into(self, i)};
    return found;
}

/* The length of an arc, less what lies in a hole or opposite one. */
static double length_outside(arc cell, const holes *left_out)
{
    double length = cell.to - cell.from;
    for (int i = 0; i < left_out->count; i++) {
        const arc hole = left_out->arcs[i];
        for (int halves = (int)ceil((cell.from - hole.to) / G_PI);
             hole.from + halves * G_PI < cell.to; halves++)
            length -=
                fmin(cell.to, hole.to + halves * G_PI) - fmax(cell.from, hole.from + halves * G_PI);
    }
    return fmax(length, 0);
}

/* Views at nearly one angle share their arc evenly, so that all of them count against the noise. */
static void share_arcs(const circle *self, const holes *left_out, double *shares)
{
    const view *views = self->views;
    for (int64_t first = 0, last = 0; first < self->count; first = ++last) {
        while (last + 1 < self->count &&
               views[last + 1].angle - views[first].angle < self->step / 4)
            last++;
        const arc cell = {views[first].angle - reach_into(self, (first ? first : self->count) - 1),
                          views[last].angle + reach_into(self, last)};
        const double share = length_outside(cell, left_out) / (double)(last + 1 - first);
        for (int64_t i = first; i <= last; i++)
            shares[views[i].row] = share;
    }
}

double cover_views(const double *angles, int64_t count, view_cover cover)
{
    g_autofree view *folded = order_views(angles, count, G_PI);
    g_autofree view *around = order_views(angles, count, 2 * G_PI);
    const circle half = measure_circle(folded, count, LEAST_WEDGE);
    const circle whole = measure_circle(around, count, LEAST_HOLE);
    const holes one_sided = holes_of(&whole);
    share_arcs(&half, &(holes){0}, cover.shared);
    share_arcs(&half, &one_sided, cover.paired);
    share_arcs(&whole, &one_sided, cover.alone);
    double missing = G_PI;
    for (int64_t row = 0; row < count; row++)
        missing -= cover.shared[row];
    return missing;
}
