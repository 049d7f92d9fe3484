/* Adding what a node means to a checksum. */
#include "engine/graph/digest.h"

#include "engine/graph/task.h"

void digest_number(GChecksum *digest, int64_t number)
{
    g_checksum_update(digest, (const guchar *)&number, sizeof number);
}

void digest_text(GChecksum *digest, const char *text)
{
    g_checksum_update(digest, (const guchar *)(text ? text : ""),
                      text ? (gssize)strlen(text) + 1 : 1);
}

void digest_form(GChecksum *digest, const node *value)
{
    digest_number(digest, value->type);
    digest_number(digest, value->shape.rank);
    for (int axis = 0; axis < value->shape.rank; axis++)
        digest_number(digest, value->shape.extent[axis]);
}

static void add_elements(GChecksum *digest, const mr_array *array)
{
    digest_number(digest, array->type);
    g_checksum_update(digest, array->data, (gssize)mr_array_bytes(array));
}

static void add_places(GChecksum *digest, const node *view)
{
    for (int axis = 0; axis < view->operands[0]->shape.rank; axis++) {
        const view_place *place = &view->places[axis];
        digest_number(digest, place->axis);
        digest_number(digest, place->start);
        digest_number(digest, place->step);
        digest_number(digest, place->operand);
    }
}

static void add_formula(GChecksum *digest, const node *value)
{
    _Static_assert(sizeof value->formula == 4 * sizeof(char *),
                   "digest every field with a meaning");
    digest_text(digest, value->formula.body);
    digest_text(digest, value->formula.helpers);
    for (int place = 0; value->formula.names && place < value->operand_count; place++)
        digest_text(digest, value->formula.names[place]);
    digest_number(digest, value->formula.is_plain);
}

/* Its shape gives the rest. */
static void add_pad(GChecksum *digest, const pad_info *pad)
{
    digest_number(digest, pad->edge);
    digest_number(digest, pad->before);
}

static void add_folding(GChecksum *digest, int64_t axes, const mr_folding *folding)
{
    digest_number(digest, axes);
    digest_text(digest, folding->merge);
    for (int place = 0; place < folding->count; place++)
        digest_text(digest, folding->identity[place]);
}

static void add_scan(GChecksum *digest, const scan_info *scan)
{
    add_folding(digest, scan->axis, &scan->folding);
    digest_number(digest, scan->sections);
    digest_number(digest, scan->section_order);
    digest_number(digest, scan->handover);
}

static void add_scatter(GChecksum *digest, const node *scatter)
{
    digest_number(digest, scatter->task->scatter.how);
    digest_form(digest, scatter->results[0]);
}

bool digest_fields(GChecksum *digest, const node *value)
{
    switch (value->kind) {
    case NODE_CONSTANT: add_elements(digest, mr_value_known(value)); return true;
    case NODE_COORDINATE: digest_number(digest, value->axis); return true;
    case NODE_OPERATION: digest_number(digest, value->operation); return true;
    case NODE_FORMULA: add_formula(digest, value); return true;
    case NODE_CHECK: digest_text(digest, value->message); return true;
    case NODE_VIEW: add_places(digest, value); return true;
    case NODE_RESHAPE: return true;
    case NODE_PAD: add_pad(digest, &value->pad); return true;
    case NODE_FOLD:
        add_folding(digest, value->task->fold.axes, &value->task->fold.folding);
        return true;
    case NODE_SCAN: add_scan(digest, &value->task->scan); return true;
    case NODE_SCATTER: add_scatter(digest, value); return true;
    case NODE_COPY:
    case NODE_RESULT:
    case NODE_CARRIED:
    case NODE_DEVICE:
    case NODE_HOST:
    case NODE_LOOP:
    case NODE_KERNEL:
    case NODE_PRODUCT: break;
    }
    return false;
}
