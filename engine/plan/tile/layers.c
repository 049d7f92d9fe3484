/* Pushes each index of a short axis through a loop's body, down to the carried values. */
#include "engine/plan/tile/layers.h"

#include "engine/graph/view.h"
#include "engine/plan/fold/fold.h"
#include "engine/plan/tile/extract.h"

enum { MAX_LAYERS = 32, MAX_DEPTH = 400, MAX_PARTS = 4 * CELL_MAX_STEPS, WHOLE = -1 };

/* Part of a value: one index of some axes, which it then lacks. */
typedef struct {
    node *value;
    int64_t index[MR_MAX_RANK]; /* or WHOLE */
} part;

typedef struct {
    mr_unit *unit; /* which fails if the body has no such form */
    const loop_frame *frame;
    int rank, axis;    /* of stacks */
    GHashTable *known; /* nodes, by the bytes of their part */
    int depth;
} splitter;

/* Stands for padding that nothing uses. */
static node unused;

static node *pick(splitter *self, part wanted);

static part whole_of(node *value)
{
    part all = {value};
    for (int axis = 0; axis < MR_MAX_RANK; axis++)
        all.index[axis] = WHOLE;
    return all;
}

static part layer_of(const splitter *self, node *value, int64_t index)
{
    part layer = whole_of(value);
    layer.index[self->axis] = index;
    return layer;
}

/* Where an axis lies once those before it that have an index are gone. */
static int kept_axis(const part *self, int axis)
{
    int kept = 0;
    for (int before = 0; before < axis; before++)
        kept += self->index[before] == WHOLE;
    return kept;
}

static mr_shape part_shape(const part *self)
{
    mr_shape shape = {0};
    for (int axis = 0; axis < self->value->shape.rank; axis++) {
        if (self->index[axis] == WHOLE)
            shape.extent[shape.rank++] = self->value->shape.extent[axis];
    }
    return shape;
}

static node *give_up(splitter *self)
{
    mr_fail(self->unit, "it has no layers");
    return NULL;
}

static node *as_view(splitter *self, const part *wanted)
{
    mr_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0; axis < wanted->value->shape.rank; axis++)
        places[axis] = wanted->index[axis] == WHOLE ? (mr_place){kept_axis(wanted, axis), 0, 1}
                                                    : (mr_place){.start = wanted->index[axis]};
    return mr_view(self->unit, wanted->value, part_shape(wanted), places);
}

/* One element goes into the kernel's text. */
static node *pick_constant(splitter *self, const part *wanted)
{
    const mr_array *all = &wanted->value->constant->array;
    const mr_shape shape = part_shape(wanted);
    if (mr_shape_count(shape) != 1)
        return as_view(self, wanted);
    int64_t place = 0;
    for (int axis = 0; axis < all->shape.rank; axis++)
        place = place * all->shape.extent[axis] + MAX(wanted->index[axis], 0);
    char *element = (char *)all->data + place * mr_type_size(all->type);
    return mr_constant(self->unit, &(mr_array){all->type, shape, element});
}

static node *pick_operand(splitter *self, const part *user, node *operand)
{
    part wanted = whole_of(operand);
    const int added = user->value->shape.rank - operand->shape.rank;
    for (int axis = 0; axis < operand->shape.rank; axis++)
        wanted.index[axis] = MIN(user->index[axis + added], operand->shape.extent[axis] - 1);
    return pick(self, wanted);
}

static node *pick_map(splitter *self, const part *wanted)
{
    const node *map = wanted->value;
    g_autofree node **operands = g_new(node *, map->operand_count + 1);
    /* Only the choice that joins two arrays reads unused padding, and then takes the other. */
    for (int place = map->operand_count - 1; place >= 0; place--) {
        operands[place] = pick_operand(self, wanted, map->operands[place]);
        if (operands[place] == &unused)
            return pick_operand(self, wanted, map->operands[place == 1 ? 2 : 1]);
    }
    node pattern = *map;
    pattern.shape = part_shape(wanted);
    pattern.operands = operands;
    pattern.loop = NULL;
    pattern.loop_depths = 0;
    return node_new(self->unit, &pattern);
}

static bool is_known(const node *value, int64_t extent, int64_t *index)
{
    if (!value || value->kind != NODE_CONSTANT || node_count(value) != 1)
        return false;
    *index = (int64_t)CLAMP(mr_array_real(&value->constant->array, 0), 0, (double)(extent - 1));
    return true;
}

static node *pick_view(splitter *self, const part *wanted, const view_place *places)
{
    const node *view = wanted->value;
    part source = whole_of(view->operands[0]);
    mr_place kept[MR_MAX_RANK] = {{0}};
    for (int axis = 0, count = 0; axis < source.value->shape.rank; axis++) {
        const view_place *old = &places[axis];
        const int64_t extent = source.value->shape.extent[axis];
        mr_place place = {kept_axis(wanted, old->axis), old->start, old->step};
        if (old->operand)
            place.index = pick_operand(self, wanted, view->operands[old->operand]);
        else if (old->step && wanted->index[old->axis] != WHOLE)
            place = (mr_place){.start = old->start + old->step * wanted->index[old->axis]};
        const bool is_one = old->operand ? is_known(place.index, extent, &place.start)
                                         : !place.step || view->shape.extent[old->axis] == 1;
        if (is_one && extent <= MAX_LAYERS)
            source.index[axis] = place.start;
        else
            kept[count++] = place;
    }
    node *picked = pick(self, source);
    const mr_shape shape = part_shape(wanted);
    if (picked && picked->kind == NODE_CONSTANT && node_count(picked) == 1 &&
        mr_shape_count(shape) == 1)
        return mr_constant(self->unit,
                           &(mr_array){picked->type, shape, picked->constant->array.data});
    return mr_view(self->unit, picked, shape, kept);
}

/* Only one that adds or drops axes of one element is a view. */
static node *pick_reshape(splitter *self, const part *wanted)
{
    const mr_shape from = wanted->value->operands[0]->shape, to = wanted->value->shape;
    view_place places[MR_MAX_RANK] = {{0}};
    for (int axis = 0, next = 0; axis < from.rank; axis++) {
        if (from.extent[axis] == 1)
            continue;
        while (to.extent[next] == 1)
            next++;
        if (to.extent[next] != from.extent[axis])
            return wanted->value->loop == self->frame ? give_up(self) : as_view(self, wanted);
        places[axis] = (view_place){next++, 0, 1};
    }
    return pick_view(self, wanted, places);
}

static node *pick_pad(splitter *self, const part *wanted)
{
    pad_info pad = wanted->value->pad;
    part source = *wanted;
    source.value = wanted->value->operands[0];
    const int64_t extent = source.value->shape.extent[pad.axis];
    const int64_t after = wanted->value->shape.extent[pad.axis] - extent - pad.before;
    if (wanted->index[pad.axis] == WHOLE) {
        pad.axis = kept_axis(wanted, pad.axis);
        return pad_new(self->unit, pick(self, source), pad, after);
    }
    const int64_t index = source.index[pad.axis] -= pad.before;
    if (pad.edge == MR_WRAP)
        source.index[pad.axis] = (index % extent + extent) % extent;
    else if (index < 0 || index >= extent)
        return pad.edge == EDGE_UNUSED ? &unused : give_up(self);
    return pick(self, source);
}

/* A fold along short axes is written out, and so is a window. */
static node *pick_result(splitter *self, const part *wanted)
{
    const node *task = wanted->value->operands[0];
    part source = *wanted;
    source.value = NULL;
    if (node_is_window(task)) {
        source.value = window_as_maps(self->unit->graph, task);
    } else if (task->kind == NODE_FOLD &&
               node_count(task->operands[0]) <= MAX_LAYERS * node_count(wanted->value)) {
        node *values[] = {task->operands[0], task->operands[task->operand_count - 1]};
        fold_write_out(self->unit, &task->task->fold.folding, task->task->fold.axes, values);
        source.value = values[wanted->value->port];
    }
    return source.value ? pick(self, source) : give_up(self);
}

static node *pick_anew(splitter *self, const part *wanted)
{
    node *value = wanted->value;
    const bool changes = value->loop == self->frame;
    if (value->kind == NODE_CONSTANT)
        return pick_constant(self, wanted);
    if (value->kind == NODE_COORDINATE && wanted->index[value->axis] != WHOLE)
        return mr_reshape(self->unit, mr_literal_integer(self->unit, wanted->index[value->axis]),
                          part_shape(wanted));
    /* What does not change is loaded, unless it is a short table, or part of a join. */
    const bool is_table = node_is_pure(value) && node_count(value) <= MAX_LAYERS &&
                          part_shape(wanted).rank < value->shape.rank;
    const bool is_joined = value->kind == NODE_PAD && value->pad.edge == EDGE_UNUSED;
    if (value->operand_count == 0 || !(changes || is_table || is_joined))
        return as_view(self, wanted);
    return value->kind == NODE_VIEW      ? pick_view(self, wanted, value->places)
           : value->kind == NODE_RESHAPE ? pick_reshape(self, wanted)
           : value->kind == NODE_PAD     ? pick_pad(self, wanted)
           : value->kind == NODE_RESULT  ? pick_result(self, wanted)
                                         : pick_map(self, wanted);
}

static node *pick(splitter *self, part wanted)
{
    g_autoptr(GBytes) key = g_bytes_new(&wanted, sizeof wanted);
    node *found = g_hash_table_lookup(self->known, key);
    if (found || mr_failed(self->unit))
        return found;
    if (self->depth == MAX_DEPTH || g_hash_table_size(self->known) >= MAX_PARTS ||
        node_count(wanted.value) == 0)
        return give_up(self);
    const unit_instance *user = self->unit->instance;
    self->unit->instance = wanted.value->unit;
    self->depth++;
    found = pick_anew(self, &wanted);
    self->depth--;
    self->unit->instance = user;
    g_hash_table_insert(self->known, g_steal_pointer(&key), found);
    return found;
}

static int64_t layer_count(const splitter *self, const node *value)
{
    const int64_t count = value->shape.rank == self->rank ? value->shape.extent[self->axis] : 0;
    return count <= MAX_LAYERS ? count : 0;
}

/* A fold over every axis, of what is left once the layers are folded. */
static node *split_total(splitter *self, const node *total)
{
    const mr_folding *folding = &total->task->fold.folding;
    node *values[] = {total->operands[0], total->operands[total->operand_count - 1]};
    const bool is_stack = layer_count(self, values[0]);
    if (is_stack)
        fold_write_out(self->unit, folding, 1U << self->axis, values);
    for (int place = 0; place < folding->count && !mr_failed(self->unit); place++)
        values[place] =
            pick(self, is_stack ? layer_of(self, values[place], 0) : whole_of(values[place]));
    if (!mr_failed(self->unit))
        fold_values(self->unit, folding, (1U << values[0]->shape.rank) - 1, values);
    return mr_failed(self->unit) ? NULL : values[0]->operands[0];
}

static node *pick_layer(splitter *self, node *value, int64_t index)
{
    if (!value || node_is_task(value))
        return value ? split_total(self, value) : NULL;
    return pick(self, layer_count(self, value) ? layer_of(self, value, index) : whole_of(value));
}

/* Stacks are the carried values of the highest rank, along their shorter end. */
static bool find_stacks(splitter *self, const GPtrArray *replaced)
{
    mr_shape shape = MR_SCALAR;
    for (guint place = 0; place < replaced->len; place++) {
        const node *carried = replaced->pdata[place];
        shape = carried && carried->shape.rank > shape.rank ? carried->shape : shape;
    }
    self->rank = shape.rank;
    self->axis = shape.rank && shape.extent[shape.rank - 1] < shape.extent[0] ? shape.rank - 1 : 0;
    return shape.rank && shape.extent[self->axis] <= MAX_LAYERS;
}

GArray *split_layers(mr_unit *unit, const loop_frame *frame, GPtrArray *outputs,
                     GPtrArray *replaced)
{
    mr_unit trial = *unit;
    trial.gate = NULL;
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    splitter self = {&trial, frame, .known = known};
    if (!find_stacks(&self, replaced))
        return NULL;
    g_autoptr(GPtrArray) nexts = g_ptr_array_new(), starts = g_ptr_array_new();
    g_autoptr(GArray) layers = g_array_new(FALSE, FALSE, sizeof(cell_layer));
    for (int index = 0; index < MAX_LAYERS; index++) {
        for (guint place = 0; place < outputs->len; place++) {
            node *next = outputs->pdata[place];
            const int count = node_is_task(next) ? 0 : (int)layer_count(&self, next);
            if (index >= MAX(count, 1))
                continue;
            const cell_layer layer = {(int)place, index, count, self.axis > 0};
            g_array_append_val(layers, layer);
            g_ptr_array_add(nexts, pick_layer(&self, next, index));
            g_ptr_array_add(starts, place < replaced->len
                                        ? pick_layer(&self, replaced->pdata[place], index)
                                        : NULL);
        }
    }
    if (trial.error) {
        mr_error_free(trial.error);
        return NULL;
    }
    g_ptr_array_set_size(outputs, 0);
    g_ptr_array_set_size(replaced, 0);
    g_ptr_array_extend(outputs, nexts, NULL, NULL);
    g_ptr_array_extend(replaced, starts, NULL, NULL);
    return g_steal_pointer(&layers);
}
