/* The verifiers find forms that have been damaged. */
#include "engine/plan/tile/tiling.h"

#include "engine/graph/workflow.h"
#include "engine/plan/forms/forms.h"
#include "engine/plan/plan.h"

static const device_traits gpu = {.target = {.has_f64 = true,
                                             .compute_units = 100,
                                             .max_threads = 1024,
                                             .warp = 32,
                                             .vector_bytes = 16,
                                             .local_bytes = 48 << 10}};

static const char text[] =
    "{inputs: [x], outputs: [out], units: {"
    "a: {type: maximum, in: x, size: 3}, b: {type: minimum, in: a, size: 3}, "
    "c: {type: slice, in: b, at: '::2'}, d: {type: reduce, in: c, op: sum, axis: 0}, out: d * c}}";

static node *find(const plan *made, node_kind kind)
{
    g_autoptr(GPtrArray) order = graph_order(made->graph, made->roots);
    guint place = 0;
    while (((node *)order->pdata[place])->kind != kind)
        place++;
    return order->pdata[place];
}

static tile_kernel *tiles_of(const plan *made)
{
    return (tile_kernel *)find(made, NODE_KERNEL)->task->kernel.tiles;
}

static void shift_a_view(plan *made)
{
    ((view_place *)find(made, NODE_VIEW)->places)[0].start += 2;
}

static void shrink_a_map(plan *made)
{
    find(made, NODE_OPERATION)->shape.extent[1] = 1;
}

static void lose_a_part(plan *made)
{
    find(made, NODE_FOLD)->results[0]->shape.extent[1]--;
}

static void read_a_later_step(plan *made)
{
    const cell_program *program = tiles_of(made)->program;
    cells_step(program, cells_count(program) - 1)->reads->step = cells_count(program) - 1;
}

static void drop_the_edges(plan *made)
{
    const cell_program *program = tiles_of(made)->program;
    for (int number = 0; number < cells_count(program); number++)
        cells_step(program, number)->edge[1] = CELL_NO_EDGE;
}

static void drop_the_halos(plan *made)
{
    for (int number = 0; number < cells_count(tiles_of(made)->program); number++)
        tiles_of(made)->held[number].halo[WAY_ACROSS] = (margins){0};
}

static void lose_a_tile(plan *made)
{
    tiles_of(made)->axes[0].count--;
}

static void share_a_slot(plan *made)
{
    const node *kernel = find(made, NODE_KERNEL);
    made->places[kernel->results[0]->id] = made->places[node_base(kernel->operands[0])->id];
}

typedef struct {
    void (*damage)(plan *made);
    const char *rule;
} example;

static const example examples[] = {
    {shift_a_view, "a view stays within"}, {shrink_a_map, "operands broadcast"},
    {lose_a_part, "one element for each"}, {read_a_later_step, "reads earlier ones"},
    {drop_the_edges, "has an edge mode"},  {drop_the_halos, "a halo holds"},
    {lose_a_tile, "the tiles cover"},      {share_a_slot, "its slot is left alone"},
};

static void test_damage(void)
{
    const mr_declared_input inputs[] = {{"x", MR_F32, MR_SHAPE(4096, 4096)}, {NULL}};
    for (size_t place = 0; place < G_N_ELEMENTS(examples); place++) {
        mr_workflow *workflow =
            mr_workflow_parse(text, "example.yaml",
                              &(mr_load_options){sizeof(mr_load_options), .inputs = inputs}, NULL);
        g_autoptr(mr_error) error = NULL;
        g_autoptr(plan) made = plan_new(workflow->graph, workflow->sinks, &gpu,
                                        &(plan_options){.verify = true}, &error);
        g_assert_cmpstr(error ? error->message : NULL, ==, NULL);
        examples[place].damage(made);
        g_autofree char *fault = graph_verify(made->graph, made->roots, &gpu.target);
        fault = fault ? fault : plan_verify(made);
        g_assert_cmpstr(fault && strstr(fault, examples[place].rule) ? examples[place].rule : fault,
                        ==, examples[place].rule);
        g_clear_pointer(&made, plan_free);
        mr_workflow_free(workflow);
    }
}

int main(int count, char **words)
{
    g_test_init(&count, &words, NULL);
    g_test_set_nonfatal_assertions();
    g_test_add_func("/forms/damage-is-found", test_damage);
    return g_test_run();
}
