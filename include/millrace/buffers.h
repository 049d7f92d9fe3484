/* Running on arrays that are in a device's memory already, or are not in C order.
 *
 * On CUDA, device memory is known by its address in the card's primary context, so other CUDA code
 * shares it without a copy. On OpenCL it is a handle that only mr_buffer_new() gives. */
#ifndef MILLRACE_BUFFERS_H
#define MILLRACE_BUFFERS_H

#include <millrace/run.h>

/* Memory on the device at a place that mr_devices_find() gave. Free it before the devices. */
MR_API void *mr_buffer_new(mr_devices *devices, int place, uint64_t bytes, mr_error **error);
MR_API void mr_buffer_free(mr_devices *devices, int place, void *buffer);
/* Both wait for the copy. */
MR_API bool mr_buffer_write(mr_devices *devices, int place, void *buffer, const void *from,
                            uint64_t bytes, mr_error **error);
MR_API bool mr_buffer_read(mr_devices *devices, int place, void *buffer, void *to, uint64_t bytes,
                           mr_error **error);

/* The type and the greatest shape of one of the workflow's `outputs`, without data. Or NULL. */
MR_API const mr_array *mr_workflow_output(const mr_workflow *workflow, const char *output);

/* Has executions leave an output at `data`, in C order. It is device memory if the workflow was
 * loaded with `outputs_on_device`, and must overlap no input. mr_run_output() tells how many rows
 * were filled. */
MR_API bool mr_run_bind_output(mr_run *run, const char *output, void *data, mr_error **error);

/* An execution that has arrays on a CUDA device starts after the work that is queued on this
 * CUstream, and the device has finished when it returns. By default it is the legacy stream. */
MR_API void mr_run_follow(mr_run *run, void *stream);

/* The library makes a card's context current on the threads that call it. This gives the calling
 * thread back the one that it had, for the sake of other CUDA code that uses another card. */
MR_API void mr_thread_leave(void);

#endif
