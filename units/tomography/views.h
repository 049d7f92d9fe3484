/* How a scan's views lie around the circle, and how much of it each stands for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double angle;
    int64_t row;
} view;

/* The views in order around a circle of `period`, from the end of the widest gap. Their angles rise
 * from one in the first period, and the first view is repeated at the end, a period later. */
view *order_views(const double *angles, int64_t count, double period);

/* Whether views that are ordered around a whole turn leave little of it out. */
bool is_whole_turn(const view *views, int64_t count);

/* The radians for which each view stands. Each array has an element for each view. */
typedef struct {
    double *shared; /* of half a turn, which it shares with the views opposite */
    double *paired; /* the part of that which is seen from both sides */
    double *alone;  /* what it stands for there, where the other side sees nothing */
} view_cover;

/* Fills in the arrays, and gives the radians of half a turn for which no view stands. */
double cover_views(const double *angles, int64_t count, view_cover cover);
