/* Memory, queues, recordings and markers in OpenCL. */
#include "devices/opencl/opencl.h"

#include "devices/host.h"

struct device_queue {
    const opencl_device *owner;
    cl_command_queue handle;
    cl_mem watch; /* see loop_limit.cl; NULL where kernels are not watched */
};

struct device_pinned {
    cl_mem buffer;
    void *memory;
};

/* A command that needs only to be enqueued. */
typedef struct {
    command_kind kind;
    cl_kernel kernel; /* with its arguments set */
    size_t offset, global, local;
    cl_mem buffers[3];
    size_t bytes, offsets[2];
    device_product product;
} step;

struct device_recording {
    int count;
    step steps[];
};

static cl_int wait_for(const opencl_device *self, cl_command_queue queue)
{
    const cl_int status = self->quirks & QUIRK_EARLY_FINISH
                              ? clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL)
                              : CL_SUCCESS;
    return status == CL_SUCCESS ? clFinish(queue) : status;
}

static void CL_CALLBACK free_memory(G_GNUC_UNUSED cl_mem buffer, void *memory)
{
    free(memory);
}

/* A CPU's driver would take small pages. */
static cl_mem buffer_in_large_pages(cl_context context, uint64_t bytes, cl_int *status)
{
    void *memory = host_allocate(bytes);
    *status = CL_OUT_OF_HOST_MEMORY;
    cl_mem buffer = memory ? clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes,
                                            memory, status)
                           : NULL;
    if (buffer && (*status = clSetMemObjectDestructorCallback(buffer, free_memory, memory)))
        g_clear_pointer(&buffer, clReleaseMemObject);
    if (!buffer)
        free(memory);
    return buffer;
}

static device_buffer *buffer_new(device *self, uint64_t bytes, GError **error)
{
    cl_context context = ((opencl_device *)self)->context;
    cl_int status = CL_SUCCESS;
    cl_mem buffer = self->traits.target.is_cpu && bytes >= HOST_LARGE_BYTES
                        ? buffer_in_large_pages(context, bytes, &status)
                        : clCreateBuffer(context, CL_MEM_READ_WRITE, MAX(bytes, 1), NULL, &status);
    if (status == CL_SUCCESS)
        return (device_buffer *)buffer;
    g_autofree char *action =
        g_strdup_printf("allocate %" G_GUINT64_FORMAT " bytes on %s", bytes, self->id);
    opencl_check(status, action, error);
    return NULL;
}

static void buffer_free(G_GNUC_UNUSED device *self, device_buffer *buffer)
{
    if (buffer)
        clReleaseMemObject((cl_mem)buffer);
}

static void pinned_free(device *self, device_pinned *pinned)
{
    if (!pinned)
        return;
    cl_command_queue queue = ((opencl_device *)self)->mapping_queue;
    if (pinned->memory) {
        clEnqueueUnmapMemObject(queue, pinned->buffer, pinned->memory, 0, NULL, NULL);
        wait_for((opencl_device *)self, queue);
    }
    buffer_free(self, (device_buffer *)pinned->buffer);
    g_free(pinned);
}

/* OpenCL has no call for this, but drivers pin the host memory behind such a buffer. */
static device_pinned *pinned_new(device *self, uint64_t bytes, void **memory, GError **error)
{
    const opencl_device *owner = (opencl_device *)self;
    device_pinned *pinned = g_new0(device_pinned, 1);
    cl_int status = CL_SUCCESS;
    bytes = MAX(bytes, 1);
    pinned->buffer = clCreateBuffer(owner->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                    bytes, NULL, &status);
    if (status == CL_SUCCESS)
        pinned->memory =
            clEnqueueMapBuffer(owner->mapping_queue, pinned->buffer, CL_TRUE,
                               CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0, NULL, NULL, &status);
    if (!opencl_check(status, "allocate host memory for copies", error)) {
        pinned_free(self, pinned);
        return NULL;
    }
    *memory = pinned->memory;
    return pinned;
}

static void queue_free(device_queue *queue)
{
    if (!queue)
        return;
    wait_for(queue->owner, queue->handle);
    clReleaseCommandQueue(queue->handle);
    buffer_free(NULL, (device_buffer *)queue->watch);
    g_free(queue);
}

static const cl_uint fresh_watch[] = {2, 0};

static device_queue *queue_new(device *self, bool timed, GError **error)
{
    const opencl_device *owner = (opencl_device *)self;
    cl_int status = CL_SUCCESS;
    cl_command_queue handle = clCreateCommandQueue(owner->context, owner->id,
                                                   timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    if (!opencl_check(status, "create a queue", error))
        return NULL;
    device_queue *queue = g_memdup2(&(device_queue){owner, handle}, sizeof *queue);
    if (owner->quirks & QUIRK_LOOP_LIMIT)
        queue->watch = clCreateBuffer(owner->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                      sizeof fresh_watch, (void *)fresh_watch, &status);
    if (!opencl_check(status, "create a queue", error))
        g_clear_pointer(&queue, queue_free);
    return queue;
}

/* A driver may hold work back until it is flushed, even while another queue waits for it. */
static bool flush(device_queue *queue, GError **error)
{
    return opencl_check(clFlush(queue->handle), "start the device's work", error);
}

static bool check_loops(device_queue *queue, GError **error)
{
    cl_uint watch[G_N_ELEMENTS(fresh_watch)];
    if (!opencl_check(clEnqueueReadBuffer(queue->handle, queue->watch, CL_TRUE, 0, sizeof watch,
                                          watch, 0, NULL, NULL),
                      "copy from the device", error))
        return false;
    if (!watch[1])
        return true;
    clEnqueueWriteBuffer(queue->handle, queue->watch, CL_TRUE, 0, sizeof watch, fresh_watch, 0,
                         NULL, NULL);
    return device_fail(error, "the driver cut a kernel's loops short, as it does after 65,535 "
                              "passes in one thread: use another device for this work");
}

static bool finish(device_queue *queue, GError **error)
{
    return opencl_check(wait_for(queue->owner, queue->handle), "finish the device's work", error) &&
           (!queue->watch || check_loops(queue, error));
}

static bool upload(device_queue *queue, device_buffer *to, uint64_t offset, const void *from,
                   uint64_t bytes, GError **error)
{
    return bytes == 0 || (opencl_check(clEnqueueWriteBuffer(queue->handle, (cl_mem)to, CL_FALSE,
                                                            offset, bytes, from, 0, NULL, NULL),
                                       "copy to the device", error) &&
                          flush(queue, error));
}

static bool download(device_queue *queue, void *to, device_buffer *from, uint64_t offset,
                     uint64_t bytes, GError **error)
{
    return bytes == 0 || (opencl_check(clEnqueueReadBuffer(queue->handle, (cl_mem)from, CL_FALSE,
                                                           offset, bytes, to, 0, NULL, NULL),
                                       "copy from the device", error) &&
                          flush(queue, error));
}

/* `kernel` is the object that a launch will use. */
static bool prepare(step *self, const device_queue *queue, const device_command *command,
                    cl_kernel kernel, GError **error)
{
    *self = (step){.kind = command->kind,
                   .kernel = kernel,
                   .bytes = command->bytes,
                   .offsets = {command->offsets[0], command->offsets[1]}};
    if (command->kind == COMMAND_PRODUCT)
        self->product = *command->product;
    if (command->kind != COMMAND_LAUNCH) {
        memcpy(self->buffers, command->buffers, command->buffer_count * sizeof(cl_mem));
        return true;
    }
    self->local = command->threads;
    self->offset = self->local * command->first_group;
    self->global = self->local * command->groups;
    cl_int status = CL_SUCCESS;
    for (int i = 0; status == CL_SUCCESS && i < command->buffer_count; i++)
        status = clSetKernelArg(kernel, i, sizeof(cl_mem), &command->buffers[i]);
    for (int i = 0; status == CL_SUCCESS && i < command->word_count; i++)
        status =
            clSetKernelArg(kernel, command->buffer_count + i, sizeof(cl_uint), &command->words[i]);
    if (status == CL_SUCCESS && command->kernel->is_watched)
        status = clSetKernelArg(kernel, command->buffer_count + command->word_count, sizeof(cl_mem),
                                &queue->watch);
    return opencl_check(status, "set a kernel's arguments", error);
}

static bool enqueue(device_queue *queue, const step *self, GError **error)
{
    if (self->kind == COMMAND_LAUNCH)
        return opencl_check(clEnqueueNDRangeKernel(queue->handle, self->kernel, 1,
                                                   self->offset ? &self->offset : NULL,
                                                   &self->global, &self->local, 0, NULL, NULL),
                            "launch a kernel", error);
    if (self->kind == COMMAND_COPY)
        return opencl_check(clEnqueueCopyBuffer(queue->handle, self->buffers[0], self->buffers[1],
                                                self->offsets[0], self->offsets[1], self->bytes, 0,
                                                NULL, NULL),
                            "copy on the device", error);
    return opencl_multiply(queue->handle, &self->product, self->buffers, error);
}

static bool submit_one(device_queue *queue, const device_command *command, GError **error)
{
    device_kernel *kernel = command->kind == COMMAND_LAUNCH ? command->kernel : NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker =
        kernel ? g_mutex_locker_new(&kernel->lock) : NULL;
    step ready;
    return prepare(&ready, queue, command, kernel ? kernel->shared : NULL, error) &&
           enqueue(queue, &ready, error);
}

static bool submit(device_queue *queue, const device_command *commands, int count, GError **error)
{
    for (int i = 0; i < count; i++)
        if (!command_is_empty(&commands[i]) && !submit_one(queue, &commands[i], error))
            return false;
    return flush(queue, error);
}

static void recording_free(device_recording *recording)
{
    for (int i = 0; recording && i < recording->count; i++)
        if (recording->steps[i].kernel)
            clReleaseKernel(recording->steps[i].kernel);
    g_free(recording);
}

static bool record_one(device_recording *recording, const device_queue *queue,
                       const device_command *command, GError **error)
{
    cl_int status = CL_SUCCESS;
    cl_kernel own = command->kind == COMMAND_LAUNCH
                        ? clCreateKernel(command->kernel->program, command->kernel->entry, &status)
                        : NULL;
    return opencl_check(status, "create a kernel", error) &&
           prepare(&recording->steps[recording->count++], queue, command, own, error);
}

static device_recording *record(device_queue *queue, const device_command *commands, int count,
                                GError **error)
{
    device_recording *recording = g_malloc0(sizeof *recording + count * sizeof(step));
    for (int i = 0; i < count; i++)
        if (!command_is_empty(&commands[i]) && !record_one(recording, queue, &commands[i], error)) {
            recording_free(recording);
            return NULL;
        }
    return recording;
}

static bool replay(device_queue *queue, device_recording *recording, GError **error)
{
    for (int i = 0; i < recording->count; i++)
        if (!enqueue(queue, &recording->steps[i], error))
            return false;
    return flush(queue, error);
}

static void marker_free(device_marker *marker)
{
    if (marker)
        clReleaseEvent((cl_event)marker);
}

static device_marker *mark(device_queue *queue, GError **error)
{
    cl_event event = NULL;
    if (opencl_check(clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &event), "mark a queue",
                     error) &&
        flush(queue, error))
        return (device_marker *)event;
    marker_free((device_marker *)event);
    return NULL;
}

static bool await(device_marker *marker, device_queue *waiter, GError **error)
{
    cl_event event = (cl_event)marker;
    return opencl_check(waiter ? clEnqueueBarrierWithWaitList(waiter->handle, 1, &event, NULL)
                               : clWaitForEvents(1, &event),
                        "wait for the device", error);
}

static double seconds_between(device_marker *first, device_marker *second)
{
    cl_ulong start = 0, end = 0;
    if (clGetEventProfilingInfo((cl_event)first, CL_PROFILING_COMMAND_END, sizeof start, &start,
                                NULL) != CL_SUCCESS ||
        clGetEventProfilingInfo((cl_event)second, CL_PROFILING_COMMAND_END, sizeof end, &end,
                                NULL) != CL_SUCCESS)
        return 0;
    return (double)(int64_t)(end - start) * 1e-9;
}

const device_functions opencl_functions = {
    .buffer_new = buffer_new,
    .buffer_free = buffer_free,
    .pinned_new = pinned_new,
    .pinned_free = pinned_free,
    .queue_new = queue_new,
    .queue_free = queue_free,
    .upload = upload,
    .download = download,
    .submit = submit,
    .finish = finish,
    .record = record,
    .replay = replay,
    .recording_free = recording_free,
    .mark = mark,
    .await = await,
    .seconds_between = seconds_between,
    .marker_free = marker_free,
    .compile = opencl_compile,
    .load = opencl_load,
    .kernel_free = opencl_kernel_free,
    .room = opencl_room,
};
